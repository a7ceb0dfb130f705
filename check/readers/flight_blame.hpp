#pragma once

#include "check/readers/flight_dump.hpp"
#include "check/traces/check_trace.hpp"

namespace rankcast {

/// Has the explorer judge a job's dumps, and takes back what they do not prove. A rank that left no dump, or
/// whose pending call cannot be followed, may itself be waiting for another.
Exploration check_flight_dumps(Recording recording, const NcclSettings& settings, const SearchOptions& options);

}  // namespace rankcast
