#pragma once

#include "plan/plan.hpp"
#include "plan/rate_search.hpp"

namespace rankcast {

/// Judges a screened layout again, in SimGrid and as `simulate` would run it: all replicas together, with
/// contention. It also settles between batch limits that the screen could not tell apart.
PlannedLayout simulate_whole(const PlanRequest& request, const PlannedLayout& screened,
                             double precision = rate_precision);

}  // namespace rankcast
