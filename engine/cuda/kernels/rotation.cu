#include "engine/cuda/kernels/pages.cuh"

namespace rankcast::cuda {
namespace {

constexpr int head_lanes = 8;
constexpr int block_heads = 16;

template <int count>
__device__ __forceinline__ void scale(Floats<count>& values, const Bf16* scales, float factor) {
    const Floats<count> loaded = load<count>(scales);
#pragma unroll
    for (int index = 0; index < count; ++index) values[index] *= factor * loaded[index];
}

template <int count>
__device__ __forceinline__ void rotate(Floats<count>& lows, Floats<count>& highs, const Turn* turns) {
#pragma unroll
    for (int index = 0; index < count; ++index) {
        const Turn turn = turns[index];
        const float low = lows[index];
        lows[index] = low * turn.cosine - highs[index] * turn.sine;
        highs[index] = highs[index] * turn.cosine + low * turn.sine;
    }
}

/// A thread holds both halves of its pairs, so it can turn them in place.
template <int count>
__global__ void rotate_and_store(const RotateAndStore job) {
    follow_previous_kernel();
    const AttentionLayout& layout = job.layout;
    const StepRow row = job.step.rows[blockIdx.x];
    const int head = static_cast<int>(blockIdx.y) * block_heads + thread_index() / head_lanes;
    const bool is_query = head < layout.heads;
    const bool is_value = head >= layout.heads + layout.kv_heads;
    // Lanes past the last head have no pairs, but must still join their warp's shuffles.
    const int pairs = head < layout.heads + 2 * layout.kv_heads ? layout.head_size / 2 : 0;
    const int first_pair = thread_index() % head_lanes * count;
    Bf16* values = job.qkv + std::int64_t{blockIdx.x} * qkv_values(layout) + head * layout.head_size;

    const Bf16* scales = is_value ? nullptr : is_query ? job.query_scale : job.key_scale;
    float squares = 0;
    for (int pair = first_pair; scales != nullptr && pair < pairs; pair += head_lanes * count)
        squares += sum_of_squares(load<count>(values + pair)) + sum_of_squares(load<count>(values + pairs + pair));
    squares = reduce_lanes<head_lanes>(squares, Add{});
    const float factor = rsqrtf(squares / static_cast<float>(layout.head_size) + job.epsilon);

    Bf16* slot = nullptr;
    if (!is_query) {
        const BlockId block = job.step.blocks[row.table + row.position / page_tokens];
        slot = job.cache + page_offset(layout, block, (head - layout.heads) % layout.kv_heads) +
               (is_value ? page_values(layout) : 0) + row.position % page_tokens * layout.head_size;
    }
    for (int pair = first_pair; pair < pairs; pair += head_lanes * count) {
        Floats<count> lows = load<count>(values + pair);
        Floats<count> highs = load<count>(values + pairs + pair);
        if (scales != nullptr) {
            scale(lows, scales + pair, factor);
            scale(highs, scales + pairs + pair, factor);
        }
        if (!is_value) rotate(lows, highs, job.turns + std::int64_t{row.position} * pairs + pair);
        Bf16* out = is_query ? values : slot;
        store(out + pair, lows);
        store(out + pairs + pair, highs);
    }
}

}  // namespace

cudaError_t launch_rotate_and_store(const Queue& queue, int rows, const RotateAndStore& job) {
    const dim3 grid(rows, parts_of(job.layout.heads + 2 * job.layout.kv_heads, block_heads));
    return job.layout.head_size % (2 * vector_values) == 0
               ? launch<rotate_and_store<vector_values>>(queue, grid, block_heads * head_lanes, job)
               : launch<rotate_and_store<1>>(queue, grid, block_heads * head_lanes, job);
}

}  // namespace rankcast::cuda
