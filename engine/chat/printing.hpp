#pragma once

#include <optional>
#include <string>

#include "engine/chat/value.hpp"

namespace rankcast::jinja {

/// Python's `str(value)`.
Value printed(const Value& value);

/// Python's `json.dumps`, with `ensure_ascii` off.
Value as_json(const Value& value, const std::optional<std::string>& indent);

}  // namespace rankcast::jinja
