#include "engine/chat/interpreter.hpp"

#include <span>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/calls.hpp"
#include "engine/chat/operators.hpp"
#include "engine/chat/printing.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

struct Scope {
    const Scope* outer = nullptr;
    Variables variables;
};

enum class Flow { onward, leave_loop, next_pass };

class Interpreter {
public:
    explicit Interpreter(Variables variables) : top_{nullptr, std::move(variables)} {}

    std::string run(const Node& root) {
        std::string output;
        execute(root, top_, output);
        return output;
    }

private:
    /// Bounds the work on a node, and gives its line to whatever stops there.
    template <class Work>
    auto within_bounds(const Node& node, const Work& work) {
        try {
            const Descent descent(levels_, max_evaluation_levels);
            spend_steps(1);
            return work();
        } catch (Stop& stop) {
            if (stop.line == 0) stop.line = node.line;
            throw;
        }
    }

    Flow execute(const Node& node, Scope& scope, std::string& output) {
        return within_bounds(node, [&] { return flow_after(node, scope, output); });
    }

    Value evaluate(const Node& node, const Scope& scope) {
        return within_bounds(node, [&] { return value_of(node, scope); });
    }

    Flow flow_after(const Node& node, Scope& scope, std::string& output) {
        switch (node.form) {
            case Form::frame:
            case Form::block:
                spend_steps(node.hidden_names.size());
                for (const std::string& name : node.hidden_names) scope.variables[name] = {};
                for (const Node& statement : node.parts)
                    if (const Flow flow = execute(statement, scope, output); flow != Flow::onward) return flow;
                break;
            case Form::branch:
                for (std::size_t at = 0; at < node.parts.size(); at += 2)
                    if (is_true(evaluate(node.parts[at], scope))) return execute(node.parts[at + 1], scope, output);
                break;
            case Form::loop:
                return run_loop(node, scope, output);
            case Form::leave_loop:
                return Flow::leave_loop;
            case Form::next_pass:
                return Flow::next_pass;
            case Form::assignment:
                assign(node.parts[1], evaluate(node.parts[0], scope), scope);
                break;
            case Form::macro:
                // Any other scope could end while the macro still needs it.
                if (&scope != &top_) refuse("a macro within a loop or another macro");
                scope.variables[node.name()] = {Kind::macro, std::ssize(macros_)};
                macros_.push_back(&node);
                break;
            default:
                append_bounded(output, printed(value_of(node, scope)).text());
        }
        return Flow::onward;
    }

    void assign(const Node& target, Value value, Scope& scope) {
        spend_steps(1);
        if (target.form == Form::variable) {
            scope.variables[target.name()] = std::move(value);
        } else if (target.form == Form::attribute) {
            const Value owner = evaluate(target.parts[0], scope);
            if (owner.kind != Kind::name_space) reject_operand("setting an attribute", owner);
            if (target.name().starts_with('_')) fail("a namespace cannot hold " + in_quotes(target.name()));
            set_entry(owner, target.value, std::move(value));
        } else {
            const Value elements = elements_of(value);
            if (elements.items().size() != target.parts.size())
                fail("it unpacks " + counted(length_of(elements), "value") + " into " +
                     counted(std::ssize(target.parts), "name"));
            for (std::size_t at = 0; at < target.parts.size(); ++at)
                assign(target.parts[at], elements.items()[at], scope);
        }
    }

    Value loop_elements(const Node& loop, const Scope& scope) {
        Value all = elements_of(evaluate(loop.parts[0], scope));
        if (loop.parts[2].form == Form::literal && is_true(loop.parts[2].value)) return all;
        Value kept = empty_container(Kind::list);
        const std::int64_t earlier_reads = name_space_reads_;
        for (const Value& item : all.items()) {
            Scope inner{&scope};
            assign(loop.parts[1], item, inner);
            if (!is_true(evaluate(loop.parts[2], inner))) continue;
            // Jinja packs the names up again, which `loop.previtem` shows.
            const bool is_unpacked = loop.parts[1].form == Form::tuple;
            add_item(kept, is_unpacked ? evaluate(loop.parts[1], inner) : item);
        }
        // Jinja tests each item only when the loop needs it, by when the body may have changed the namespace.
        if (name_space_reads_ != earlier_reads) refuse("a namespace in the condition of a `for`");
        return kept;
    }

    Flow run_loop(const Node& loop, const Scope& scope, std::string& output) {
        const Value elements = loop_elements(loop, scope);
        bool has_finished_a_pass = false;  // unlike Python, Jinja runs `else` unless some pass reached its end
        for (std::int64_t at = 0; at < length_of(elements); ++at) {
            Scope inner{&scope, {{"loop", {Kind::loop, at, nullptr, elements.contents}}}};
            assign(loop.parts[1], elements.items()[at], inner);
            const Flow flow = execute(loop.parts[3], inner, output);
            if (flow == Flow::leave_loop) break;
            has_finished_a_pass |= flow == Flow::onward;
        }
        Scope inner{&scope};
        return has_finished_a_pass ? Flow::onward : execute(loop.parts[4], inner, output);
    }

