#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/calls.hpp"
#include "engine/chat/operators.hpp"
#include "engine/chat/printing.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

Value field_of(const Value& owner, const Value& field) {
    spend_on_bytes(string_of(field).size());
    if (field.text().find_first_of(".0123456789") != std::string::npos || !is_ascii(field.text()))
        refuse("the attribute path " + in_quotes(field.text()));
    return item_of(owner, field);
}

/// Takes the first argument, with which `map` and `select` name an attribute, a filter or a test.
Value take_name(Arguments& arguments) {
    if (arguments.positional.empty()) fail("a filter lacks an argument");
    Value name = arguments.positional.front();
    string_of(name);
    arguments.positional.erase(arguments.positional.begin());
    return name;
}

Value selected(const std::string& filter, const Value& subject, Arguments arguments) {
    Value kept = empty_container(Kind::generator);
    if (!is_true(subject)) return kept;
    const Value field = filter.ends_with("attr") ? take_name(arguments) : Value{};
    const Value test = arguments.positional.empty() ? Value{} : take_name(arguments);
    const Value elements = elements_of(subject);
    for (const Value& item : elements.items()) {
        spend_steps(1);
        const Value tested = field.shared_text ? field_of(item, field) : item;
        const bool passes = test.shared_text ? passes_test(test.text(), tested, arguments) : is_true(tested);
        if (passes == filter.starts_with("select")) add_item(kept, item);
    }
    return kept;
}

Value mapped(const Value& subject, Arguments arguments) {
    Value results = empty_container(Kind::generator);
    if (!is_true(subject)) return results;
    const bool takes_field = arguments.positional.empty();
    const Value name = takes_field ? *arguments.bind("map", {"attribute"}, 1)[0] : take_name(arguments);
    if (!takes_field && name.text() == "map") refuse("`map` within `map`");
    const Value elements = elements_of(subject);
    for (const Value& item : elements.items())
        add_item(results, takes_field ? field_of(item, name) : apply_filter(name.text(), item, arguments));
    return results;
}

Value json_of(const Value& subject, const Arguments& arguments) {
    const auto given = arguments.bind("tojson", {"ensure_ascii", "indent"});
    if (given[0] && is_true(*given[0])) refuse("`tojson` with `ensure_ascii`");
    if (!given[1] || given[1]->kind == Kind::none) return as_json(subject, std::nullopt);
    return as_json(subject, combine("*", text_value(" "), *given[1]).text());
}

Value apply_plain_filter(const std::string& name, const Value& subject) {
    if (name == "length" || name == "count") return integer_value(length_of(subject));
    if (name == "string") return printed(subject);
    if (name == "list") return elements_of(subject);
    if (name == "first" || name == "last") {
        if (name == "last" && subject.kind == Kind::generator) reject_operand("`last`", subject);
        return item_of(elements_of(subject), integer_value(name == "first" ? 0 : -1));
    }
    if (name != "items") return call_method(name, printed(subject), {});
    if (subject.kind == Kind::undefined) return empty_container(Kind::generator);
    return {Kind::generator, 0, nullptr, call_method(name, subject, {}).contents};
}

}  // namespace

Value apply_filter(const std::string& name, const Value& subject, const Arguments& arguments) {
    spend_steps(arguments.positional.size() + arguments.named.size());
    if (name == "trim")
        return call_method("strip", printed(subject),
                           {{arguments.bind(name, {"chars"})[0].value_or(none_value())}});
    if (name == "tojson") return json_of(subject, arguments);
    if (name == "map") return mapped(subject, arguments);
    if (is_among(name, "select reject selectattr rejectattr")) return selected(name, subject, arguments);
    if (name == "default" || name == "d") {
        const auto given = arguments.bind(name, {"default_value", "boolean"});
        const bool is_missing =
            subject.kind == Kind::undefined || (given[1] && is_true(*given[1]) && !is_true(subject));
        return is_missing ? given[0].value_or(text_value("")) : subject;
    }
    if (name == "join") {
        const Value separator = printed(arguments.bind(name, {"d"})[0].value_or(Value{}));
        return call_method(name, separator, {{mapped(elements_of(subject), {{text_value("string")}})}});
    }
    if (name == "replace") {
        const auto given = arguments.bind(name, {"old", "new"}, 2);
        return call_method(name, printed(subject), {{printed(*given[0]), printed(*given[1])}});
    }
    if (!is_among(name, "length count string list first last items lower upper capitalize"))
        refuse("the filter " + in_quotes(name));
    arguments.bind(name, {});
    return apply_plain_filter(name, subject);
}

bool passes_test(const std::string& name, const Value& subject, const Arguments& arguments) {
    if (is_among(name, "equalto eq == ne != in")) {
        const std::string_view symbol = name == "in" ? "in" : is_among(name, "ne !=") ? "!=" : "==";
        return compare(symbol, subject, *arguments.bind(name, {""}, 1)[0]);
    }
    arguments.bind(name, {});
    const Kind kind = subject.kind;
    if (name == "defined" || name == "undefined") return (kind == Kind::undefined) == (name == "undefined");
    if (name == "none") return kind == Kind::none;
    if (name == "string") return kind == Kind::string;
    if (name == "mapping") return kind == Kind::dict;
    if (name == "boolean") return kind == Kind::boolean;
    if (name == "true" || name == "false") return kind == Kind::boolean && is_true(subject) == (name == "true");
    if (name == "number") return subject.is_whole_number() || kind == Kind::decimal;
    if (name == "odd" || name == "even") return (whole_number_of(subject) % 2 == 0) == (name == "even");
    if (!is_among(name, "integer iterable sequence")) refuse("the test " + in_quotes(name));
    if (kind > Kind::dict) reject_operand("the test " + in_quotes(name), subject);
    return name == "integer" ? kind == Kind::integer : kind == Kind::undefined || kind >= Kind::string;
}

}  // namespace rankcast::jinja
