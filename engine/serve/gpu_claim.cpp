#include "engine/serve/gpu_claim.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <optional>

#include "base/limits.hpp"
#include "base/packing.hpp"
#include "base/text.hpp"
#include "engine/serve/kv_mover.hpp"

namespace rankcast {
namespace {

constexpr const char* sharing_fix =
    "use fewer ranks (--tp, --pp, --dp), or add --comm mpi, which lets ranks share a GPU";

/// What a rank tells the others of its GPU.
struct RankGpu {
    std::string uuid;
    std::string nccl_host;  ///< NCCL_HOSTID: NCCL takes ranks that differ in it to be on different hosts
    std::optional<Finding> fault;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(uuid, nccl_host, fault);
    }
};

template <class Value>
std::vector<Value> gather(const MpiWorld& world, const Value& own) {
    std::vector<Value> all;
    for (std::string& bytes : world.all_gather(packed(own))) all.push_back(unpacked<Value>(std::move(bytes)));
    return all;
}

GpuFault fault_on(std::vector<int> ranks, const std::string& id, const std::string& message,
                  const std::string& fix) {
    GpuFault fault(id, message, fix);
    fault.finding.ranks = std::move(ranks);
    return fault;
}

void refuse_sharing(const std::vector<RankGpu>& rank_gpus) {
    for (auto later = rank_gpus.begin(); later != rank_gpus.end(); ++later) {
        const auto earlier = std::find_if(rank_gpus.begin(), later, [&](const RankGpu& other) {
            return other.uuid == later->uuid && other.nccl_host == later->nccl_host;
        });
        if (earlier == later) continue;
        const std::vector ranks{static_cast<int>(earlier - rank_gpus.begin()),
                                static_cast<int>(later - rank_gpus.begin())};
        throw fault_on(
            ranks, "too-few-gpus",
            fmt::format("Ranks {} and {} would share a GPU, which NCCL does not allow.", ranks[0], ranks[1]),
            sharing_fix);
    }
}

/// The coupled replicas' rows and their router's logits, and a slot for each choice in the experts' products.
std::int64_t mixture_values(const Model& model, const PoolJob& pool, const Shard& shard) {
    if (model.experts == 0) return 0;
    const std::int64_t rows = std::int64_t{pool.limits.tokens} * pool.layout().dp_group_replicas();
    const std::int64_t slots = rows * std::min(model.experts_per_token, shard.experts) +
                               std::int64_t{shard.experts} * largest_expert_tile_rows;
    // An all-to-all has at most as many rows on their way out.
    return (pool.exchanges_all_to_all ? 2 : 1) * rows * (model.hidden + model.experts) +
           slots * (model.hidden + 3 * shard.expert_width);
}

/// The buffers of the forward pass and of KV on its way, the products' gates, FP8's inputs and sums,
/// and the table of rotations, none of which exist yet.
std::int64_t activation_bytes(const Model& model, const PoolJob& pool) {
    const Shard shard(model, pool.layout().split());
    const DeviceLimits& limits = pool.limits;
    const std::int64_t row_values = 5 * model.hidden + 2 * shard.qkv.outputs + 6 * shard.mlp_width;
    const std::int64_t logits = std::int64_t{limits.sequences} * shard.vocabulary * (1 + pool.layout().tp);
    const std::int64_t moved_values = pool.role == PoolRole::whole ? 0 : packed_kv_values(model, pool);
    return plain_value_bytes *
               (limits.tokens * row_values + logits + mixture_values(model, pool, shard) + moved_values) +
           std::int64_t{limits.context_tokens} * model.head_size * static_cast<int>(sizeof(float));
}

/// `room_blocks` is by global rank.
void fit_pool_to_room(std::span<const std::int64_t> room_blocks, int longest_request_tokens, PoolJob& pool) {
    if (!pool.fits_kv_to_gpus) return;
    SchedulerConfig& scheduler = pool.scheduler;
    const auto fewest =
        std::ranges::min_element(room_blocks.subspan(pool.assignment.first_rank, pool.layout().gpus()));
    const int needed = scheduler.peak_blocks(std::min(longest_request_tokens, pool.limits.context_tokens) - 1) +
                       scheduler.unused_blocks;
    if (*fewest >= std::max(needed, 1)) {
        scheduler.kv_blocks =
            static_cast<int>(std::min<std::int64_t>({*fewest, scheduler.kv_blocks, limits::kv_blocks}));
        return;
    }
    const auto rank = static_cast<int>(&*fewest - room_blocks.data());
    throw fault_on(
        {rank}, "out-of-memory",
        fmt::format(
            "Beside its weights and activations, rank {}'s GPU has room for {} of KV cache, and the longest "
            "request needs {}.",
            rank, counted(std::max<std::int64_t>(*fewest, 0), "block"), needed),
        "stop other programs on it, raise --gpu-memory-utilization, use more ranks (--tp, --pp), or shorten the "
        "requests");
}

}  // namespace

