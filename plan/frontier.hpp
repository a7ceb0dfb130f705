#pragma once

#include "plan/cluster_plans.hpp"

namespace rankcast {

/// One layout, with a number of clients that each send a request as soon as the last has ended.
struct FrontierPoint {
    Layout layout;
    int max_concurrency = 0;
    Metrics metrics;
    Verdict verdict = Verdict::ok;
    bool is_simulated = false;  ///< and not only screened
    bool is_on_frontier = false;

    double tokens_per_gpu_s() const { return metrics.output_throughput() / static_cast<double>(layout.gpus()); }
    double tokens_per_user_s() const { return ms_per_second / metrics.latencies.at(Latency::tpot).mean_ms; }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(layout, max_concurrency, metrics, verdict, is_simulated);
    }
};

struct ClusterFrontier {
    std::string topology;
    std::shared_ptr<const Setup> setup;
    std::optional<double> gpu_hour_cost;
    std::vector<FrontierPoint> points;  ///< the fastest for a user first

    std::optional<double> cost_per_million_tokens(const FrontierPoint& point) const;
};

struct SweepResult {
    Verdict verdict = Verdict::fails;
    Load load;  ///< for its lengths
    std::vector<ClusterFrontier> clusters;
    std::vector<Finding> findings;
    std::vector<std::string> assumptions;
};

/// `rankcast sweep`: on each cluster, the points that no other beats both for a GPU and for a user.
SweepResult sweep_command(const Settings& settings, const PlanWatcher& watcher);

}  // namespace rankcast
