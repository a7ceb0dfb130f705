#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/units.hpp"
#include "engine/cpu/kernels/product.hpp"
#include "engine/cpu/pages.hpp"

namespace rankcast::cpu {

/// A matrix cut into panels, each laid out in the order in which its kernel reads it, and padded with zeros.
class PackedMatrix final : public Weight {
public:
    /// With `up`, `source` is the gate, and each panel has the same outputs of both: the gate's, then `up`'s.
    PackedMatrix(const MatrixSource& source, const MatrixSource* up, const ProductKernel& kernel,
                 HugePageArena& arena);

    const ProductKernel& kernel() const { return kernel_; }
    int outputs() const { return outputs_; }
    int inputs() const { return inputs_; }
    bool gated() const { return gated_; }
    int runs() const { return divide_rounding_up(inputs_, run_inputs); }
    int outputs_per_panel() const { return gated_ ? panel_outputs / 2 : panel_outputs; }
    int panels() const { return divide_rounding_up(outputs_, outputs_per_panel()); }
    int bytes_per_input() const { return panel_outputs * bytes_per_value(kernel_.weight_dtype); }
    std::int64_t panel_bytes() const { return std::int64_t{runs()} * run_inputs * bytes_per_input(); }
    const std::byte* panel(int index) const { return panels_.get() + index * panel_bytes(); }

    /// Widens one output's weights: a row of the source.
    void read_row(int output, float* out) const;

private:
    void pack(const MatrixSource& source, int first_slot);

    ProductKernel kernel_;
    int outputs_;
    int inputs_;
    bool gated_;
    std::shared_ptr<std::byte> panels_;
};

}  // namespace rankcast::cpu
