#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast::jinja {

enum class Kind {
    undefined,
    none,
    boolean,
    integer,
    string,
    list,
    tuple,
    dict,
    // Those from here on are followed only in part, and can be neither printed nor compared.
    decimal,    ///< or an integer past 64 bits. Only its truth is kept
    view,       ///< what `range()` and a dict's `items()` give
    generator,  ///< always true, without a length, and good for one pass
    macro,
    function,
    unstated_token,  ///< a special token that the checkpoint leaves to a default of `transformers`
    // These two change, so no container may hold them. That also rules out cycles.
    name_space,
    loop,
};

struct Contents;

/// A Python value. Copies share its text and contents.
struct Value {
    Kind kind = Kind::undefined;
    std::int64_t number = 0;                         ///< also a loop's position, or which macro it is
    std::shared_ptr<const std::string> shared_text;  ///< also the name of a function, or of what is undefined
    std::shared_ptr<Contents> contents;

    const std::string& text() const { return *shared_text; }
    const std::vector<Value>& items() const;
    bool is_whole_number() const { return kind == Kind::boolean || kind == Kind::integer; }
    bool is_list_or_tuple() const { return kind == Kind::list || kind == Kind::tuple; }
};

struct Contents {
    std::vector<Value> items;
    std::vector<Value> keys;  ///< one for each item of a dict or a namespace
    int levels = 1;
    bool is_used_up = false;
};

Value none_value();
Value boolean_value(bool truth);
Value integer_value(std::int64_t number);
Value text_value(std::string_view text, Kind kind = Kind::string);
Value empty_container(Kind kind);

void add_item(const Value& container, Value item);
void set_entry(const Value& dict, const Value& key, Value item);
/// Null if there is none.
const Value* find_entry(const Value& dict, const Value& key);

bool is_true(const Value& value);
bool are_equal(const Value& left, const Value& right);
std::int64_t length_of(const Value& value);
std::int64_t whole_number_of(const Value& value);
const std::string& string_of(const Value& value);

/// A list of what a `for` over `value` would meet.
Value elements_of(const Value& value);

/// For a message, as in "a list".
std::string kind_name(const Value& value);
/// Stops because `operation` does not apply to `value`.
[[noreturn]] void reject_operand(const std::string& operation, const Value& value);

}  // namespace rankcast::jinja
