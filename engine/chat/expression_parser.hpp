#pragma once

#include <string_view>
#include <utility>
#include <vector>

#include "engine/chat/lexer.hpp"
#include "engine/chat/syntax.hpp"

namespace rankcast::jinja {

/// A cursor over tokens, which reads expressions with Jinja's order of precedence.
class ExpressionParser {
public:
    explicit ExpressionParser(std::vector<Token> tokens) : tokens_(std::move(tokens)) {}

    const Token& peek(std::size_t ahead = 0) const;
    const Token& take();
    /// Whether the token is one of these names or symbols.
    bool sees(std::string_view words, std::size_t ahead = 0) const;
    bool skip(std::string_view word);
    void expect(std::string_view word);
    std::string take_name();

    Node expression();
    /// An expression that ends before an `if`.
    Node disjunction();

    Node literal(Value value) const;
    void attach(Node& parent, Node part) const;

    template <class... Parts>
    Node node(Form form, std::string_view name, Parts... parts) const {
        Node made = literal(text_value(name));
        made.form = form;
        (attach(made, std::move(parts)), ...);
        return made;
    }

private:
    [[noreturn]] void reject_token(const std::string& expected) const;
    Node conjunction();
    Node negation();
    Node comparison();
    Node arithmetic(std::size_t precedence);
    Node signed_operand();
    Node primary();
    Node bracketed(Form form, std::string_view closing);
    Node with_postfixes(Node operand);
    Node subscripted(Node owner);
    Node with_filters(Node operand);
    Node with_arguments(Node call);

    std::vector<Token> tokens_;
    std::size_t next_ = 0;
    int levels_ = 0;
};

}  // namespace rankcast::jinja
