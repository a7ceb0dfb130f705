#include "deployment/kv_offload.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/limits.hpp"
#include "deployment/launch/line_values.hpp"
#include "engine/core/kv_accounts.hpp"

namespace rankcast {
namespace {

/// Of the GPU whose blocks are largest.
double largest_block_bytes(const Replica& replica) {
    return static_cast<double>(std::ranges::max(replica.memory, {}, &StageMemory::kv_block).kv_block);
}

double asked_blocks(const Setup& setup, const Layout& layout, const Replica& replica) {
    constexpr double sglang_default_ratio = 2;
    const double block_bytes = largest_block_bytes(replica);
    if (block_bytes == 0) return 0;
    if (const std::optional<double> gib = setup.settings.find(setting::kv_offload_gb))
        return *gib * gibibyte / block_bytes;
    if (line_is_on(setup, "enable-hierarchical-cache")) {
        // That mode only stages blocks on their way to a storage back end.
        if (line_value(setup, "hicache-host-memory-mode") == "buffer_only") return 0;
        const double gigabytes = line_number(setup, "hicache-size").value_or(0);
        return gigabytes > 0 ? gigabytes * bytes_per_gigabyte / block_bytes
                             : line_number(setup, "hicache-ratio").value_or(sglang_default_ratio) *
                                   replica.scheduler.kv_blocks;
    }
    // LMCache's own server sets its size, and a pool's one connector is that to the other pool.
    if (line_value(setup, "kv-offloading-backend") == "lmcache" || setup.role != PoolRole::whole) return 0;
    return line_number(setup, "kv-offloading-size").value_or(0) * gibibyte / layout.replica_ranks() / block_bytes;
}

/// All ranks load their parts of a block at once, so those behind one uplink share it.
double load_block_s(const Cluster& cluster, const Layout& layout, const Replica& replica) {
    std::map<Link, double> bytes_by_link;
    for (int rank = 0; rank < layout.replica_ranks(); ++rank) {
        const StageMemory& stage = replica.memory[rank / layout.tp];
        for (const Link& link : cluster.links_from_host(replica.gpus[rank]))
            bytes_by_link[link] += static_cast<double>(stage.kv_block);
    }
    double longest_s = 0;
    for (const auto& [link, bytes] : bytes_by_link) longest_s = std::max(longest_s, bytes / link.bytes_per_s);
    return longest_s;
}

}  // namespace

void add_host_tier(const Setup& setup, const Layout& layout, Replica& replica) {
    SchedulerConfig& scheduler = replica.scheduler;
    if (!scheduler.caches_prefixes || setup.role == PoolRole::decode || !KvAccounts::only_grows(scheduler)) return;
    scheduler.host_blocks =
        static_cast<int>(std::min<double>(asked_blocks(setup, layout, replica), limits::kv_blocks));
    if (scheduler.host_blocks == 0) return;
    scheduler.offloads_answers = setup.engine.name != "vllm";
    replica.host_load_block_s = load_block_s(setup.cluster.as_wired(), layout, replica);
}

std::vector<Finding> kv_offload_warnings(const Deployment& deployment) {
    const Setup& setup = *deployment.setup;
    const Replica& replica = deployment.tightest_replica();
    const SchedulerConfig& scheduler = replica.scheduler;
    if (setup.role == PoolRole::decode || asked_blocks(setup, deployment.layout, replica) < 1) return {};
    if (!scheduler.caches_prefixes) {
        return {{"kv-offload-not-modelled", Severity::warning,
                 "rankcast counts KV offload only as a tier of the prefix cache, which is off",
                 "add --enable-prefix-caching"}};
    }
    if (scheduler.host_blocks == 0) {
        return {{"kv-offload-not-modelled", Severity::warning,
                 "KV offload is not modelled for sliding-window, Mamba or linear-attention layers, so only the "
                 "GPU's cache is counted",
                 "expect more cache hits than predicted if the shared prefixes outgrow the KV cache"}};
    }
    if (scheduler.host_blocks > scheduler.kv_blocks) return {};
    return {
        {"kv-offload-too-small", Severity::warning,
         "The host's KV cache is no larger than the GPU's. It keeps a copy of the same blocks, so it adds few hits",
         fmt::format("give each GPU more than {:.1f} GiB of it",
                     scheduler.kv_blocks * largest_block_bytes(replica) / gibibyte)}};
}

}  // namespace rankcast
