#pragma once

#include "sim/screen/load_share.hpp"
#include "sim/screen/step_table.hpp"
#include "sim/simgrid/simulate.hpp"

namespace rankcast {

/// One DP group, for estimates that are many times quicker than a simulation. It plays the load through an outline
/// of the scheduler, at the cost model's prices. No worker runs, so it finds no hang, and no link is shared.
struct QuickGroup {
    const Deployment& deployment;
    int first_replica;
    StepTable& steps;

    /// Stops as soon as it must miss them.
    bool meets(const Targets& targets, const LoadShare& share) const;
    Figures figures(const LoadShare& share, const Targets& targets, const std::set<double>& percentiles) const;
    /// The requests a second that it keeps up while the load lasts, after the first third of them.
    double throughput_per_s(const LoadShare& share) const;
};

}  // namespace rankcast
