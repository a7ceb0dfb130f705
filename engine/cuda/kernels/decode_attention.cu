#include "engine/cuda/kernels/warp_attention.cuh"

namespace rankcast::cuda {
namespace {

constexpr int warps = least_split_tokens / page_rows;

/// How one decode's context is cut. The grid is fixed in a graph, so short contexts leave some parts empty.
struct Context {
    int begin;
    int end;
    int part_pages;
    int parts;

    __device__ __forceinline__ Context(const StepRow& row, const AttendInParts& job)
        : begin(first_seen_from(row.position, job.attend.layout)), end(row.position + 1) {
        const int pages = parts_of(end, page_tokens) - begin / page_tokens;
        part_pages = parts_of(pages, job.splits * warps) * warps;
        parts = parts_of(pages, part_pages);
    }
};

/// Joins means over parts of a context, each with the logarithm of its total weight.
struct JoinedMean {
    Floats<vector_values> sums{};
    float top = -INFINITY;
    float total = 0;

    __device__ __forceinline__ void add(const float* mean, float log_weight) {
        const float4 front = *reinterpret_cast<const float4*>(mean);
        const float4 back = *reinterpret_cast<const float4*>(mean + 4);
        const float values[] = {front.x, front.y, front.z, front.w, back.x, back.y, back.z, back.w};
        const float new_top = fmaxf(top, log_weight);
        const float shrink = fast_exp2(top - new_top);
        const float weight = fast_exp2(log_weight - new_top);
#pragma unroll
        for (int index = 0; index < vector_values; ++index)
            sums[index] = sums[index] * shrink + values[index] * weight;
        total = total * shrink + weight;
        top = new_top;
    }

    __device__ __forceinline__ Floats<vector_values> mean() const {
        Floats<vector_values> means = sums;
#pragma unroll
        for (float& value : means.values) value = __fdividef(value, total);
        return means;
    }
};

template <int size>
struct DecodeMemory {
    struct Pages {
        Page<size> keys;
        Page<size> values;
    };
    /// A warp leaves its result where its pages were. A row is laid out as a partial is.
    union OfWarp {
        Pages pages;
        float means[page_rows][partial_floats(size)];
    };

