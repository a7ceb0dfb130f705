#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "engine/device/device.hpp"

namespace rankcast::cpu {

/// A product is cut into tiles of activation rows and panels of a matrix's outputs. A tile times a panel fills 16
/// AVX-512 registers, enough to hide the latency of two multiply-adds a cycle.
inline constexpr int tile_rows = 8;
inline constexpr int panel_outputs = 32;
/// Inputs are padded with zeros to whole runs. A tile is [run][row][input of the run], so that a kernel reads it
/// in order, at constant offsets.
inline constexpr int run_inputs = 32;

struct TileProduct {
    const std::byte* tile = nullptr;
    int rows = 0;
    const std::byte* panel = nullptr;
    int runs = 0;
    /// Weights that a later product needs. The kernel prefetches here, and moves on by so much for each input.
    const std::byte* prefetch = nullptr;
    int prefetch_bytes_per_input = 0;
    float* sums = nullptr;  ///< receives `rows` x `panel_outputs`
};

/// Each sum has one accumulator, which takes the inputs in order. So no row's bits depend on the rest of its tile.
struct ProductKernel {
    Precision precision = Precision::bfloat16;
    StoredDtype weight_dtype = StoredDtype::bf16;
    /// A panel is [group of inputs][output][input of the group], with so many inputs in a group.
    int interleaved_inputs = 1;
    int bytes_per_activation = 0;
    void (*pack_row)(const float* values, int inputs, int row, std::byte* tile) = nullptr;
    void (*multiply)(const TileProduct& product) = nullptr;
};

/// Widens the weights, and multiplies in float32.
ProductKernel portable_product(StoredDtype weight_dtype, Precision precision);

/// BF16 weights times activations rounded to BF16, at twice float32's rate. Nothing if this CPU cannot.
std::optional<ProductKernel> avx512_bf16_product();

}  // namespace rankcast::cpu
