#pragma once

#include <optional>
#include <string>
#include <vector>

#include "plan/alternatives.hpp"
#include "plan/bill.hpp"

namespace rankcast {

/// The best layout on one of the clusters that a plan compares.
struct ComparedCluster {
    std::string topology;
    double gpu_hour_cost = 0;
    Verdict verdict = Verdict::fails;
    std::optional<PlannedLayout> best;  ///< if it meets the targets
    bool is_too_close_to_call = false;  ///< within the error band, it could be cheaper than the first
    Bill bill;                          ///< of `best`
};

struct PlanResult {
    PlanRequest request;
    std::vector<PlannedLayout> layouts;  ///< as in `Ranking`; none if the load itself cannot be served
    std::vector<Finding> findings;       ///< that hold for every layout
    std::vector<std::string> assumptions;
    std::optional<double> gpu_hour_cost;
    bool has_tried_pools = false;
    bool is_cut_short = false;
    std::vector<ComparedCluster> compared;  ///< cheapest first, and the rest of the result is of that one
    std::vector<Alternative> alternatives;

    Verdict verdict() const;
    /// The best split into prefill and decode, and the best layout without one. Either may be null.
    const PlannedLayout* pools() const;
    const PlannedLayout* combined() const;
    /// The first layout meets the targets by rankcast's figures, though a warning may leave the verdict unknown.
    bool has_winner() const { return !layouts.empty() && layouts.front().verdict == Verdict::ok; }
};

/// `rankcast plan`: ranks the layouts on each cluster, and chooses the cheapest cluster.
PlanResult plan_command(const Settings& settings, const PlanWatcher& watcher);

}  // namespace rankcast
