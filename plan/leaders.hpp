#pragma once

#include <vector>

#include "plan/plan.hpp"
#include "plan/search_control.hpp"

namespace rankcast {

/// Simulates whole each screened layout that could be the best, until the top of the ranking stays, and leaves the
/// list ranked. For a given load it adds layouts within `gpus` where the screen chose too many replicas or too few.
void simulate_leaders(std::vector<PlannedLayout>& layouts, const PlanRequest& request, int gpus,
                      SearchControl& control);

}  // namespace rankcast
