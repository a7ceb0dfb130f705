#pragma once

#include <cmath>
#include <gpu_intrinsics.cuh>

/// What all kernels share: BF16 values in 16-byte vectors, and reductions.
namespace rankcast::cuda {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned whole_warp = 0xFFFFFFFF;
inline constexpr int most_block_threads = 1024;
inline constexpr float log2_e = 1.44269504F;

__host__ __device__ constexpr int parts_of(int count, int part) {
    return (count + part - 1) / part;
}

__device__ __forceinline__ int thread_index() {
    return static_cast<int>(threadIdx.x);
}

__device__ __forceinline__ int lane_index() {
    return thread_index() % warp_lanes;
}

__device__ __forceinline__ int warp_index() {
    return thread_index() / warp_lanes;
}

template <int count>
struct Floats {
    float values[count];

    __device__ __forceinline__ float& operator[](int index) { return values[index]; }
    __device__ __forceinline__ float operator[](int index) const { return values[index]; }
};

__device__ __forceinline__ Floats<vector_values> widened(const uint4& vector) {
    const std::uint32_t pairs[] = {vector.x, vector.y, vector.z, vector.w};
    Floats<vector_values> floats;
#pragma unroll
    for (int pair = 0; pair < vector_values / 2; ++pair) {
        floats[2 * pair] = __uint_as_float(pairs[pair] << 16);
        floats[2 * pair + 1] = __uint_as_float(pairs[pair] & 0xFFFF0000);
    }
    return floats;
}

template <int count>
__device__ __forceinline__ Floats<count> load(const Bf16* from) {
    if constexpr (count == 1) {
        return {{__uint_as_float(std::uint32_t{from->bits} << 16)}};
    } else {
        return widened(uint4(*reinterpret_cast<const uint4*>(from)));
    }
}

template <int count>
__device__ __forceinline__ void store(Bf16* to, const Floats<count>& floats) {
    if constexpr (count == 1) {
        to->bits = static_cast<std::uint16_t>(pack_pair(floats[0], 0));
    } else {
        *reinterpret_cast<uint4*>(to) = uint4{pack_pair(floats[0], floats[1]), pack_pair(floats[2], floats[3]),
                                              pack_pair(floats[4], floats[5]), pack_pair(floats[6], floats[7])};
    }
}

template <int count>
__device__ __forceinline__ float sum_of_squares(const Floats<count>& floats) {
    float sum = 0;
#pragma unroll
    for (const float value : floats.values) sum += value * value;
    return sum;
}

struct Add {
    template <class Number>
    __device__ __forceinline__ Number operator()(Number one, Number other) const {
        return one + other;
    }
};

struct Larger {
    template <class Number>
    __device__ __forceinline__ Number operator()(Number one, Number other) const {
        return one > other ? one : other;
    }
};

/// Over each run of `lanes` neighbours, all of whom get the same bits. The whole warp must call it.
template <int lanes, class Number, class Join>
__device__ __forceinline__ Number reduce_lanes(Number number, Join join) {
#pragma unroll
    for (int distance = lanes / 2; distance > 0; distance /= 2)
        number = join(number, __shfl_xor_sync(whole_warp, number, distance));
    return number;
}

/// Zero must be `join`'s identity. A barrier must come before `scratch` is used again.
template <class Number, class Join>
__device__ __forceinline__ Number reduce_block(Number number, Join join, Number (&scratch)[warp_lanes]) {
    number = reduce_lanes<warp_lanes>(number, join);
    if (lane_index() == 0) scratch[warp_index()] = number;
    __syncthreads();
    const bool has_warp = lane_index() < static_cast<int>(blockDim.x) / warp_lanes;
    return reduce_lanes<warp_lanes>(has_warp ? scratch[lane_index()] : Number{0}, join);
}

/// Whole warps, with a thread for each item if a block can have so many.
inline int threads_for(int items) {
    return items < most_block_threads ? parts_of(items, warp_lanes) * warp_lanes : most_block_threads;
}

}  // namespace rankcast::cuda
