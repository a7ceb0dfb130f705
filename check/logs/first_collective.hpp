#pragma once

#include <optional>

#include "check/logs/hang_log.hpp"
#include "check/logs/progress.hpp"

namespace rankcast {

/// If every rank is in its first collective, nobody skipped a call, and what is left to doubt is the path between
/// the GPUs. `is_in_set_up` is whether the engine's own lines end where it makes that call.
std::optional<Finding> first_collective_finding(const HangLog& log, const JobProgress& progress, bool is_in_set_up);

}  // namespace rankcast