std::vector<Finding> gpu_faults(int ranks, Comm comm) {
    try {
        const auto gpus = std::ssize(cuda_module().visible_gpus());
        if (ranks <= gpus || comm == Comm::mpi) return {};
        return {
            {"too-few-gpus", Severity::error,
             fmt::format("The layout has {} and this host shows {}, but NCCL does not allow two ranks on one GPU.",
                         counted(ranks, "rank"), counted(gpus, "GPU")),
             sharing_fix}};
    } catch (const GpuFault& fault) {
        return {fault.finding};
    }
}

GpuClaim claim_gpu(const MpiWorld& world, Comm comm) {
    GpuClaim claim;
    RankGpu own;
    if (const char* host = std::getenv("NCCL_HOSTID")) own.nccl_host = host;
    try {
        const std::vector<GpuIdentity> gpus = cuda_module().visible_gpus();
        // Slurm may show each task only its own GPU, so a host's ranks can outnumber those that one sees.
        const auto index = static_cast<int>(world.rank_on_host() % gpus.size());
        own.uuid = gpus[index].uuid;
        claim.gpu = cuda_module().open(
            index, [&world](const std::function<bool()>& is_done) { world.wait_until(is_done); });
    } catch (const GpuFault& fault) {
        own.fault = fault.finding;
    }
    const std::vector<RankGpu> rank_gpus = gather(world, own);
    for (int rank = 0; rank < world.size(); ++rank) {
        if (const std::optional<Finding>& fault = rank_gpus[rank].fault) {
            const std::string& host = world.processes()[rank].host;
            throw fault_on({rank}, fault->id,
                           fmt::format("Rank {} on {}: {}", rank, printable(host), fault->message), fault->fix);
        }
    }
    if (comm == Comm::nccl) refuse_sharing(rank_gpus);
    claim.sharers = static_cast<int>(std::count_if(rank_gpus.begin(), rank_gpus.end(),
                                                   [&](const RankGpu& other) { return other.uuid == own.uuid; }));
    return claim;
}

void fit_kv_to_gpus(const Stage& stage, const GpuClaim& claim, const MpiWorld& world, Job& job) {
    if (std::ranges::none_of(job.pools(), &PoolJob::fits_kv_to_gpus)) return;
    // Ranks that share a GPU must all have loaded before any of them measures what is left.
    world.all_gather("");
    const PoolJob& own = job.pool_of(world.rank());
    const auto [free_bytes, total_bytes] = claim.gpu->memory();
    // NCCL's buffers and the graphs come later, out of the share that is kept back.
    const auto kept_back_bytes =
        static_cast<std::int64_t>((1 - own.memory_utilization) * static_cast<double>(total_bytes));
    const std::int64_t room_bytes =
        (free_bytes - kept_back_bytes) / claim.sharers - activation_bytes(job.model, own);
    const std::vector<std::int64_t> room_blocks =
        gather(world, room_bytes / job.kv_block_bytes(own, stage.layers) - own.padding_blocks());
    fit_pool_to_room(room_blocks, job.load.longest_request_tokens(), job);
    if (job.prefill) fit_pool_to_room(room_blocks, job.load.longest_request_tokens(), *job.prefill);
}

}  // namespace rankcast
