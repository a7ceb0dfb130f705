#include "engine/chat/value.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

void prepare_to_hold(const Value& container, const Value& item) {
    if (item.kind >= Kind::name_space) refuse(kind_name(item) + " inside " + kind_name(container));
    spend_on_bytes(sizeof(Value));
    if (!item.contents) return;
    // Comparing, printing and freeing a value all recurse through it.
    container.contents->levels = std::max(container.contents->levels, item.contents->levels + 1);
    require_at_most(container.contents->levels, max_value_levels, "levels in a value");
}

bool have_equal_entries(const Value& left, const Value& right) {
    if (left.items().size() != right.items().size()) return false;
    return std::ranges::equal(left.contents->keys, left.items(), [&](const Value& key, const Value& item) {
        const Value* other = find_entry(right, key);
        return other != nullptr && are_equal(item, *other);
    });
}

}  // namespace

const std::vector<Value>& Value::items() const {
    return contents->items;
}

Value none_value() {
    return {Kind::none};
}

Value boolean_value(bool truth) {
    return {Kind::boolean, truth ? 1 : 0};
}

Value integer_value(std::int64_t number) {
    return {Kind::integer, number};
}

Value text_value(std::string_view text, Kind kind) {
    require_at_most(text.size(), max_text_bytes, "bytes of text");
    spend_on_bytes(sizeof(std::string) + text.size());
    return {kind, 0, std::make_shared<const std::string>(text)};
}

Value empty_container(Kind kind) {
    spend_on_bytes(sizeof(Contents));
    return {kind, 0, nullptr, std::make_shared<Contents>()};
}

void add_item(const Value& container, Value item) {
    prepare_to_hold(container, item);
    container.contents->items.push_back(std::move(item));
}

void set_entry(const Value& dict, const Value& key, Value item) {
    if (key.kind != Kind::string && key.kind != Kind::integer) refuse(kind_name(key) + " as a key");
    if (const Value* old = find_entry(dict, key)) {
        prepare_to_hold(dict, item);
        dict.contents->items[old - dict.items().data()] = std::move(item);
        return;
    }
    require_at_most(dict.items().size() + 1, max_dict_keys, "keys in an object");
    add_item(dict, std::move(item));
    dict.contents->keys.push_back(key);
}

const Value* find_entry(const Value& dict, const Value& key) {
    if (key.kind > Kind::string) refuse(kind_name(key) + " as a key");
    for (std::size_t at = 0; at < dict.items().size(); ++at)
        if (are_equal(dict.contents->keys[at], key)) return &dict.items()[at];
    return nullptr;
}

bool is_true(const Value& value) {
    if (value.kind <= Kind::integer || value.kind == Kind::decimal) return value.number != 0;
    if (value.kind == Kind::string) return !value.text().empty();
    return value.kind > Kind::view || !value.items().empty();
}

bool are_equal(const Value& left, const Value& right) {
    spend_steps(1);
    if (left.is_whole_number() && right.is_whole_number()) return left.number == right.number;
    for (const Kind plain : {Kind::undefined, Kind::none})
        if (left.kind == plain || right.kind == plain) return left.kind == right.kind;
    if (left.kind == Kind::string || right.kind == Kind::string) {
        if (left.kind != right.kind || left.text().size() != right.text().size()) return false;
        spend_steps(left.text().size() / bytes_per_step);
        return left.text() == right.text();
    }
    if (left.kind > Kind::dict || right.kind > Kind::dict)
        refuse("a comparison of " + kind_name(left) + " with " + kind_name(right));
    if (left.kind != right.kind) return false;
    if (left.contents == right.contents) return true;
    if (left.kind == Kind::dict) return have_equal_entries(left, right);
    return std::ranges::equal(left.items(), right.items(), are_equal);
}

std::int64_t length_of(const Value& value) {
    if (value.kind == Kind::undefined) return 0;
    if (value.kind == Kind::string) return character_count(value.text());
    if (!value.contents || value.kind > Kind::view) reject_operand("`length`", value);
    return std::ssize(value.items());
}

std::int64_t whole_number_of(const Value& value) {
    if (!value.is_whole_number()) reject_operand("an operation for integers", value);
    return value.number;
}

const std::string& string_of(const Value& value) {
    if (value.kind != Kind::string) reject_operand("an operation for strings", value);
    return value.text();
}

Value elements_of(const Value& value) {
    if (value.kind == Kind::generator && std::exchange(value.contents->is_used_up, true))
        refuse("a second pass over a generator");
    if (value.is_list_or_tuple() || value.kind == Kind::view || value.kind == Kind::generator)
        return {Kind::list, 0, nullptr, value.contents};
    Value list = empty_container(Kind::list);
    if (value.kind == Kind::dict) {
        for (const Value& key : value.contents->keys) add_item(list, key);
    } else if (value.kind == Kind::string) {
        for (std::string_view rest = value.text(); !rest.empty(); rest = after_characters(rest, 1))
            add_item(list, text_value(leading_character(rest)));
    } else if (value.kind != Kind::undefined) {
        reject_operand("iteration", value);
    }
    return list;
}

std::string kind_name(const Value& value) {
    constexpr std::array names = {"an undefined value",
                                  "none",
                                  "a boolean",
                                  "an integer",
                                  "a string",
                                  "a list",
                                  "a tuple",
                                  "a dict",
                                  "a float",
                                  "a range or a dict's view",
                                  "a generator",
                                  "a macro",
                                  "a function",
                                  "a token",
                                  "a namespace",
                                  "`loop`"};
    static_assert(names.size() == static_cast<std::size_t>(Kind::loop) + 1);
    return names[static_cast<std::size_t>(value.kind)];
}

void reject_operand(const std::string& operation, const Value& value) {
    if (value.kind == Kind::undefined && value.shared_text) fail(in_quotes(value.text()) + " is undefined");
    if (value.kind > Kind::dict) refuse(operation + " on " + kind_name(value));
    fail(operation + " does not apply to " + kind_name(value));
}

}  // namespace rankcast::jinja
