#include "engine/cpu/multiplier.hpp"

#include <algorithm>

namespace rankcast::cpu {
namespace {

/// A band stays in the second-level cache beside two panels...
constexpr std::int64_t wanted_band_bytes = 384 * 1024;
/// ...unless it would have so few rows that the product waits for its weights.
constexpr std::int64_t least_band_tiles = 8;
/// Covers the latency of memory when a lone tile reads the weights as fast as they come.
constexpr int stream_ahead_bytes = 4096;

std::int64_t tile_bytes(const PackedMatrix& matrix) {
    return std::int64_t{matrix.runs()} * run_inputs * tile_rows * matrix.kernel().bytes_per_activation;
}

int band_tiles(const PackedMatrix& matrix) {
    return std::max(least_band_tiles, wanted_band_bytes / std::max<std::int64_t>(tile_bytes(matrix), 1));
}

}  // namespace

void Multiplier::reserve_for(const PackedMatrix& matrix) {
    const std::int64_t bytes = band_tiles(matrix) * tile_bytes(matrix);
    if (bytes <= band_bytes_) return;
    band_ = map_pages(bytes);
    band_bytes_ = bytes;
}

void Multiplier::multiply(const float* in, int rows, const PackedMatrix& matrix, const float* bias, float* out) {
    const int band_rows = band_tiles(matrix) * tile_rows;
    for (std::int64_t first_row = 0; first_row < rows; first_row += band_rows) {
        const int count = std::min<std::int64_t>(band_rows, rows - first_row);
        pool_.run_rows(count, [&](int row) {
            matrix.kernel().pack_row(in + (first_row + row) * matrix.inputs(), matrix.inputs(), row % tile_rows,
                                     band_.get() + row / tile_rows * tile_bytes(matrix));
        });
        pool_.run(matrix.panels(), [&](int panel, int /*thread*/) {
            multiply_panel(matrix, panel, count, bias, out + first_row * matrix.outputs());
        });
    }
}

void Multiplier::multiply_panel(const PackedMatrix& matrix, int panel, int rows, const float* bias,
                                float* out) const {
    alignas(cache_line_bytes) float sums[tile_rows * panel_outputs];
    const int tiles = divide_rounding_up(rows, tile_rows);
    // Several tiles each fetch a part of the next panel, so that memory is busy throughout their arithmetic.
    TileProduct product{.tile = band_.get(),
                        .panel = matrix.panel(panel),
                        .runs = matrix.runs(),
                        .prefetch = tiles == 1 ? matrix.panel(panel) + stream_ahead_bytes : matrix.panel(panel + 1),
                        .prefetch_bytes_per_input = divide_rounding_up(matrix.bytes_per_input(), tiles),
                        .sums = sums};
    const int first_output = panel * matrix.outputs_per_panel();
    const int columns = std::min(matrix.outputs_per_panel(), matrix.outputs() - first_output);
    const std::int64_t row_stride = matrix.outputs();
    for (int first_row = 0; first_row < rows; first_row += tile_rows) {
        product.rows = std::min(tile_rows, rows - first_row);
        matrix.kernel().multiply(product);
        const TileOutput output{out + first_row * row_stride + first_output, row_stride, product.rows, columns};
        if (matrix.gated()) {
            row_kernels_.write_gated_sums(sums, output);
        } else {
            row_kernels_.write_sums(sums, bias != nullptr ? bias + first_output : nullptr, output);
        }
        product.tile += tile_bytes(matrix);
        product.prefetch += matrix.panel_bytes() / tiles;
    }
}

}  // namespace rankcast::cpu
