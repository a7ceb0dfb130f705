#pragma once

#include "plan/plan_command.hpp"

namespace rankcast {

/// A question about one cluster, read from its settings. Its result has no layouts yet.
struct ClusterPlan {
    Settings settings;
    PlanResult result;
    Load whole_load;
    std::optional<int> window;  ///< of `whole_load`, if the request has only that
};

/// With --window-seconds, it is for `window`, or else for the busiest.
ClusterPlan prepare_plan(const Settings& settings, std::optional<int> window = {});

/// That of --topology and those of --compare. All are read before any is searched, so that a mistake in the last
/// costs no time.
std::vector<ClusterPlan> prepare_plans(const Settings& settings);

}  // namespace rankcast
