#include "engine/chat/operators.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/printing.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

[[noreturn]] void reject_operands(std::string_view symbol, const Value& left, const Value& right) {
    const std::string operation = "`" + std::string(symbol) + "`";
    for (const Value& operand : {left, right})
        if (operand.kind == Kind::undefined) reject_operand(operation, operand);
    refuse(operation + " between " + kind_name(left) + " and " + kind_name(right));
}

std::int64_t integer_result(std::string_view symbol, std::int64_t left, std::int64_t right) {
    std::int64_t result = 0;
    if (symbol == "+" && !__builtin_add_overflow(left, right, &result)) return result;
    if (symbol == "-" && !__builtin_sub_overflow(left, right, &result)) return result;
    if (symbol == "*" && !__builtin_mul_overflow(left, right, &result)) return result;
    if ((symbol != "%" && symbol != "//") || left == INT64_MIN) refuse("an integer past 64 bits");
    if (right == 0) fail("it divides by zero");
    // Python rounds down, and C++ towards zero.
    const bool rounded_up = left % right != 0 && (left < 0) != (right < 0);
    return symbol == "%" ? left % right + (rounded_up ? right : 0) : left / right - (rounded_up ? 1 : 0);
}

bool contains(const Value& whole, const Value& part) {
    if (whole.kind == Kind::string) return position_of(string_of(part), whole.text()) != std::string_view::npos;
    if (whole.kind == Kind::dict) return find_entry(whole, part) != nullptr;
    const Value elements = elements_of(whole);
    return std::ranges::any_of(elements.items(), [&](const Value& item) { return are_equal(item, part); });
}

/// A template that reads one of these gets a method, which we do not have as a value.
bool is_python_attribute(const Value& owner, std::string_view name) {
    if (name.starts_with("__")) return true;
    if (owner.kind == Kind::dict)
        return is_among(name, "clear copy fromkeys get items keys pop popitem setdefault update values");
    if (owner.is_list_or_tuple())
        return is_among(name, "append clear copy count extend index insert pop remove reverse sort");
    if (owner.is_whole_number())
        return is_among(name,
                        "as_integer_ratio bit_count bit_length conjugate denominator from_bytes imag "
                        "is_integer numerator real to_bytes");
    return owner.kind == Kind::string &&
           is_among(name,
                    "capitalize casefold center count encode endswith expandtabs find format format_map index "
                    "isalnum isalpha isascii isdecimal isdigit isidentifier islower isnumeric isprintable isspace "
                    "istitle isupper join ljust lower lstrip maketrans partition removeprefix removesuffix replace "
                    "rfind rindex rjust rpartition rsplit rstrip split splitlines startswith strip swapcase title "
                    "translate upper zfill");
}

Value loop_attribute(const Value& loop, const std::string& name) {
    const std::int64_t at = loop.number;
    const std::int64_t length = std::ssize(loop.items());
    if (name == "index0") return integer_value(at);
    if (name == "index") return integer_value(at + 1);
    if (name == "first") return boolean_value(at == 0);
    if (name == "last") return boolean_value(at + 1 == length);
    if (name == "length") return integer_value(length);
    if (name == "revindex") return integer_value(length - at);
    if (name == "revindex0") return integer_value(length - at - 1);
    if (name == "previtem") return at > 0 ? loop.items()[at - 1] : Value{};
    if (name == "nextitem") return at + 1 < length ? loop.items()[at + 1] : Value{};
    refuse(in_quotes("loop." + name));
}

}  // namespace

Value combine(std::string_view symbol, const Value& left, const Value& right) {
    if (symbol == "/" || symbol == "**") refuse("the operator `" + std::string(symbol) + "`");
    if (symbol == "~") return combine("+", printed(left), printed(right));
    if (left.is_whole_number() && right.is_whole_number())
        return integer_value(integer_result(symbol, left.number, right.number));
    if (symbol == "+" && left.kind == Kind::string && right.kind == Kind::string)
        return text_value(left.text() + right.text());
    if (symbol == "+" && left.is_list_or_tuple() && left.kind == right.kind) {
        Value joined = empty_container(left.kind);
        for (const Value& side : {left, right})
            for (const Value& item : side.items()) add_item(joined, item);
        return joined;
    }
    if (symbol != "*" || left.kind != Kind::string || !right.is_whole_number())
        reject_operands(symbol, left, right);
    std::string repeated;
    for (std::int64_t copy = 0; copy < right.number; ++copy) append_bounded(repeated, left.text());
    return text_value(repeated);
}

