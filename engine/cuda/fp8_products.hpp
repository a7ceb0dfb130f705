#pragma once

#include <initializer_list>
#include <memory>

#include "engine/cuda/products.hpp"
#include "engine/cuda/staging.hpp"

namespace rankcast::cuda {

struct Fp8Weight final : Weight {
    int rows = 0;
    int columns = 0;
    bool has_blocks = false;
    Array<E4m3> values;
    Array<float> scales;
};

/// Products whose weights stay in FP8, and whose inputs are rounded to it, with scales found in each step.
class Fp8Products {
public:
    /// `code_version` is the compute capability that our kernels were made for, times ten.
    Fp8Products(const cudaDeviceProp& properties, int code_version, const Stream& stream, Staging& staging,
                Products& products);

    void prepare(int most_rows);

    /// The matrices one below the other. Null if they must be widened for this GPU.
    std::unique_ptr<Fp8Weight> load(std::initializer_list<const MatrixSource*> sources);

    /// `bias` may be null.
    void multiply(const Bf16* in, const Fp8Weight& weight, const Bf16* bias, int rows, Bf16* out);

private:
    void make_room_for_products();

    bool has_arithmetic_;
    bool scales_blocks_;
    const Stream& stream_;
    Staging& staging_;
    Products& products_;
    int most_rows_ = 0;
    int most_inputs_ = 0;
    int most_outputs_ = 0;
    Array<E4m3> narrowed_;
    Array<float> row_scales_;
    Array<Bf16> sums_;
};

}  // namespace rankcast::cuda
