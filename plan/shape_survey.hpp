#pragma once

#include <vector>

#include "plan/plan.hpp"

namespace rankcast {

/// Sorts shapes into lists whose members save each other work, with the likeliest to win first.
std::vector<std::vector<Layout>> shape_families(const PlanRequest& request, std::vector<Layout> shapes);

/// Checks and screens such a list, each layout with the batch limits that suit it best. On a few GPUs it does so
/// for every number of DP groups. On more it takes only those that could be the answer.
std::vector<PlannedLayout> survey_shapes(const PlanRequest& request, const std::vector<Layout>& family, int gpus);

/// The same for one layout, and never roughly.
PlannedLayout survey_layout(const PlanRequest& request, const Layout& layout);

/// The most DP groups of that shape within `gpus`, beside the spares. None if the user has fixed their number.
std::optional<int> most_dp_groups(const PlanRequest& request, const Layout& shape, int gpus);

}  // namespace rankcast
