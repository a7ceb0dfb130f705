#include "engine/cpu/kernels/product.hpp"

#if defined(__x86_64__)

#include <immintrin.h>

#include <algorithm>
#include <cstring>

// On each function and not on the file, whose inline functions the linker could hand to code for other CPUs.
#define RANKCAST_AVX512_BF16 __attribute__((target("avx512f,avx512bw,avx512bf16")))

namespace rankcast::cpu {
namespace {

constexpr int lanes = 16;
constexpr int bf16_bytes = 2;
constexpr int pair_bytes = 2 * bf16_bytes;
constexpr int run_bytes = run_inputs * bf16_bytes;
static_assert(panel_outputs == 2 * lanes && run_inputs == 2 * lanes);

RANKCAST_AVX512_BF16 void pack_row(const float* values, int inputs, int row, std::byte* tile) {
    std::byte* run = tile + row * run_bytes;
    for (int input = 0; input < inputs; input += run_inputs, run += tile_rows * run_bytes) {
        const int count = std::min(run_inputs, inputs - input);
        const std::uint64_t present = (std::uint64_t{1} << count) - 1;
        const __m512 low = _mm512_maskz_loadu_ps(static_cast<__mmask16>(present), values + input);
        const __m512 high = _mm512_maskz_loadu_ps(static_cast<__mmask16>(present >> lanes), values + input + lanes);
        _mm512_store_si512(run, reinterpret_cast<__m512i>(_mm512_cvtne2ps_pbh(high, low)));
    }
}

RANKCAST_AVX512_BF16 __m512bh broadcast_pair(const std::byte* pair) {
    std::int32_t bits = 0;
    std::memcpy(&bits, pair, sizeof bits);
    return reinterpret_cast<__m512bh>(_mm512_set1_epi32(bits));
}

template <int Rows>
RANKCAST_AVX512_BF16 void multiply(const TileProduct& product) {
    if constexpr (Rows > 1) {
        if (product.rows < Rows) return multiply<Rows - 1>(product);
    }
    __m512 sums[Rows][2];
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) sums[row][0] = sums[row][1] = _mm512_setzero_ps();

    const std::byte* weights = product.panel;
    const std::byte* prefetch = product.prefetch;
    const std::ptrdiff_t prefetch_step = product.prefetch_bytes_per_input;
    for (int run = 0; run < product.runs; ++run) {
        const std::byte* activations = product.tile + run * tile_rows * run_bytes;
#pragma GCC unroll 2
        for (int pair = 0; pair < run_inputs / 2; ++pair) {
            __builtin_prefetch(prefetch, 0, 2);
            __builtin_prefetch(prefetch + prefetch_step, 0, 2);
            const auto low = reinterpret_cast<__m512bh>(_mm512_load_si512(weights));
            const auto high = reinterpret_cast<__m512bh>(_mm512_load_si512(weights + lanes * pair_bytes));
#pragma GCC unroll 8
            for (int row = 0; row < Rows; ++row) {
                const __m512bh activation = broadcast_pair(activations + row * run_bytes);
                sums[row][0] = _mm512_dpbf16_ps(sums[row][0], low, activation);
                sums[row][1] = _mm512_dpbf16_ps(sums[row][1], high, activation);
            }
            activations += pair_bytes;
            weights += panel_outputs * pair_bytes;
            prefetch += 2 * prefetch_step;
        }
    }
    float* out = product.sums;
#pragma GCC unroll 8
    for (int row = 0; row < Rows; ++row) {
        _mm512_storeu_ps(out + row * panel_outputs, sums[row][0]);
        _mm512_storeu_ps(out + row * panel_outputs + lanes, sums[row][1]);
    }
}

}  // namespace

std::optional<ProductKernel> avx512_bf16_product() {
    if (!__builtin_cpu_supports("avx512bw") || !__builtin_cpu_supports("avx512bf16")) return std::nullopt;
    return ProductKernel{.weight_dtype = StoredDtype::bf16,
                         .interleaved_inputs = 2,
                         .bytes_per_activation = bf16_bytes,
                         .pack_row = pack_row,
                         .multiply = multiply<tile_rows>};
}

}  // namespace rankcast::cpu

#else

std::optional<rankcast::cpu::ProductKernel> rankcast::cpu::avx512_bf16_product() {
    return std::nullopt;
}

#endif
