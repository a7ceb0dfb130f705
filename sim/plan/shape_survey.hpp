#pragma once

#include <vector>

#include "sim/plan/plan.hpp"

namespace rankcast {

/// Judges one TP x PP shape at every replica count within `gpus`, with each group priced as if it had its links to
/// itself.
std::vector<PlannedLayout> survey_shape(const PlanRequest& request, int tp, int pp, int gpus);

/// Judges a surveyed layout again, as `simulate` would run it: all replicas together, with contention.
PlannedLayout simulate_whole(const PlanRequest& request, PlannedLayout planned);

}  // namespace rankcast
