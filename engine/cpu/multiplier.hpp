#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "engine/cpu/kernels/rows.hpp"
#include "engine/cpu/packed_matrix.hpp"
#include "engine/cpu/thread_pool.hpp"

namespace rankcast::cpu {

/// Runs matrix products. It packs a band of rows that fits in the cache, and the threads then share out the
/// panels, so that each weight comes from memory once a band. No sum is ever split between threads.
class Multiplier {
public:
    explicit Multiplier(ThreadPool& pool) : pool_(pool) {}

    /// Makes room for products with `matrix`, which then allocate nothing.
    void reserve_for(const PackedMatrix& matrix);

    /// out = in x matrix^T + bias, unless that is null; or, for a gated matrix, its gated activation.
    void multiply(const float* in, int rows, const PackedMatrix& matrix, const float* bias, float* out);

private:
    void multiply_panel(const PackedMatrix& matrix, int panel, int rows, const float* bias, float* out) const;

    ThreadPool& pool_;
    RowKernels row_kernels_ = row_kernels();
    std::shared_ptr<std::byte> band_;
    std::int64_t band_bytes_ = 0;
};

}  // namespace rankcast::cpu
