#pragma once

#include "check/programs/check_program.hpp"
#include "deployment/settings/settings.hpp"

namespace rankcast {

/// What `check --run-engine` starts: the launch line's own flags and variables, and its model's config.
ProgramSpec read_engine_spec(const Settings& settings, std::vector<std::string>& assumptions);

}  // namespace rankcast
