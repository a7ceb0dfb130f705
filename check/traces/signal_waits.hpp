#pragma once

#include <vector>

#include "check/traces/trace_run.hpp"

namespace rankcast {

/// Adds the threads that wait for a signal to `waits`, which has the calls.
void add_signal_waits(const TraceRun& run, const OperationTrace& trace, std::vector<Wait>& waits);

/// The calls, and whatever holds up the ranks that they wait for. All the waits, if none is a call.
std::vector<Wait> waits_behind_calls(const std::vector<Wait>& waits);

/// As `find_wait_culprits`, where some of the waits are not calls. A process that waits for work is then seldom at
/// fault, unless others are in a call that it has left out.
std::vector<int> find_culprits_among_signals(const std::vector<Wait>& waits, int first_helper);

}  // namespace rankcast
