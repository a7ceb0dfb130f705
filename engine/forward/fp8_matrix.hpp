#pragma once

#include "engine/forward/safetensors.hpp"
#include "engine/forward/weight_store.hpp"

namespace rankcast {

/// A matrix of E4M3 values, with one scale for all of it, for each row or for each block.
class Fp8Matrix {
public:
    /// `format` gives the size of a block. `place` is blamed for `scales` that fit no such scheme.
    Fp8Matrix(const TensorSpec& spec, const std::byte* values, const SafetensorsFile::Tensor& scales,
              const Quantization& format, const std::string& place);

    /// Writes each value times its scale, in float32.
    void widen(Extent rows, Extent columns, std::byte* out) const;
    void copy(Extent rows, Extent columns, std::byte* out) const;
    /// Nothing if the part's scales are neither by rows nor by whole blocks of the usual size.
    std::optional<Fp8Scales> scales_of(Extent rows, Extent columns) const;

private:
    float scale_at(std::int64_t row, int column) const;

    const std::byte* values_;
    int columns_;
    const std::byte* scales_;
    StoredDtype scale_dtype_ = StoredDtype::f32;
    int block_rows_;
    int block_columns_;
};

}  // namespace rankcast
