#pragma once

#include <list>
#include <map>

#include "plan/plan.hpp"
#include "sim/screen/quick_run.hpp"

namespace rankcast {

/// The step tables of one shape, by kind of replica. They outlast a layout, since more replicas need no new ones.
using StepTables = std::map<std::string, std::list<StepTable>>;

/// Estimates what one layout can serve, under any batch limits, from quick runs of one of its DP groups. Rates are
/// those of the whole layout.
class LayoutScreen {
public:
    /// `usual` has the engine's default limits, and starts.
    LayoutScreen(const PlanRequest& request, const Deployment& usual, StepTables& tables,
                 Evidence evidence = Evidence::screened);

    struct Tuned {
        ScoredLimits chosen;                  ///< the defaults, unless others gain enough
        std::vector<BatchLimits> runners_up;  ///< that only the simulator can rule out
    };

    /// A search that starts near its answer is shorter.
    void expect_rate(double rate_per_s) { expected_per_s_ = rate_per_s; }
    /// Spares it the flood that would measure the capacity, and any search above the rate that it expects.
    void assume_capacity(double capacity_per_s) { assumed_capacity_per_s_ = capacity_per_s; }
    Tuned tune_for_rate();
    /// The limits that serve a closed loop fastest within the targets, or else come nearest to them.
    BatchLimits tune_for_closed_loop();

    /// The highest rate within the targets, or 0 if that is below `to_beat_per_s`.
    double max_rate_per_s(const BatchLimits& limits, double to_beat_per_s = 0);
    double capacity_per_s(const BatchLimits& limits);
    /// Of the steady load at that rate.
    Figures figures_at(const BatchLimits& limits, double rate_per_s);
    Figures figures_of(const BatchLimits& limits, const Load& load);
    Figures figures_of_steady_load(const BatchLimits& limits);

    /// Under routing by load, faster groups take more than the slowest, whose rates are all those above.
    double unevenness_gain() const { return unevenness_gain_; }

private:
    struct Placed {
        Deployment deployment;
        StepTable* steps = nullptr;  ///< null if the limits cannot be used
        std::optional<double> capacity_per_s;
    };

    void choose_slowest_group();
    bool is_nearly_better(const BatchLimits& limits, double rate_per_s);
    LimitsHint hint();
    const SchedulerConfig& usual_scheduler() const { return usual_.replicas[first_replica_].scheduler; }
    StepTable& table_for(const Deployment& deployment, int replica, const std::string& kind);
    Placed& placed(const BatchLimits& limits);
    QuickGroup group(const BatchLimits& limits);
    double measure_capacity_per_s(const QuickGroup& quick) const;
    double most_running_at(double rate_per_s) const;
    LoadShare steady_at(double rate_per_s) const;

    const PlanRequest& request_;
    const Deployment& usual_;
    StepTables& tables_;
    bool is_rough_;
    DeploymentCost usual_costs_;
    Verdict usual_bound_;
    int first_replica_ = 0;
    std::string kind_;
    double unevenness_gain_ = 1;
    double expected_per_s_ = 0;
    std::optional<double> assumed_capacity_per_s_;
    LoadShare steady_;
    LoadShare lone_;
    std::map<BatchLimits, Placed> placed_;
};

/// Of the tokens that a replica in the load's role holds for one request.
int longest_held_tokens(const Load& load);

/// The largest ratio of a latency to its target.
double overshoot(const Metrics& metrics, const Targets& targets);

}  // namespace rankcast
