#pragma once

#include <string>
#include <vector>

#include "loads/load.hpp"
#include "sim/deployment/setup.hpp"

/// What the text of `simulate` and of `plan` have in common.
namespace rankcast {

std::string describe_layout(const Layout& layout);

/// Lines for the model, the cluster and the engine.
std::string describe_setup(const Setup& setup);

std::string describe_requests(const Load& load);
std::string describe_pace(const Load& load);

/// Each starts with a blank line, and is empty if there is nothing to say.
std::string list_findings(const std::vector<Finding>& findings);
std::string list_assumptions(const std::vector<std::string>& assumptions);

}  // namespace rankcast
