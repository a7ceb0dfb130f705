#include "engine/chat/expression_parser.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

const Token& ExpressionParser::peek(std::size_t ahead) const {
    return tokens_[std::min(next_ + ahead, tokens_.size() - 1)];
}

const Token& ExpressionParser::take() {
    const Token& token = peek();
    ++next_;
    return token;
}

bool ExpressionParser::sees(std::string_view words, std::size_t ahead) const {
    const Token& token = peek(ahead);
    return (token.type == Token::Type::name || token.type == Token::Type::symbol) && is_among(token.text, words);
}

bool ExpressionParser::skip(std::string_view word) {
    if (!sees(word)) return false;
    take();
    return true;
}

void ExpressionParser::reject_token(const std::string& expected) const {
    refuse(in_quotes(peek().text) + " where " + expected + " is expected");
}

void ExpressionParser::expect(std::string_view word) {
    if (!skip(word)) reject_token(in_quotes(word));
}

std::string ExpressionParser::take_name() {
    if (peek().type != Token::Type::name) reject_token("a name");
    return take().text;
}

Node ExpressionParser::literal(Value value) const {
    return {Form::literal,
            std::move(value),
            {},
            tokens_[std::min(next_ - (next_ > 0 ? 1 : 0), tokens_.size() - 1)].line};
}

void ExpressionParser::attach(Node& parent, Node part) const {
    // A chain such as `a + b + c` deepens the tree without any recursion here.
    parent.levels = std::max(parent.levels, part.levels + 1);
    require_at_most(parent.levels, max_evaluation_levels, "levels of nesting");
    parent.parts.push_back(std::move(part));
}

Node ExpressionParser::expression() {
    const Descent descent(levels_, max_syntax_levels);
    Node result = disjunction();
    while (skip("if")) {
        Node condition = disjunction();
        Node otherwise = skip("else") ? expression() : literal({});
        result = node(Form::conditional, "", std::move(condition), std::move(result), std::move(otherwise));
    }
    return result;
}

Node ExpressionParser::disjunction() {
    Node left = conjunction();
    while (skip("or")) left = node(Form::logical, "or", std::move(left), conjunction());
    return left;
}

Node ExpressionParser::conjunction() {
    Node left = negation();
    while (skip("and")) left = node(Form::logical, "and", std::move(left), negation());
    return left;
}

Node ExpressionParser::negation() {
    if (!skip("not")) return comparison();
    const Descent descent(levels_, max_syntax_levels);
    return node(Form::negation, "", negation());
}

Node ExpressionParser::comparison() {
    Node chain = node(Form::comparison, "", arithmetic(0));
    while (sees("== != < <= > >= in") || (sees("not") && sees("in", 1))) {
        std::string symbol = skip("not") ? "not " : "";
        symbol += take().text;
        attach(chain, node(Form::keyword, symbol, arithmetic(0)));
    }
    if (chain.parts.size() == 1) return std::move(chain.parts[0]);
    return chain;
}

Node ExpressionParser::arithmetic(std::size_t precedence) {
    constexpr std::array symbols = {"+ -", "~", "* / // %", "**"};
    if (precedence == symbols.size()) return with_filters(signed_operand());
    Node left = arithmetic(precedence + 1);
    while (sees(symbols[precedence])) {
        const std::string& symbol = take().text;
        left = node(Form::arithmetic, symbol, std::move(left), arithmetic(precedence + 1));
    }
    return left;
}

Node ExpressionParser::signed_operand() {
    if (!sees("+ -")) return with_postfixes(primary());
    const Descent descent(levels_, max_syntax_levels);
    const std::string& sign = take().text;
    return node(Form::arithmetic, sign, literal(integer_value(0)), signed_operand());
}

Node ExpressionParser::primary() {
    const Token::Type type = peek().type;
    if (sees("true True false False")) return literal(boolean_value(lower_case(take().text) == "true"));
    if (skip("none None")) return literal(none_value());
    if (type == Token::Type::name) return node(Form::variable, take().text);
    if (type == Token::Type::integer) return literal(integer_value(std::stoll(take().text)));
    if (type == Token::Type::decimal) return node(Form::unsupported, "the float " + in_quotes(take().text));
    if (skip("(")) return bracketed(Form::tuple, ")");
    if (skip("[")) return bracketed(Form::list, "]");
    if (skip("{")) return bracketed(Form::dict, "}");
    if (type != Token::Type::string) reject_token("a value");
    std::string text;
    while (peek().type == Token::Type::string) text += take().text;
    return literal(text_value(text));
}

Node ExpressionParser::bracketed(Form form, std::string_view closing) {
    Node container = node(form, "");
    while (!skip(closing)) {
        attach(container, expression());
        if (form == Form::tuple && container.parts.size() == 1 && skip(closing))
            return std::move(container.parts[0]);
        if (form == Form::dict) {
            expect(":");
            attach(container, expression());
        }
        if (!sees(closing)) expect(",");
    }
    return container;
}

Node ExpressionParser::with_postfixes(Node operand) {
    while (sees(". [ (")) {
        if (sees("(")) {
            operand = with_arguments(node(Form::call, "", std::move(operand)));
        } else if (take().text == "[") {
            operand = subscripted(std::move(operand));
        } else if (peek().type == Token::Type::integer) {
            operand = node(Form::item, "", std::move(operand), primary());
        } else {
            const std::string name = take_name();
            const Form form = sees("(") ? Form::method : Form::attribute;
            operand = with_arguments(node(form, name, std::move(operand)));
        }
    }
    return operand;
}

Node ExpressionParser::subscripted(Node owner) {
    Node subscript = node(Form::item, "", std::move(owner));
    attach(subscript, sees(":") ? literal(none_value()) : expression());
    if (sees(":")) {
        subscript.form = Form::slice;
        while (subscript.parts.size() < 4)
            attach(subscript, skip(":") && !sees(": ]") ? expression() : literal(none_value()));
    }
    expect("]");
    return subscript;
}

Node ExpressionParser::with_filters(Node operand) {
    while (sees("| is")) {
        const Form form = take().text == "|" ? Form::filter : Form::test;
        const bool is_negated = form == Form::test && skip("not");
        const std::string name = take_name();
        operand = node(form, name, std::move(operand));
        // A test may have one argument without brackets, so Jinja takes even `if` for one.
        const bool has_bare_argument =
            form == Form::test && !sees("else or and") && (peek().type != Token::Type::symbol || sees("[ {"));
        if (has_bare_argument) {
            if (sees("is")) reject_token("a value");
            attach(operand, with_postfixes(primary()));
        } else {
            operand = with_arguments(std::move(operand));
        }
        if (is_negated) operand = node(Form::negation, "", std::move(operand));
    }
    return operand;
}

Node ExpressionParser::with_arguments(Node call) {
    if (!skip("(")) return call;
    std::set<std::string> keywords;
    while (!skip(")")) {
        if (keywords.empty() && !sees("=", 1)) {
            attach(call, expression());
        } else {
            const std::string keyword = take_name();
            if (!keywords.insert(keyword).second) fail("the argument " + in_quotes(keyword) + " is repeated");
            expect("=");
            attach(call, node(Form::keyword, keyword, expression()));
        }
        if (!sees(")")) expect(",");
    }
    return call;
}

}  // namespace rankcast::jinja