bool compare(std::string_view symbol, const Value& left, const Value& right) {
    if (symbol == "==" || symbol == "!=") return are_equal(left, right) == (symbol == "==");
    if (symbol == "in" || symbol == "not in") return contains(right, left) == (symbol == "in");
    auto order = left.number <=> right.number;
    if (left.kind == Kind::string && right.kind == Kind::string) {
        spend_on_bytes(std::min(left.text().size(), right.text().size()));
        order = left.text() <=> right.text();  // UTF-8 sorts as its code points do
    } else if (!left.is_whole_number() || !right.is_whole_number()) {
        reject_operands(symbol, left, right);
    }
    return std::is_eq(order) ? symbol.ends_with('=') : std::is_lt(order) == symbol.starts_with('<');
}

Value attribute_of(const Value& owner, const Value& name) {
    if (owner.kind == Kind::loop) return loop_attribute(owner, name.text());
    const bool is_name_space = owner.kind == Kind::name_space;
    if (owner.kind == Kind::undefined || (owner.kind > Kind::dict && !is_name_space))
        reject_operand("the attribute " + in_quotes(name.text()), owner);
    if (is_python_attribute(owner, name.text()) || (is_name_space && name.text().starts_with('_')))
        refuse("the attribute " + in_quotes(name.text()) + " of " + kind_name(owner));
    const Value* entry = owner.kind == Kind::dict || is_name_space ? find_entry(owner, name) : nullptr;
    return entry != nullptr ? *entry : Value{Kind::undefined, 0, name.shared_text};
}

Value item_of(const Value& owner, const Value& key) {
    if (const Value* entry = owner.kind == Kind::dict ? find_entry(owner, key) : nullptr) return *entry;
    if (key.kind == Kind::string) return attribute_of(owner, key);
    if (owner.kind == Kind::undefined || owner.kind > Kind::dict) reject_operand("a subscript", owner);
    if (!key.is_whole_number() || (owner.kind != Kind::string && !owner.is_list_or_tuple())) return {};
    const std::int64_t length = length_of(owner);
    const std::int64_t at = key.number < 0 ? key.number + length : key.number;
    if (at < 0 || at >= length) return {};
    if (owner.kind != Kind::string) return owner.items()[at];
    return text_value(leading_character(after_characters(owner.text(), at)));
}

Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step) {
    if (owner.kind == Kind::undefined) reject_operand("a slice", owner);
    if (owner.kind != Kind::string && !owner.is_list_or_tuple()) refuse("a slice of " + kind_name(owner));
    const std::int64_t length = length_of(owner);
    const std::int64_t stride =
        step.kind == Kind::none ? 1 : std::clamp(whole_number_of(step), -length - 1, length + 1);
    if (stride == 0) fail("a slice's step is zero");
    const std::int64_t lowest = stride > 0 ? 0 : -1;
    const auto bound = [&](const Value& given, bool is_low_by_default) {
        if (given.kind == Kind::none) return is_low_by_default ? lowest : lowest + length;
        const std::int64_t at = whole_number_of(given);
        return std::clamp(at < 0 ? at + length : at, lowest, lowest + length);
    };
    const std::int64_t first = bound(start, stride > 0);
    const std::int64_t end = bound(stop, stride < 0);
    if (owner.kind == Kind::string && stride == 1) {
        const std::string_view rest = after_characters(owner.text(), first);
        return text_value(rest.substr(0, rest.size() - after_characters(rest, end - first).size()));
    }
    const Value elements = elements_of(owner);
    Value part = empty_container(owner.kind == Kind::tuple ? Kind::tuple : Kind::list);
    for (std::int64_t at = first; stride > 0 ? at < end : at > end; at += stride)
        add_item(part, elements.items()[at]);
    if (owner.kind != Kind::string) return part;
    std::string text;
    for (const Value& character : part.items()) text += character.text();
    return text_value(text);
}

}  // namespace rankcast::jinja
