#pragma once

#include <map>
#include <memory>
#include <tuple>

#include "engine/cuda/kernels/fp8.hpp"
#include "engine/cuda/stream.hpp"

struct cublasLtContext;

namespace rankcast::cuda {

/// out = in x weight^T + bias, all row-major with no gaps.
struct Product {
    int rows = 0;
    int outputs = 0;
    int inputs = 0;
    int most_rows = 0;  ///< that `in` and `out` have room for
    const Bf16* in = nullptr;
    const Bf16* weight = nullptr;
    const Bf16* bias = nullptr;  ///< may be null
    Bf16* out = nullptr;
};

/// Products of one shape, whose matrices lie where three tables in the GPU's memory say, on 16-byte boundaries.
struct TiledProduct {
    int tiles = 0;
    int rows = 0;  ///< of a tile
    int outputs = 0;
    int inputs = 0;
    const Bf16* const* ins = nullptr;
    const Bf16* const* weights = nullptr;
    Bf16* const* outs = nullptr;
};

/// A `Product` of E4M3 values, with no bias. Its rows, like the room for them, are a multiple of `row_multiple`.
struct Fp8Product {
    static constexpr int row_multiple = 8;  ///< the manual asks for 4, and TransformerEngine has met a need for 8

    int rows = 0;
    int outputs = 0;
    int inputs = 0;
    int most_rows = 0;
    const E4m3* in = nullptr;
    const E4m3* weight = nullptr;
    Bf16* out = nullptr;
    /// Of blocks, as cuBLASLt lays them out. Both are null for a product with no scales.
    const float* in_scales = nullptr;
    const float* weight_scales = nullptr;
};

/// Matrix products by cuBLASLt, with sums in float32.
class Products {
public:
    explicit Products(const Stream& stream);
    ~Products();

    /// The first product of a shape, which is the warm-up's, plans it for every number of rows up to `most_rows`,
    /// and may write to all those rows of `out`. Later ones only queue a kernel.
    void multiply(const Product& product);
    void multiply(const Fp8Product& product);

    /// It may run the product, and may block until the GPU is idle.
    void plan(const TiledProduct& product);
    void multiply(const TiledProduct& product);

private:
    class Plans;
    enum class Kind { plain, biased, tiled, fp8, fp8_blocks };

    Plans& plans_for(int outputs, int inputs, Kind kind);

    const Stream& stream_;
    std::shared_ptr<cublasLtContext> library_;
    Array<std::byte> workspace_;
    std::map<std::tuple<int, int, Kind>, std::unique_ptr<Plans>> plans_;  ///< by outputs and inputs
};

}  // namespace rankcast::cuda