    Value captured(const Node& frame, Scope scope) {
        std::string output;
        execute(frame, scope, output);
        return text_value(output);
    }

    Value call(const Value& callee, const Arguments& arguments) {
        if (callee.kind == Kind::function) return call_function(callee.text(), arguments);
        if (callee.kind != Kind::macro) reject_operand("a call", callee);
        const Node& macro = *macros_[callee.number];
        const auto parameters = std::span(macro.parts).subspan(1);
        std::vector<std::string_view> names;
        for (const Node& parameter : parameters) names.emplace_back(parameter.name());
        const auto given = arguments.bind(macro.name(), names);
        Scope scope{&top_};
        // A default may read any parameter, so those that were given come first.
        for (std::size_t at = 0; at < given.size(); ++at)
            scope.variables[parameters[at].name()] = given[at].value_or(Value{});
        for (std::size_t at = 0; at < given.size(); ++at)
            if (!given[at]) scope.variables[parameters[at].name()] = evaluate(parameters[at].parts[0], scope);
        return captured(macro.parts[0], std::move(scope));
    }

    Value look_up(const Node& variable, const Scope& innermost) {
        const std::string& name = variable.name();
        for (const Scope* scope = &innermost; scope != nullptr; scope = scope->outer) {
            const auto found = scope->variables.find(name);
            if (found == scope->variables.end()) continue;
            if (found->second.kind == Kind::unstated_token)
                refuse(in_quotes(name) + ", which tokenizer_config.json gives neither as a token nor as null");
            if (found->second.kind == Kind::name_space) ++name_space_reads_;
            return found->second;
        }
        return {is_among(name, function_names) ? Kind::function : Kind::undefined, 0, variable.value.shared_text};
    }

    bool holds(const Node& comparison, const Scope& scope) {
        Value left = evaluate(comparison.parts[0], scope);
        for (const Node& link : std::span(comparison.parts).subspan(1)) {
            Value right = evaluate(link.parts[0], scope);
            if (!compare(link.name(), left, right)) return false;
            left = std::move(right);
        }
        return true;
    }

    Value container_of(const Node& node, const Scope& scope) {
        Value container = empty_container(node.form == Form::dict   ? Kind::dict
                                          : node.form == Form::list ? Kind::list
                                                                    : Kind::tuple);
        for (std::size_t at = 0; at < node.parts.size(); ++at) {
            const Value first = evaluate(node.parts[at], scope);
            node.form == Form::dict ? set_entry(container, first, evaluate(node.parts[++at], scope))
                                    : add_item(container, first);
        }
        return container;
    }

    /// For the forms that evaluate all their parts, from left to right.
    Value result_of_operation(const Node& node, const Scope& scope) {
        const Value first = evaluate(node.parts[0], scope);
        Arguments rest;
        for (const Node& part : std::span(node.parts).subspan(1)) {
            if (part.form == Form::keyword) {
                rest.named.emplace_back(part.value, evaluate(part.parts[0], scope));
            } else {
                rest.positional.push_back(evaluate(part, scope));
            }
        }
        switch (node.form) {
            case Form::negation:
                return boolean_value(!is_true(first));
            case Form::arithmetic:
                return combine(node.name(), first, rest.positional[0]);
            case Form::attribute:
                return attribute_of(first, node.value);
            case Form::item:
                return item_of(first, rest.positional[0]);
            case Form::slice:
                return slice_of(first, rest.positional[0], rest.positional[1], rest.positional[2]);
            case Form::method:
                return call_method(node.name(), first, rest);
            case Form::filter:
                return apply_filter(node.name(), first, rest);
            case Form::test:
                return boolean_value(passes_test(node.name(), first, rest));
            default:
                return call(first, rest);
        }
    }

    Value value_of(const Node& node, const Scope& scope) {
        switch (node.form) {
            case Form::literal:
                return node.value;
            case Form::unsupported:
                refuse(node.name());
            case Form::variable:
                return look_up(node, scope);
            case Form::list:
            case Form::tuple:
            case Form::dict:
                return container_of(node, scope);
            case Form::capture:
                return captured(node.parts[0], {&scope});
            case Form::comparison:
                return boolean_value(holds(node, scope));
            case Form::conditional:
                return evaluate(node.parts[is_true(evaluate(node.parts[0], scope)) ? 1 : 2], scope);
            case Form::logical: {
                Value left = evaluate(node.parts[0], scope);
                if (is_true(left) == (node.name() == "or")) return left;
                return evaluate(node.parts[1], scope);
            }
            default:
                return result_of_operation(node, scope);
        }
    }

    Scope top_;
    std::vector<const Node*> macros_;
    int levels_ = 0;
    std::int64_t name_space_reads_ = 0;
};

}  // namespace

std::string run_template(const Node& root, Variables variables) {
    return Interpreter(std::move(variables)).run(root);
}

}  // namespace rankcast::jinja
