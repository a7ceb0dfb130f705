#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "deployment/deployment.hpp"
#include "engine/core/batch_log.hpp"
#include "engine/core/operation_log.hpp"
#include "loads/metrics.hpp"
#include "sim/simgrid/batch_mix.hpp"
#include "sim/simgrid/timeline.hpp"

namespace rankcast {

struct SimulationOptions {
    Fidelity fidelity = Fidelity::stage;
    bool merges_steps = true;
    bool plays_contention = true;  ///< if not, each group is priced as if it had its links to itself
    bool records_timeline = false;
    Timeline::Scope timeline_scope;
    bool records_link_use = false;  ///< needs stage fidelity
    bool records_batch_mix = false;
    /// At stage fidelity an operation is logged once it ends, and of merged steps only the first is logged.
    bool logs_operations = false;
    bool logs_batches = false;
    Targets targets;
    bool stops_once_targets_are_lost = false;  ///< then a run that misses them has no figures
    std::set<double> percentiles;
    std::optional<double> window_s;
};

SimulationOptions simulation_options(const Settings& settings);

/// Shares of all the GPUs' time. They sum to 1.
struct TimeBreakdown {
    double compute = 0;
    double memory = 0;
    double collectives = 0;
    double pipeline_idle = 0;
    double host = 0;
    double no_work = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(compute, memory, collectives, pipeline_idle, host, no_work);
    }
};

struct LinkUse {
    Link link;
    double busy_share = 0;  ///< of the run's duration, with the protocol's overhead

    template <class Archive>
    void serialize(Archive& archive) {
        archive(link.node, link.kind, link.index, link.outbound, link.bytes_per_s, busy_share);
    }
};

/// What a run that reached its end measured.
struct Figures {
    Metrics metrics;
    std::int64_t steps = 0;
    std::int64_t preemptions = 0;
    TimeBreakdown time;
    std::string bottleneck;
    std::vector<BatchKind> batch_mix;          ///< of the first replica, if it was asked for
    std::vector<BatchKind> prefill_batch_mix;  ///< likewise in a prefill pool
    std::vector<LinkUse> link_use;             ///< of each link that a route takes, if it was asked for
    /// Of all prompt tokens, where prompts are computed. None if nothing is cached or no request has a prefix.
    std::optional<double> prefix_cache_hit_rate;
    std::optional<double> kv_offload_load_rate;    ///< tokens loaded from host memory, over all prompt tokens
    std::optional<std::int64_t> dummy_passes;      ///< where replicas are coupled
    std::optional<double> mean_acceptance_length;  ///< the tokens from a step that verified drafts
    std::optional<double> mean_kv_transfer_s;      ///< with any wait behind other transfers
    double kv_transfer_bytes = 0;
    /// What a prefill pool completed while it had a queue, if it nearly always had.
    std::optional<double> saturated_prompts_per_s;
    std::vector<Window> windows;  ///< if they were asked for

    template <class Archive>
    void serialize(Archive& archive) {
        archive(metrics, steps, preemptions, time, bottleneck, batch_mix, prefill_batch_mix, link_use,
                prefix_cache_hit_rate, kv_offload_load_rate, dummy_passes, mean_acceptance_length,
                mean_kv_transfer_s, kv_transfer_bytes, saturated_prompts_per_s, windows);
    }
};

struct Simulation {
    Verdict verdict = Verdict::ok;
    std::vector<Finding> findings;
    std::optional<Figures> figures;
    Timeline timeline;
    std::vector<int> culprit_ranks;
    std::vector<std::vector<LoggedOp>> operations;  ///< by global rank
    std::vector<BatchLog> batches;                  ///< by replica

    template <class Archive>
    void serialize(Archive& archive) {
        archive(verdict, findings, figures, timeline, culprit_ranks, operations, batches);
    }
};

/// Runs `load` on `deployment` in SimGrid. Each call forks, because SimGrid allows one engine in a process.
Simulation simulate(const Deployment& deployment, const Load& load, const SimulationOptions& options);

/// The same with other programs than the deployment's own, one for each rank of a replica. A prefill pool keeps its
/// own.
Simulation simulate(const Deployment& deployment, const std::vector<Program>& programs, const Load& load,
                    const SimulationOptions& options);

class RequestSender;

/// Runs whatever `sender` sends until it closes, and keeps no figures. It takes this process's one SimGrid engine.
Simulation simulate_endlessly(const Deployment& deployment, RequestSender& sender);

}  // namespace rankcast
