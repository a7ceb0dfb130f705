#pragma once

#include <vector>

#include "deployment/launch/write/launch_line.hpp"
#include "plan/plan.hpp"

namespace rankcast {

/// Servers that are started alike: all of a layout's, or those of one pool.
struct PlannedServer {
    PoolRole role = PoolRole::whole;
    std::shared_ptr<const Setup> setup;  ///< with the batch limits that were found
    Layout layout;                       ///< with the spares
    LaunchLine launch;
};

/// One, or the prefill pool's and then the decode pool's.
std::vector<PlannedServer> planned_servers(const PlannedLayout& planned, const PlanRequest& request);

}  // namespace rankcast
