#include "engine/cuda/kernels/values.cuh"

namespace rankcast::cuda {
namespace {

constexpr int swiglu_threads = 256;

__device__ __forceinline__ std::int64_t start_of_own_row(int width) {
    return std::int64_t{blockIdx.x} * width;
}

/// With no `from`, it writes zeros.
template <int count>
__device__ __forceinline__ void copy_row(const Bf16* from, int width, Bf16* to) {
    for (int column = thread_index() * count; column < width; column += static_cast<int>(blockDim.x) * count)
        store(to + column, from != nullptr ? load<count>(from + column) : Floats<count>{});
}

template <int count>
__global__ void embed(const Embed job) {
    follow_previous_kernel();
    const std::int64_t index = job.rows[blockIdx.x].token_id - job.first_token;
    copy_row<count>(index >= 0 && index < job.table_rows ? job.table + index * job.width : nullptr, job.width,
                    job.out + start_of_own_row(job.width));
}

template <int count>
__global__ void select_rows(const SelectRows job) {
    follow_previous_kernel();
    copy_row<count>(job.in + std::int64_t{job.rows[blockIdx.x]} * job.width, job.width,
                    job.out + start_of_own_row(job.width));
}

template <int count>
__global__ void sum_rows(const SumRows job) {
    follow_previous_kernel();
    const std::int32_t* picks = job.picks + start_of_own_row(job.picks_per_row);
    for (int column = thread_index() * count; column < job.width; column += static_cast<int>(blockDim.x) * count) {
        Floats<count> sums{};
        for (int pick = 0; pick < job.picks_per_row; ++pick) {
            if (picks[pick] == RowSummer::no_row) continue;
            const Floats<count> values = load<count>(job.in + std::int64_t{picks[pick]} * job.width + column);
#pragma unroll
            for (int index = 0; index < count; ++index) sums[index] += values[index];
        }
        store(job.out + start_of_own_row(job.width) + column, sums);
    }
}

/// The new residual as it is stored, since that is what the next stage of a pipeline would see.
template <int count>
__device__ __forceinline__ Floats<count> add_to_residual(const AddAndNorm& job, std::int64_t offset) {
    Floats<count> sums = load<count>(job.residual + offset);
    if (job.delta == nullptr) return sums;
    const Floats<count> delta = load<count>(job.delta + offset);
#pragma unroll
    for (int index = 0; index < count; ++index)
        sums[index] = __uint_as_float(pack_pair(0, sums[index] + delta[index]));
    store(job.residual + offset, sums);
    return sums;
}

/// A block a row. Each thread keeps its first vector in registers, which is the whole row up to a width of 8,192.
template <int count>
__global__ void __launch_bounds__(most_block_threads) add_and_norm(const AddAndNorm job) {
    follow_previous_kernel();
    const std::int64_t row_start = start_of_own_row(job.width);
    const int first_column = thread_index() * count;
    const int stride = static_cast<int>(blockDim.x) * count;
    Floats<count> values{};
    Floats<count> scales{};
    if (first_column < job.width) {
        scales = load<count>(job.scale + first_column);
        values = add_to_residual<count>(job, row_start + first_column);
    }
    float squares = sum_of_squares(values);
    for (int column = first_column + stride; column < job.width; column += stride)
        squares += sum_of_squares(add_to_residual<count>(job, row_start + column));
    squares = reduce_block(squares, Add{}, shared_memory<float[warp_lanes]>());

    const float factor = rsqrtf(squares / static_cast<float>(job.width) + job.epsilon);
    for (int column = first_column; column < job.width; column += stride) {
        if (column != first_column) {
            values = load<count>(job.residual + row_start + column);
            scales = load<count>(job.scale + column);
        }
#pragma unroll
        for (int index = 0; index < count; ++index) values[index] *= factor * scales[index];
        store(job.out + row_start + column, values);
    }
}

template <int count>
__global__ void swiglu(const Swiglu job) {
    follow_previous_kernel();
    const int column = (static_cast<int>(blockIdx.y) * swiglu_threads + thread_index()) * count;
    if (column >= job.width) return;
    const Bf16* in = job.in + 2 * start_of_own_row(job.width) + column;
    const Floats<count> gates = load<count>(in);
    Floats<count> ups = load<count>(in + job.width);
#pragma unroll
    for (int index = 0; index < count; ++index)
        ups[index] *= __fdividef(gates[index], 1 + fast_exp2(-log2_e * gates[index]));
    store(job.out + start_of_own_row(job.width) + column, ups);
}

template <auto by_vectors, auto by_values, class Job>
cudaError_t launch_a_block_a_row(const Queue& queue, int rows, const Job& job) {
    return job.width % vector_values == 0
               ? launch<by_vectors>(queue, dim3(rows), threads_for(job.width / vector_values), job)
               : launch<by_values>(queue, dim3(rows), threads_for(job.width), job);
}

}  // namespace

cudaError_t launch_embed(const Queue& queue, int rows, const Embed& job) {
    return launch_a_block_a_row<embed<vector_values>, embed<1>>(queue, rows, job);
}

cudaError_t launch_select_rows(const Queue& queue, int rows, const SelectRows& job) {
    return launch_a_block_a_row<select_rows<vector_values>, select_rows<1>>(queue, rows, job);
}

cudaError_t launch_sum_rows(const Queue& queue, int rows, const SumRows& job) {
    return launch_a_block_a_row<sum_rows<vector_values>, sum_rows<1>>(queue, rows, job);
}

cudaError_t launch_add_and_norm(const Queue& queue, int rows, const AddAndNorm& job) {
    return launch_a_block_a_row<add_and_norm<vector_values>, add_and_norm<1>>(queue, rows, job);
}

cudaError_t launch_swiglu(const Queue& queue, int rows, const Swiglu& job) {
    if (job.width % vector_values != 0)
        return launch<swiglu<1>>(queue, dim3(rows, parts_of(job.width, swiglu_threads)), swiglu_threads, job);
    const dim3 grid(rows, parts_of(job.width, swiglu_threads * vector_values));
    return launch<swiglu<vector_values>>(queue, grid, swiglu_threads, job);
}

}  // namespace rankcast::cuda
