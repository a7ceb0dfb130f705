#pragma once

#include <optional>
#include <string>

#include "deployment/setup.hpp"

namespace rankcast {

/// The value of a flag in the user's launch line, by the flag's first spelling in its engine's table. A switch has
/// `true` or `false`. There is none if only running the line would give it, or if the line starts another engine.
std::optional<std::string> line_value(const Setup& setup, const std::string& flag);
std::optional<int> line_count(const Setup& setup, const std::string& flag);
/// These refuse a value of another kind.
std::optional<double> line_number(const Setup& setup, const std::string& flag, double most = 1e9);
bool line_is_on(const Setup& setup, const std::string& flag);

/// The names that the server gives its model: one at least, and first the one that its answers have.
std::vector<std::string> served_model_names(const Setup& setup);

/// Whether the line has the flag, whatever its value.
bool line_has(const Setup& setup, const std::string& flag);

}  // namespace rankcast
