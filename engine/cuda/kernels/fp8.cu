#include "engine/cuda/kernels/fp8.hpp"
#include "engine/cuda/kernels/values.cuh"

namespace rankcast::cuda {
namespace {

constexpr int scaling_threads = 256;

__device__ __forceinline__ float largest_magnitude(const Floats<vector_values>& values) {
    float largest = 0;
#pragma unroll
    for (const float value : values.values) largest = fmaxf(largest, fabsf(value));
    return largest;
}

/// It is never zero, so that a row of zeros can be divided by it.
__device__ __forceinline__ float scale_for(float largest) {
    constexpr float largest_e4m3 = 448;
    return fmaxf(largest, 1e-20F) / largest_e4m3;
}

__device__ __forceinline__ void store_narrowed(E4m3* to, const Floats<vector_values>& values, float scale) {
    const float factor = 1 / scale;
    const auto pair = [&](int first) { return narrow_pair(values[first] * factor, values[first + 1] * factor); };
    *reinterpret_cast<uint2*>(to) = uint2{pair(0) | pair(2) << 16, pair(4) | pair(6) << 16};
}

__global__ void __launch_bounds__(most_block_threads) narrow_whole_rows(const NarrowRows job) {
    follow_previous_kernel();
    const std::int64_t row_start = std::int64_t{blockIdx.x} * job.width;
    const int stride = static_cast<int>(blockDim.x) * vector_values;
    float largest = 0;
    for (int column = thread_index() * vector_values; column < job.width; column += stride)
        largest = fmaxf(largest, largest_magnitude(load<vector_values>(job.in + row_start + column)));
    const float scale = scale_for(reduce_block(largest, Larger{}, shared_memory<float[warp_lanes]>()));
    if (thread_index() == 0) job.scales[blockIdx.x] = scale;
    for (int column = thread_index() * vector_values; column < job.width; column += stride)
        store_narrowed(job.out + row_start + column, load<vector_values>(job.in + row_start + column), scale);
}

__global__ void narrow_blocks(const NarrowRows job) {
    follow_previous_kernel();
    constexpr int side = Fp8Scales::block_side;
    const int column = (static_cast<int>(blockIdx.y) * scaling_threads + thread_index()) * vector_values;
    const std::int64_t offset = std::int64_t{blockIdx.x} * job.width + column;
    const bool is_inside = column < job.width;
    const Floats<vector_values> values = is_inside ? load<vector_values>(job.in + offset) : Floats<vector_values>{};
    const float scale = scale_for(reduce_lanes<side / vector_values>(largest_magnitude(values), Larger{}));
    if (!is_inside) return;
    if (column % side == 0) job.scales[std::int64_t{column / side} * job.scale_stride + blockIdx.x] = scale;
    store_narrowed(job.out + offset, values, scale);
}

__global__ void scale_sums(const ScaleSums job) {
    follow_previous_kernel();
    const int column = (static_cast<int>(blockIdx.y) * scaling_threads + thread_index()) * vector_values;
    if (column >= job.width) return;
    const std::int64_t offset = std::int64_t{blockIdx.x} * job.width + column;
    Floats<vector_values> sums = load<vector_values>(job.sums + offset);
    const Floats<vector_values> bias =
        job.bias != nullptr ? load<vector_values>(job.bias + column) : Floats<vector_values>{};
#pragma unroll
    for (int index = 0; index < vector_values; ++index) {
        if (job.row_scales != nullptr)
            sums[index] *= job.row_scales[blockIdx.x] * job.column_scales[column + index];
        sums[index] += bias[index];
    }
    store(job.out + offset, sums);
}

dim3 a_thread_a_vector(int rows, int width) {
    return {static_cast<unsigned>(rows), static_cast<unsigned>(parts_of(width, scaling_threads * vector_values))};
}

}  // namespace

cudaError_t launch_narrow_rows(const Queue& queue, int rows, const NarrowRows& job) {
    if (job.has_blocks)
        return launch<narrow_blocks>(queue, a_thread_a_vector(rows, job.width), scaling_threads, job);
    return launch<narrow_whole_rows>(queue, dim3(rows), threads_for(job.width / vector_values), job);
}

cudaError_t launch_scale_sums(const Queue& queue, int rows, const ScaleSums& job) {
    return launch<scale_sums>(queue, a_thread_a_vector(rows, job.width), scaling_threads, job);
}

}  // namespace rankcast::cuda
