#pragma once

#include <cstdint>

namespace rankcast::cpu {

/// Where the sums of a tile and a panel go.
struct TileOutput {
    float* values = nullptr;
    std::int64_t row_stride = 0;
    int rows = 0;
    int columns = 0;  ///< fewer than a panel has, at the end of a matrix
};

/// Some tokens, and the sum of their probabilities before those are normalised.
struct Tally {
    int count = 0;
    double weight = 0;
};

/// Kernels on rows of floats, of any length and alignment.
struct RowKernels {
    /// residual += delta, unless that is null; then out = the RMS norm of residual. `out` may be either of them.
    void (*add_and_norm)(float* residual, const float* delta, const float* scale, float epsilon, int width,
                         float* out);
    /// Turns each value `i` with value `i + pairs`.
    void (*rotate)(float* head, const float* cosines, const float* sines, int pairs);
    /// out = sums + bias, unless that is null.
    void (*write_sums)(const float* sums, const float* bias, const TileOutput& out);
    /// out = silu(the first half of a row's sums) * the second half.
    void (*write_gated_sums)(const float* sums, const TileOutput& out);
    /// The first index of the largest value.
    int (*argmax)(const float* values, int count);
    /// out = exp((values - shift) * factor).
    void (*exponentiate)(const float* values, int count, float shift, float factor, float* out);
    /// Adds the tokens whose logits are `least` or more.
    void (*tally_from)(const float* logits, const float* weights, int count, float least, Tally& tally);
    /// The first index with least <= value < limit, or `count`.
    int (*find_between)(const float* values, int count, float least, float limit);
};

/// For the best instruction set that this CPU has.
RowKernels row_kernels();

}  // namespace rankcast::cpu
