#pragma once

#include "engine/cuda/kernels/kernels.hpp"

/// The kernels on either side of a product in FP8.
namespace rankcast::cuda {

struct E4m3 {
    std::uint8_t bits;
};

/// Scales each row, or each block of it, so that its largest value is FP8's, and rounds it.
struct NarrowRows {
    const Bf16* in;
    int width;
    bool has_blocks;
    int scale_stride;  ///< block `b` of row `r` has its scale at `b * scale_stride + r`
    E4m3* out;
    float* scales;
};
cudaError_t launch_narrow_rows(const Queue& queue, int rows, const NarrowRows& job);

/// out = sums x the row's scale x the column's scale + bias.
struct ScaleSums {
    const Bf16* sums;
    int width;
    const float* row_scales;  ///< null, as is the next, if the sums have had their scales
    const float* column_scales;
    const Bf16* bias;  ///< may be null
    Bf16* out;
};
cudaError_t launch_scale_sums(const Queue& queue, int rows, const ScaleSums& job);

}  // namespace rankcast::cuda
