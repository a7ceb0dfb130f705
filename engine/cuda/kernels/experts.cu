#include "engine/cuda/kernels/experts.hpp"
#include "engine/cuda/kernels/values.cuh"

namespace rankcast::cuda {
namespace {

constexpr int choosing_warps = 4;
constexpr int row_threads = 256;

__device__ __forceinline__ void describe_tile(const TileTables& product, int tile, int tile_rows, int expert) {
    const std::int64_t first_slot = std::int64_t{tile} * tile_rows;
    product.weights[tile] = product.first_weight + std::int64_t{expert} * product.outputs * product.inputs;
    product.ins[tile] = product.first_in + first_slot * product.inputs;
    product.outs[tile] = product.first_out + first_slot * product.outputs;
}

__device__ __forceinline__ void describe_tile(const MixExperts& job, int tile, int expert) {
    describe_tile(job.up, tile, job.tiling.tile_rows, expert);
    describe_tile(job.down, tile, job.tiling.tile_rows, expert);
}

/// Larger for a larger logit, and then for an earlier expert. NaNs have an order too, since padding may hold them.
__device__ __forceinline__ std::uint32_t preference_for(const Bf16* logits, int expert) {
    const std::uint32_t bits = __float_as_uint(load<1>(logits + expert)[0] + 0.0F);
    return ((bits >> 31 != 0 ? ~bits : bits | 1U << 31) & 0xFFFF0000) | (most_experts - 1 - expert);
}

__device__ __forceinline__ int expert_of(std::uint32_t preference) {
    return most_experts - 1 - static_cast<int>(preference & 0xFFFF);
}

/// A warp a row. Each round finds the best expert below the last round's, and one lane keeps it.
__global__ void choose_experts(const MixExperts job) {
    follow_previous_kernel();
    const Mixture& mixture = job.mixture;
    const int row = static_cast<int>(blockIdx.x) * choosing_warps + warp_index();
    if (row >= job.rows) return;
    const Bf16* logits = job.router_logits + std::int64_t{row} * mixture.experts;
    int first_choice = 0;
    int own_choice = 0;
    std::uint32_t last_best = 0;
    for (int round = 0; round < mixture.experts_per_token; ++round) {
        std::uint32_t best = 0;
#pragma unroll 4
        for (int expert = lane_index(); expert < mixture.experts; expert += warp_lanes) {
            const std::uint32_t preference = preference_for(logits, expert);
            if (round == 0 || preference < last_best) best = max(best, preference);
        }
        last_best = __reduce_max_sync(whole_warp, best);
        if (round == 0) first_choice = expert_of(last_best);
        if (round == lane_index()) own_choice = expert_of(last_best);
    }

    const auto odds_of = [&](int expert) {
        return fast_exp2(log2_e * (load<1>(logits + expert)[0] - load<1>(logits + first_choice)[0]));
    };
    const bool has_choice = lane_index() < mixture.experts_per_token;
    float total_odds = has_choice && mixture.normalizes_shares ? odds_of(own_choice) : 0;
    for (int expert = lane_index(); expert < mixture.experts && !mixture.normalizes_shares; expert += warp_lanes)
        total_odds += odds_of(expert);
    total_odds = reduce_lanes<warp_lanes>(total_odds, Add{});
    if (!has_choice) return;

    const int index = row * mixture.experts_per_token + lane_index();
    ExpertChoice choice{own_choice - mixture.first_own_expert, index, __fdividef(odds_of(own_choice), total_odds)};
    if (choice.own_expert >= mixture.own_experts) choice.own_expert = -1;
    if (job.tiling.is_by_choice()) {
        describe_tile(job, index, max(choice.own_expert, 0));
        job.up.ins[index] = job.in + std::int64_t{row} * mixture.hidden;
    } else if (choice.own_expert >= 0) {
        // Rows come in any order, but a row's product does not depend on its place in a tile.
        choice.slot = atomicAdd(job.row_counts + choice.own_expert, 1);
    }
    job.choices[index] = choice;
}

/// A warp an expert. The last one also takes the tiles that are left over, for the last expert that has rows, so
/// that they find their weights in the cache.
__global__ void lay_out_tiles(const MixExperts job) {
    follow_previous_kernel();
    const auto expert = static_cast<int>(blockIdx.x);
    const auto tiles_of = [&](int one) { return parts_of(job.row_counts[one], job.tiling.tile_rows); };
    int first_tile = 0;
    int last_chosen = tiles_of(expert) > 0 ? expert : 0;
    for (int earlier = lane_index(); earlier < expert; earlier += warp_lanes) {
        first_tile += tiles_of(earlier);
        if (tiles_of(earlier) > 0) last_chosen = max(last_chosen, earlier);
    }
    first_tile = reduce_lanes<warp_lanes>(first_tile, Add{});
    last_chosen = reduce_lanes<warp_lanes>(last_chosen, Larger{});
    if (lane_index() == 0) job.first_tiles[expert] = first_tile;
    const int end = expert + 1 < job.mixture.own_experts ? first_tile + tiles_of(expert) : job.tiling.tiles;
    for (int tile = first_tile + lane_index(); tile < end; tile += warp_lanes)
        describe_tile(job, tile, last_chosen);
}

/// Where a choice's row lies, on its way in and then out.
__device__ __forceinline__ Bf16* slot_of(const MixExperts& job, const ExpertChoice& choice) {
    const int first_slot =
        job.tiling.is_by_choice() ? 0 : job.first_tiles[choice.own_expert] * job.tiling.tile_rows;
    return job.down.first_out + std::int64_t{first_slot + choice.slot} * job.mixture.hidden;
}

/// A thread has one vector of one row.
__device__ __forceinline__ int own_column() {
    return (static_cast<int>(blockIdx.y) * row_threads + thread_index()) * vector_values;
}

__global__ void spread_rows(const MixExperts job) {
    follow_previous_kernel();
    const Mixture& mixture = job.mixture;
    if (own_column() >= mixture.hidden) return;
    const uint4 vector =
        *reinterpret_cast<const uint4*>(job.in + std::int64_t{blockIdx.x} * mixture.hidden + own_column());
    const ExpertChoice* choices = job.choices + std::int64_t{blockIdx.x} * mixture.experts_per_token;
    for (int index = 0; index < mixture.experts_per_token; ++index) {
        if (choices[index].own_expert >= 0)
            *reinterpret_cast<uint4*>(slot_of(job, choices[index]) + own_column()) = vector;
    }
}

__global__ void sum_experts(const MixExperts job) {
    constexpr int reads_at_once = 8;
    follow_previous_kernel();
    const Mixture& mixture = job.mixture;
    for (int expert = thread_index(); blockIdx.x + blockIdx.y == 0 && expert < mixture.own_experts;
         expert += row_threads)
        job.row_counts[expert] = 0;
    if (own_column() >= mixture.hidden) return;
    const ExpertChoice* choices = job.choices + std::int64_t{blockIdx.x} * mixture.experts_per_token;
    Floats<vector_values> sums{};
    for (int first = 0; first < mixture.experts_per_token; first += reads_at_once) {
        ExpertChoice batch[reads_at_once];
        uint4 outputs[reads_at_once];
#pragma unroll
        for (int index = 0; index < reads_at_once; ++index)
            batch[index] =
                first + index < mixture.experts_per_token ? choices[first + index] : ExpertChoice{-1, 0, 0};
#pragma unroll
        for (int index = 0; index < reads_at_once; ++index)
            outputs[index] = batch[index].own_expert >= 0
                                 ? *reinterpret_cast<const uint4*>(slot_of(job, batch[index]) + own_column())
                                 : uint4{};
#pragma unroll
        for (int index = 0; index < reads_at_once; ++index) {
            const Floats<vector_values> values = widened(outputs[index]);
#pragma unroll
            for (int value = 0; value < vector_values; ++value) sums[value] += batch[index].share * values[value];
        }
    }
    store(job.out + std::int64_t{blockIdx.x} * mixture.hidden + own_column(), sums);
}

dim3 grid_of_rows(int rows, const MixExperts& job) {
    return dim3(rows, parts_of(job.mixture.hidden, row_threads * vector_values));
}

}  // namespace

cudaError_t launch_choose_experts(const Queue& queue, int rows, const MixExperts& job) {
    return launch<choose_experts>(queue, dim3(parts_of(rows, choosing_warps)), choosing_warps * warp_lanes, job);
}

cudaError_t launch_lay_out_tiles(const Queue& queue, int own_experts, const MixExperts& job) {
    return launch<lay_out_tiles>(queue, dim3(own_experts), warp_lanes, job);
}

cudaError_t launch_spread_rows(const Queue& queue, int rows, const MixExperts& job) {
    return launch<spread_rows>(queue, grid_of_rows(rows, job), row_threads, job);
}

cudaError_t launch_sum_experts(const Queue& queue, int rows, const MixExperts& job) {
    return launch<sum_experts>(queue, grid_of_rows(rows, job), row_threads, job);
}

}  // namespace rankcast::cuda
