#pragma once

#include <map>
#include <string>

#include "engine/chat/syntax.hpp"
#include "engine/chat/value.hpp"

namespace rankcast::jinja {

using Variables = std::map<std::string, Value>;

/// Changes nothing in `root`, so threads can share it.
std::string run_template(const Node& root, Variables variables);

}  // namespace rankcast::jinja
