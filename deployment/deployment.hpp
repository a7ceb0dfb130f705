#pragma once

#include <cmath>
#include <memory>
#include <vector>

#include "deployment/memory.hpp"
#include "deployment/setup.hpp"
#include "engine/core/program.hpp"
#include "loads/load.hpp"

namespace rankcast {

struct Replica {
    std::vector<GpuId> gpus;  ///< by rank
    SchedulerConfig scheduler;
    std::vector<StageMemory> memory;
    std::int64_t logged_kv_tokens = 0;
    double host_load_block_s = 0;  ///< if its scheduler has a host tier

    /// As the engine's start-up log counts them.
    std::int64_t kv_cache_tokens() const { return logged_kv_tokens; }
};

/// A setup under one layout, with every default settled. The simulator, the checker and the real engine all take
/// their ranks and their scheduler from this.
struct Deployment {
    std::shared_ptr<const Setup> setup;
    Layout layout;
    Assignment assignment;
    std::vector<Replica> replicas;  ///< empty if the layout fails before memory can be counted
    std::vector<Finding> findings;
    /// If prompts are computed by other replicas. These then only decode, and `findings` covers both pools.
    std::shared_ptr<const Deployment> prefill;

    std::int64_t gpus() const { return layout.gpus() + (prefill ? prefill->layout.gpus() : 0); }
    std::optional<Layout> prefill_layout() const { return prefill ? std::optional(prefill->layout) : std::nullopt; }
    /// This alone, or the prefill pool and then this.
    std::vector<const Deployment*> pools() const;
    bool starts() const { return !has_error(findings); }
    const Replica& tightest_replica() const;
    /// In memory, up to the model's limit or the one given, whichever is higher; 0 if none does.
    int longest_context_that_fits() const;
    /// Of the weights in the layers, which are kept in host memory.
    double offloaded_share() const;
    std::vector<GpuId> stage_gpus(int replica, int stage) const;
    std::vector<Program> compile() const;

    /// The replica and those that it is coupled with, on their own GPUs and with no others.
    Deployment dp_group_alone(int replica) const;
};

/// In place of the longest request, where no load is given. A real one has at least two tokens.
inline constexpr int no_load = 1;

/// Places the layout and budgets its memory. It must be able to hold a request of `longest_request_tokens`.
/// Under `--max-model-len auto` the result has a copy of the setup, which knows the context that fits.
Deployment deploy(std::shared_ptr<const Setup> setup, const Layout& layout, int longest_request_tokens);

/// Replicas that are set up alike: all of them, or those that do one of the two jobs.
struct Pool {
    Setup setup;
    Layout layout;
    std::string gpu;  ///< the name of the GPUs that it takes; empty for any
};

/// Likewise for a pool that computes prompts and one that decodes. Each takes the first GPUs that suit it, and the
/// one with the larger replicas chooses first, so that those stay within nodes. `load` may be null.
Deployment deploy_pools(const Pool& prefill, const Pool& decode, const Load* load);

/// One deployment of two pools that have been placed.
Deployment joined_pools(Deployment prefill, Deployment decode);

/// Says in each message which pool it is about.
std::vector<Finding> of_pool(PoolRole pool_role, std::vector<Finding> findings);

/// The requests that the engine would accept. Appends to `findings` what holds for every layout: requests that it
/// refuses, and features that the prediction leaves out.
Load accepted_load(const Setup& setup, const Load& load, std::vector<Finding>& findings,
                   PoolRole pool = PoolRole::whole);

}  // namespace rankcast
