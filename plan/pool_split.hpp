#pragma once

#include <optional>
#include <vector>

#include "plan/plan.hpp"
#include "plan/search_control.hpp"

namespace rankcast {

/// The best split into a prefill pool and a decode pool, simulated whole; none if no two pools fit the cluster and
/// meet the targets. `ranked` has the layouts without pools, from whose shapes the pools are made.
std::optional<PlannedLayout> plan_pools(const PlanRequest& request, const std::vector<PlannedLayout>& ranked,
                                        SearchControl& control);

/// Estimates the rate and the capacity of two pools with the limits that they have. Both are 0 if they do not
/// start.
PlannedLayout screen_pools(const PlanRequest& request, PlannedLayout split);

}  // namespace rankcast
