#include <algorithm>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/calls.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

Value stripped(const std::string& method, std::string_view text, const Value& characters) {
    const std::string* chosen = characters.kind == Kind::none ? nullptr : &string_of(characters);
    const auto goes = [&](std::string_view character) {
        spend_steps(1);
        return chosen == nullptr ? is_space(character) : position_of(character, *chosen) != std::string_view::npos;
    };
    while (method != "rstrip" && !text.empty() && goes(leading_character(text))) text = after_characters(text, 1);
    while (method != "lstrip" && !text.empty() && goes(trailing_character(text)))
        text.remove_suffix(trailing_character(text).size());
    return text_value(text);
}

// In these two, a negative number of cuts has no limit.

Value split_at_spaces(std::string_view text, std::int64_t cuts) {
    spend_steps(text.size());
    Value words = empty_container(Kind::list);
    while (!(text = without_leading_space(text)).empty()) {
        std::string_view rest = std::ssize(words.items()) == cuts ? "" : text;
        while (!rest.empty() && !is_space(leading_character(rest))) rest = after_characters(rest, 1);
        add_item(words, text_value(text.substr(0, text.size() - rest.size())));
        text = rest;
    }
    return words;
}

Value split_at(std::string_view text, const std::string& separator, std::int64_t cuts) {
    if (separator.empty()) refuse("an empty string to split at or to replace");
    Value parts = empty_container(Kind::list);
    while (true) {
        const std::size_t at =
            std::ssize(parts.items()) == cuts ? std::string_view::npos : position_of(separator, text);
        add_item(parts, text_value(text.substr(0, at)));
        if (at == std::string_view::npos) return parts;
        text.remove_prefix(at + separator.size());
    }
}

Value joined_with(const std::string& separator, const Value& parts) {
    std::string text;
    for (const Value& part : parts.items()) {
        if (&part != parts.items().data()) append_bounded(text, separator);
        append_bounded(text, string_of(part));
    }
    return text_value(text);
}

Value with_case(const std::string& method, const std::string& original) {
    if (!is_ascii(original)) refuse(in_quotes(method) + " on text that is not ASCII");
    std::string text = lower_case(original);
    const std::size_t capitals = method == "upper" ? text.size() : method == "capitalize" ? 1 : 0;
    for (std::size_t at = 0; at < std::min(capitals, text.size()); ++at)
        if (text[at] >= 'a' && text[at] <= 'z') text[at] += 'A' - 'a';
    return text_value(text);
}

bool has_affix(const std::string& method, const std::string& text, const Value& affix) {
    const auto matches = [&](const Value& one) {
        spend_on_bytes(string_of(one).size());
        return method == "startswith" ? text.starts_with(one.text()) : text.ends_with(one.text());
    };
    return affix.kind == Kind::tuple ? std::ranges::any_of(affix.items(), matches) : matches(affix);
}

Value call_string_method(const std::string& name, const std::string& text, const Arguments& arguments) {
    if (is_among(name, "strip lstrip rstrip"))
        return stripped(name, text, arguments.bind(name, {""})[0].value_or(none_value()));
    if (is_among(name, "startswith endswith"))
        return boolean_value(has_affix(name, text, *arguments.bind(name, {""}, 1)[0]));
    if (name == "join") return joined_with(text, elements_of(*arguments.bind(name, {""}, 1)[0]));
    if (name == "split") {
        const auto given = arguments.bind(name, {"sep", "maxsplit"});
        const std::int64_t cuts = given[1] ? whole_number_of(*given[1]) : -1;
        if (!given[0] || given[0]->kind == Kind::none) return split_at_spaces(text, cuts);
        return split_at(text, string_of(*given[0]), cuts);
    }
    if (name == "replace") {
        const auto given = arguments.bind(name, {"", "", ""}, 2);
        const Value parts = split_at(text, string_of(*given[0]), given[2] ? whole_number_of(*given[2]) : -1);
        return joined_with(string_of(*given[1]), parts);
    }
    if (!is_among(name, "lower upper capitalize")) refuse("the method " + in_quotes(name) + " of a string");
    arguments.bind(name, {});
    return with_case(name, text);
}

Value view_of(const std::string& method, const Value& dict) {
    Value view = empty_container(Kind::view);
    for (std::size_t at = 0; at < dict.items().size(); ++at) {
        const Value pair = empty_container(Kind::tuple);
        add_item(pair, dict.contents->keys[at]);
        add_item(pair, dict.items()[at]);
        add_item(view, method == "items" ? pair : pair.items()[method == "keys" ? 0 : 1]);
    }
    return view;
}

}  // namespace

Value call_method(const std::string& name, const Value& owner, const Arguments& arguments) {
    if (owner.kind == Kind::string) return call_string_method(name, owner.text(), arguments);
    if (owner.kind <= Kind::none) reject_operand("the method " + in_quotes(name), owner);
    if (owner.kind != Kind::dict || !is_among(name, "get items keys values"))
        refuse("the method " + in_quotes(name) + " of " + kind_name(owner));
    if (name == "get") {
        const auto given = arguments.bind(name, {"", ""}, 1);
        const Value* entry = find_entry(owner, *given[0]);
        return entry != nullptr ? *entry : given[1].value_or(none_value());
    }
    arguments.bind(name, {});
    return view_of(name, owner);
}

}  // namespace rankcast::jinja
