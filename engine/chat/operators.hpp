#pragma once

#include <string_view>

#include "engine/chat/value.hpp"

namespace rankcast::jinja {

/// `symbol` is `~` or an arithmetic operator.
Value combine(std::string_view symbol, const Value& left, const Value& right);

/// `symbol` is a comparison, `in` or `not in`.
bool compare(std::string_view symbol, const Value& left, const Value& right);

/// `owner.name`, which prefers Python's attributes to a dict's entries.
Value attribute_of(const Value& owner, const Value& name);

/// `owner[key]`, which prefers the entries.
Value item_of(const Value& owner, const Value& key);

/// A part that the template leaves out is none.
Value slice_of(const Value& owner, const Value& start, const Value& stop, const Value& step);

}  // namespace rankcast::jinja
