#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "engine/chat/value.hpp"

/// What a template can call, other than its own macros. Each of these refuses a name that it does not have.
namespace rankcast::jinja {

/// The globals of Jinja and of `transformers`. All are defined, even those that we cannot call.
inline constexpr std::string_view function_names =
    "raise_exception strftime_now namespace dict range lipsum cycler joiner";

struct Arguments {
    std::vector<Value> positional;
    std::vector<std::pair<Value, Value>> named;

    /// One for each of `parameters`, of which the first `required` must be given. An empty name has no keyword.
    std::vector<std::optional<Value>> bind(const std::string& callee,
                                           const std::vector<std::string_view>& parameters,
                                           std::size_t required = 0) const;
};

Value call_function(const std::string& name, const Arguments& arguments);
Value call_method(const std::string& name, const Value& owner, const Arguments& arguments);
Value apply_filter(const std::string& name, const Value& subject, const Arguments& arguments);
bool passes_test(const std::string& name, const Value& subject, const Arguments& arguments);

}  // namespace rankcast::jinja
