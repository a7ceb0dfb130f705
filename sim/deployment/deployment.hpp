#pragma once

#include <memory>
#include <vector>

#include "engine/core/program.hpp"
#include "loads/load.hpp"
#include "sim/deployment/memory.hpp"
#include "sim/deployment/scheduler_defaults.hpp"
#include "sim/deployment/setup.hpp"

namespace rankcast {

struct Replica {
    std::vector<GpuId> gpus;  ///< by rank
    SchedulerConfig scheduler;
    std::vector<StageMemory> memory;

    std::int64_t kv_cache_tokens() const { return std::int64_t{scheduler.kv_blocks} * block_tokens; }
};

/// A setup under one layout, with every default settled.
struct Deployment {
    std::shared_ptr<const Setup> setup;
    Layout layout;
    Assignment assignment;
    std::vector<Replica> replicas;  ///< empty if the layout fails before memory can be counted
    std::vector<Finding> findings;

    bool starts() const { return !has_error(findings); }
    const Replica& tightest_replica() const;
    /// In memory, up to the model's limit or the one given, whichever is higher; 0 if none does.
    int longest_context_that_fits() const;
    std::vector<GpuId> stage_gpus(int replica, int stage) const;
    std::vector<Program> compile() const;

    /// One replica on its own GPUs, with no others.
    Deployment replica_alone(int replica) const;
};

/// In place of the longest request, where no load is given. A real one has at least two tokens.
inline constexpr int no_load = 1;

/// Places the layout and budgets its memory. It must be able to hold a request of `longest_request_tokens`.
Deployment deploy(std::shared_ptr<const Setup> setup, const Layout& layout, int longest_request_tokens);

/// The requests that the engine would accept. Appends to `findings` what holds for every layout: requests that it
/// refuses, and features that the prediction leaves out.
Load accepted_load(const Setup& setup, const Load& load, std::vector<Finding>& findings);

}  // namespace rankcast
