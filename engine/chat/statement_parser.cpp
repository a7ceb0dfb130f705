#include <set>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/expression_parser.hpp"
#include "engine/chat/syntax.hpp"

namespace rankcast::jinja {

namespace {

class StatementParser : private ExpressionParser {
public:
    using ExpressionParser::ExpressionParser;

    Node whole_template() try { return statements(Form::frame, "", false); } catch (Stop& stop) {
        stop.line = peek().line;
        throw;
    }

private:
    /// Stops at the name of a tag among `closing_tags`, or at the template's end if there are none.
    Node statements(Form form, std::string_view closing_tags, bool is_in_loop) {
        const Descent descent(blocks_, max_syntax_levels);
        Node body = node(form, "");
        while (peek().type != Token::Type::end) {
            if (peek().type == Token::Type::text) {
                attach(body, literal(text_value(take().text)));
            } else if (take().text == "{{") {
                attach(body, expression());
                expect("}}");
            } else if (sees(closing_tags)) {
                return body;
            } else {
                attach(body, tag(is_in_loop));
                expect("%}");
            }
        }
        if (!closing_tags.empty()) fail(in_quotes(split(closing_tags, ' ').back()) + " is missing");
        return body;
    }

    Node body_until(std::string_view closing_tags, Form form, bool is_in_loop) {
        expect("%}");
        return statements(form, closing_tags, is_in_loop);
    }

    Node closed_frame(std::string_view closing_tag, bool is_in_loop = false) {
        Node frame = body_until(closing_tag, Form::frame, is_in_loop);
        take();
        return frame;
    }

    Node tag(bool is_in_loop) {
        if (skip("if")) return branch(is_in_loop);
        if (skip("for")) return loop(is_in_loop);
        if (skip("set")) return assignment();
        if (skip("macro")) return macro();
        // `transformers` only notes where this block's text lies.
        if (skip("generation")) return node(Form::capture, "generation", closed_frame("endgeneration"));
        if (is_in_loop && skip("break")) return node(Form::leave_loop, "");
        if (is_in_loop && skip("continue")) return node(Form::next_pass, "");
        refuse("the tag " + in_quotes(peek().text));
    }

    Node branch(bool is_in_loop) {
        Node chain = node(Form::branch, "");
        do {
            attach(chain, disjunction());
            attach(chain, body_until("elif else endif", Form::block, is_in_loop));
        } while (skip("elif"));
        if (skip("else")) {
            attach(chain, literal(boolean_value(true)));
            attach(chain, body_until("endif", Form::block, is_in_loop));
        }
        take();
        return chain;
    }

    std::string assignable_name() {
        if (sees("true True false False none None loop")) refuse("an assignment to " + in_quotes(peek().text));
        return take_name();
    }

    Node target() {
        Node first = node(Form::variable, assignable_name());
        if (!sees(",")) return first;
        Node names = node(Form::tuple, "", std::move(first));
        while (skip(",")) attach(names, node(Form::variable, assignable_name()));
        return names;
    }

    Node loop(bool is_in_loop) {
        Node names = target();
        expect("in");
        Node made = node(Form::loop, "", disjunction(), std::move(names));
        attach(made, skip("if") ? expression() : literal(boolean_value(true)));
        attach(made, body_until("else endfor", Form::frame, true));
        attach(made, take().text == "else" ? closed_frame("endfor", is_in_loop) : node(Form::frame, ""));
        return made;
    }

    Node assignment() {
        Node names = target();
        if (names.form == Form::variable && skip(".")) names = node(Form::attribute, take_name(), std::move(names));
        Node made = node(Form::assignment, "");
        attach(made, skip("=") ? expression() : node(Form::capture, "set", closed_frame("endset")));
        attach(made, std::move(names));
        return made;
    }

    Node macro() {
        Node made = node(Form::macro, assignable_name());
        std::vector<Node> parameters;
        std::set<std::string> names;
        expect("(");
        for (bool needs_default = false; !skip(")");) {
            if (!parameters.empty()) expect(",");
            const std::string name = assignable_name();
            if (!names.insert(name).second) fail("the parameter " + in_quotes(name) + " is repeated");
            if (needs_default && !sees("=")) fail("the parameter " + in_quotes(name) + " needs a default");
            needs_default = skip("=");
            parameters.push_back(node(Form::keyword, name, needs_default ? expression() : literal({})));
        }
        attach(made, closed_frame("endmacro"));
        for (Node& parameter : parameters) attach(made, std::move(parameter));
        return made;
    }

    int blocks_ = 0;
};

}  // namespace

Node parse_template(std::string_view source) {
    Node root = StatementParser(tokens_of(source)).whole_template();
    resolve_names(root);
    return root;
}

}  // namespace rankcast::jinja