    Page<size> queries;
    OfWarp of_warp[warps];
};

__device__ __forceinline__ float* partial_of(const AttendInParts& job, int head, int part) {
    const AttentionLayout& layout = job.attend.layout;
    return job.partials +
           ((blockIdx.x * layout.heads + head) * job.splits + part) * partial_floats(layout.head_size);
}

__device__ __forceinline__ Bf16* output_of(const Attend& job, int row, int head) {
    return job.out + (std::int64_t{row} * job.layout.heads + head) * job.layout.head_size;
}

template <int size>
__device__ __forceinline__ void join_warps(const AttendInParts& job, const DecodeMemory<size>& memory, int row,
                                           int first_head, int heads) {
    const int head_size = job.attend.layout.head_size;
    for (int item = thread_index() * vector_values; item < heads * head_size;
         item += warps * warp_lanes * vector_values) {
        const int head = item / head_size;
        const int column = item % head_size;
        JoinedMean joined;
#pragma unroll
        for (const auto& of_warp : memory.of_warp)
            joined.add(&of_warp.means[head][column], of_warp.means[head][size]);
        const Floats<vector_values> mean = joined.mean();
        if (job.splits == 1) {
            store(output_of(job.attend, row, first_head + head) + column, mean);
            continue;
        }
        float* partial = partial_of(job, first_head + head, static_cast<int>(blockIdx.z));
        *reinterpret_cast<float4*>(partial + column) = float4{mean[0], mean[1], mean[2], mean[3]};
        *reinterpret_cast<float4*>(partial + column + 4) = float4{mean[4], mean[5], mean[6], mean[7]};
        if (column == 0) partial[head_size] = joined.top + log2f(joined.total);
    }
}

/// A block takes one part of one decode's context, for up to 16 heads that share a KV head: they are the rows of
/// the fragments. Its warps take the pages in turn, and each always has keys or values on their way.
template <int size>
__global__ void __launch_bounds__(warps* warp_lanes) decode_attention(const AttendInParts job) {
    follow_previous_kernel();
    auto& memory = granted_memory<DecodeMemory<size>>();
    const AttentionLayout& layout = job.attend.layout;
    const int row_index = job.attend.step.decode_rows[blockIdx.x];
    const StepRow row = job.attend.step.rows[row_index];
    const Context context(row, job);
    if (static_cast<int>(blockIdx.z) >= context.parts) return;
    const int group = layout.heads / layout.kv_heads;
    const int kv_head = static_cast<int>(blockIdx.y) % layout.kv_heads;
    const int first_in_group = static_cast<int>(blockIdx.y) / layout.kv_heads * page_rows;
    const int first_head = kv_head * group + first_in_group;
    const int heads = min(page_rows, group - first_in_group);
    const int part_start =
        (context.begin / page_tokens + static_cast<int>(blockIdx.z) * context.part_pages) * page_rows;
    const int part_end = min(context.end, part_start + context.part_pages * page_rows);

    auto& own = memory.of_warp[warp_index()];
    const auto page_at = [&](int start) {
        const BlockId block = job.attend.step.blocks[row.table + min(start, part_end - 1) / page_tokens];
        return job.attend.cache + page_offset(layout, block, kv_head);
    };
    const auto fetch = [&](Page<size>& to, const Bf16* from, int start) {
        if (start < part_end)
            fetch_page(to, from, layout.head_size, layout.head_size, context.begin - start, part_end - start);
        close_copy_group();
    };
    int start = part_start + warp_index() * page_rows;
    const Bf16* page = page_at(start);
    const Bf16* queries =
        job.attend.qkv + std::int64_t{row_index} * qkv_values(layout) + first_head * layout.head_size;
    if (warp_index() == 0) fetch_page(memory.queries, queries, layout.head_size, layout.head_size, 0, heads);
    fetch(own.pages.keys, page, start);
    fetch(own.pages.values, page + page_values(layout), start);
    await_copy_groups<1>();
    __syncthreads();
    WarpAttention<size> attention(memory.queries, layout.head_size);

    for (constexpr int stride = warps * page_rows; start < part_end; start += stride) {
        page = page_at(start + stride);
        await_copy_groups<1>();
        __syncwarp();
        Scores<1> scores = attention.template score<1>(&own.pages.keys);
        __syncwarp();
        fetch(own.pages.keys, page, start + stride);
        scores.hide_unless(
            [&](int /*row*/, int key) { return start + key >= context.begin && start + key < part_end; });
        attention.weigh(scores);
        await_copy_groups<1>();
        __syncwarp();
        attention.add(scores, &own.pages.values);
        __syncwarp();
        fetch(own.pages.values, page + page_values(layout), start + stride);
    }
    attention.finish(
        [&](int head, int column, float value, float next_value) {
            *reinterpret_cast<float2*>(&own.means[head][column]) = float2{value, next_value};
        },
        [&](int head, float log_weight) { own.means[head][size] = log_weight; });
    __syncthreads();
    join_warps(job, memory, row_index, first_head, heads);
}

/// A thread a vector of one decode's output.
__global__ void join_parts(const AttendInParts job) {
    follow_previous_kernel();
    const AttentionLayout& layout = job.attend.layout;
    const int item = (static_cast<int>(blockIdx.y) * warp_lanes + thread_index()) * vector_values;
    if (item >= layout.heads * layout.head_size) return;
    const int row = job.attend.step.decode_rows[blockIdx.x];
    const int parts = Context(job.attend.step.rows[row], job).parts;
    const int column = item % layout.head_size;
    const float* partial = partial_of(job, item / layout.head_size, 0);
    JoinedMean joined;
#pragma unroll 8
    for (int part = 0; part < parts; ++part, partial += partial_floats(layout.head_size))
        joined.add(partial + column, partial[layout.head_size]);
    store(output_of(job.attend, row, 0) + item, joined.mean());
}

}  // namespace

cudaError_t launch_decode_attention(const Queue& queue, int decodes, const AttendInParts& job) {
    const AttentionLayout& layout = job.attend.layout;
    const dim3 grid(decodes, layout.kv_heads * parts_of(layout.heads / layout.kv_heads, page_rows), job.splits);
    const cudaError_t status = with_rounded_head_size(layout, [&](auto size) {
        return launch<decode_attention<size.value>, sizeof(DecodeMemory<size.value>)>(queue, grid,
                                                                                      warps * warp_lanes, job);
    });
    if (status != cudaSuccess || job.splits == 1) return status;
    const dim3 joining_grid(decodes, parts_of(layout.heads * layout.head_size, warp_lanes * vector_values));
    return launch<join_parts>(queue, joining_grid, warp_lanes, job);
}

}  // namespace rankcast::cuda
