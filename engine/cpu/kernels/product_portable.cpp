#include <algorithm>
#include <bit>

#include "engine/cpu/kernels/product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/kernels/product_portable.cpp"
#include <hwy/foreach_target.h>

#include "engine/cpu/kernels/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankcast::cpu::HWY_NAMESPACE {
namespace {

/// To the nearest, and to even on a tie; Highway's own conversion truncates.
Floats round_to_bf16(Floats values) {
    const hn::RebindToUnsigned<FloatTag> words;
    const auto bits = hn::BitCast(words, values);
    const auto odd = hn::And(hn::ShiftRight<16>(bits), hn::Set(words, 1));
    const auto rounded = hn::And(hn::Add(hn::Add(bits, odd), hn::Set(words, 0x7fff)), hn::Set(words, 0xffff0000));
    return hn::IfThenElse(hn::IsNaN(values), values, hn::BitCast(floats, rounded));
}

template <Precision Rounding>
void pack_row(const float* values, int inputs, int row, std::byte* tile) {
    float* run = reinterpret_cast<float*>(tile) + row * run_inputs;
    for (int input = 0; input < inputs; input += run_inputs, run += tile_rows * run_inputs) {
        const float* from = values + input;
        if (inputs - input < run_inputs) {
            std::fill(std::copy(from, values + inputs, run), run + run_inputs, 0.0F);
            from = run;
        }
        for (int lane = 0; lane < run_inputs; lane += lanes) {
            const Floats exact = load(from + lane);
            store(Rounding == Precision::bfloat16 ? round_to_bf16(exact) : exact, run + lane);
        }
    }
}

/// The sums of `Rows` rows and `Vectors` vectors of outputs, which fit in registers.
template <class Stored, int Rows, int Vectors>
void multiply_patch(const TileProduct& product, int first_row, int first_output) {
    Floats sums[Rows][Vectors];
#pragma GCC unroll 16
    for (int sum = 0; sum < Rows * Vectors; ++sum) sums[sum / Vectors][sum % Vectors] = hn::Zero(floats);

    const Stored* weights = reinterpret_cast<const Stored*>(product.panel) + first_output;
    const std::byte* prefetch = product.prefetch;
    const std::ptrdiff_t prefetch_step = product.prefetch_bytes_per_input;
    for (int run = 0; run < product.runs; ++run) {
        const float* activations =
            reinterpret_cast<const float*>(product.tile) + (run * tile_rows + first_row) * run_inputs;
        for (int input = 0; input < run_inputs; ++input, weights += panel_outputs, prefetch += prefetch_step) {
            __builtin_prefetch(prefetch, 0, 2);
            Floats widened[Vectors];
#pragma GCC unroll 4
            for (int vector = 0; vector < Vectors; ++vector) widened[vector] = load(weights + vector * lanes);
#pragma GCC unroll 8
            for (int row = 0; row < Rows; ++row) {
                const Floats activation = broadcast(activations[row * run_inputs + input]);
#pragma GCC unroll 4
                for (int vector = 0; vector < Vectors; ++vector) {
                    sums[row][vector] = hn::MulAdd(activation, widened[vector], sums[row][vector]);
                }
            }
        }
    }
    float* out = product.sums + first_row * panel_outputs + first_output;
#pragma GCC unroll 16
    for (int sum = 0; sum < Rows * Vectors; ++sum) {
        store(sums[sum / Vectors][sum % Vectors], out + sum / Vectors * panel_outputs + sum % Vectors * lanes);
    }
}

/// Takes `Rows` rows at a time, and what is left in one more pass: a second would find memory idle.
template <class Stored, int Rows>
void multiply_rows(const TileProduct& product, int row) {
    constexpr int vectors = std::bit_floor<unsigned>(std::min({accumulators / Rows, panel_outputs / lanes, 4}));
    for (; row + Rows <= product.rows; row += Rows) {
        for (int output = 0; output < panel_outputs; output += vectors * lanes) {
            multiply_patch<Stored, Rows, vectors>(product, row, output);
        }
    }
    if constexpr (Rows > 1) multiply_rows<Stored, Rows - 1>(product, row);
}

template <class Stored>
void multiply(const TileProduct& product) {
    multiply_rows<Stored, accumulators / 2>(product, 0);
}

ProductKernel choose_product(StoredDtype weight_dtype, Precision precision) {
    ProductKernel kernel{.precision = precision,
                         .weight_dtype = weight_dtype,
                         .bytes_per_activation = sizeof(float),
                         .pack_row = pack_row<Precision::float32>,
                         .multiply = multiply<float>};
    if (precision == Precision::bfloat16) kernel.pack_row = pack_row<Precision::bfloat16>;
    if (weight_dtype == StoredDtype::bf16) kernel.multiply = multiply<hwy::bfloat16_t>;
    if (weight_dtype == StoredDtype::f16) kernel.multiply = multiply<hwy::float16_t>;
    return kernel;
}

}  // namespace
}  // namespace rankcast::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankcast::cpu {

HWY_EXPORT(choose_product);

ProductKernel portable_product(StoredDtype weight_dtype, Precision precision) {
    return HWY_DYNAMIC_DISPATCH(choose_product)(weight_dtype, precision);
}

}  // namespace rankcast::cpu
#endif
