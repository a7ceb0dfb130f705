#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <functional>
#include <utility>

#include "engine/cuda/kernels/kernels.hpp"
#include "engine/device/number_formats.hpp"

/// Takes the place of the header of this name under engine/cuda/kernels/ptx, so that a host compiler can build the
/// kernels. thread_block.cpp runs them.

#define __launch_bounds__(...)

extern uint3 threadIdx;
extern uint3 blockIdx;
extern dim3 blockDim;
extern dim3 gridDim;

void __syncthreads(const char* file = __builtin_FILE(), int line = __builtin_LINE());
void __syncwarp();

namespace rankcast::cuda {

std::uint64_t exchange_bits(std::uint64_t bits, int lane_mask);
void* shared_bytes(std::size_t size, bool is_granted);
cudaError_t launch_blocks(const void* entry, const Queue& queue, dim3 grid, int threads, int granted_bytes,
                          const std::function<void()>& kernel);

void follow_previous_kernel();
void start_copy(Bf16* to, const Bf16* from, bool is_real);
void close_copy_group();
void finish_copy_groups(int unfinished);
void load_matrices(std::uint32_t (&pairs)[4], const Bf16* row);
void load_transposed_matrices(std::uint32_t (&pairs)[4], const Bf16* row);
void multiply_add(float (&sums)[4], const std::uint32_t (&a)[4], std::uint32_t b_top, std::uint32_t b_bottom);

using std::max;
using std::min;

template <class Number>
Number __shfl_xor_sync(unsigned /*whole_warp*/, Number number, int lane_mask) {
    std::uint64_t bits = 0;
    std::memcpy(&bits, &number, sizeof number);
    bits = exchange_bits(bits, lane_mask);
    std::memcpy(&number, &bits, sizeof number);
    return number;
}

inline std::uint32_t __reduce_max_sync(unsigned whole_warp, std::uint32_t number) {
    for (int distance = 16; distance > 0; distance /= 2)
        number = max(number, __shfl_xor_sync(whole_warp, number, distance));
    return number;
}

inline int atomicAdd(int* sum, int addend) {
    return std::exchange(*sum, *sum + addend);
}

inline float __uint_as_float(std::uint32_t bits) {
    return std::bit_cast<float>(bits);
}

inline std::uint32_t __float_as_uint(float value) {
    return std::bit_cast<std::uint32_t>(value);
}

inline float __fdividef(float dividend, float divisor) {
    return dividend / divisor;
}

inline float rsqrtf(float value) {
    return 1 / std::sqrt(value);
}

inline float fast_exp2(float power) {
    return std::exp2(power);
}

inline std::uint32_t pack_pair(float low, float high) {
    return bf16_from_float(low) | std::uint32_t{bf16_from_float(high)} << 16;
}

inline std::uint32_t narrow_pair(float low, float high) {
    const auto narrow = [](float value) -> std::uint32_t {
        if (std::isnan(value)) return 0x7f;
        const float magnitude = std::min(std::abs(value), 448.0F);
        const int exponent = std::ilogb(std::max(magnitude, 0x1p-6F));
        const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, 3 - exponent)));
        return (std::signbit(value) ? 0x80 : 0) + 8 * (exponent + 6) + steps;
    };
    return narrow(low) | narrow(high) << 8;
}

template <class Storage>
Storage& shared_memory() {
    return *static_cast<Storage*>(shared_bytes(sizeof(Storage), false));
}

template <class Storage>
Storage& granted_memory() {
    return *static_cast<Storage*>(shared_bytes(sizeof(Storage), true));
}

template <int unfinished>
void await_copy_groups() {
    finish_copy_groups(unfinished);
}

template <auto kernel, int granted_bytes>
inline const bool is_listed = (all_kernels().push_back({reinterpret_cast<const void*>(kernel), granted_bytes}),
                               true);

template <auto kernel, int granted_bytes = 0, class Job>
cudaError_t launch(const Queue& queue, dim3 grid, int threads, const Job& job) {
    static_cast<void>(is_listed<kernel, granted_bytes>);
    return launch_blocks(reinterpret_cast<const void*>(kernel), queue, grid, threads, granted_bytes,
                         [job] { kernel(job); });
}

}  // namespace rankcast::cuda
