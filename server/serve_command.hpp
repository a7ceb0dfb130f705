#pragma once

#include "validate/commands.hpp"

namespace rankcast {

/// What the user should know before the first request.
using StartUpNotes = std::function<void(const std::vector<Finding>&, const std::vector<std::string>& assumptions)>;

/// `rankcast serve`: returns once it has been told to stop, or its engine has failed. On a rank that it has
/// started, it does not return.
RunReport serve_command(const Settings& settings, const StartUpNotes& show_notes, const ActivityLog& log);

}  // namespace rankcast
