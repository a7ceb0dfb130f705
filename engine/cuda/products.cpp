#include "engine/cuda/products.hpp"

#include <cublasLt.h>
#include <fmt/format.h>

#include <array>
#include <set>

#include "base/units.hpp"

namespace rankcast::cuda {
namespace {

/// What cuBLAS recommends from Hopper on. Earlier GPUs need less.
constexpr std::uint64_t workspace_bytes = 32 * mebibyte;

void check_cublas(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return;
    const std::string message =
        fmt::format("cuBLASLt failed: {} ({}).", cublasLtGetStatusString(status), cublasLtGetStatusName(status));
    if (status == CUBLAS_STATUS_ALLOC_FAILED)
        throw GpuFault("out-of-memory", message,
                       "stop other programs on the GPU, or lower --gpu-memory-utilization");
    throw GpuFault("cuda-error", message, "run it again with CUBLASLT_LOG_LEVEL=1 to see why");
}

using Layout = std::shared_ptr<cublasLtMatrixLayoutOpaque_t>;

/// cuBLAS is column-major, so it sees each of our matrices transposed: our rows are its columns.
Layout layout_of_rows(int rows, int width, cudaDataType type) {
    cublasLtMatrixLayout_t layout = nullptr;
    check_cublas(cublasLtMatrixLayoutCreate(&layout, type, width, rows, width));
    return {layout, cublasLtMatrixLayoutDestroy};
}

template <class Value>
void set_attribute(const Layout& layout, cublasLtMatrixLayoutAttribute_t attribute, Value value) {
    check_cublas(cublasLtMatrixLayoutSetAttribute(layout.get(), attribute, &value, sizeof value));
}

/// What may differ between products of one shape. With tiles, the addresses are those of the tables.
struct Operands {
    int rows;
    int tiles;
    const void* in;
    const void* weight;
    void* out;
};

Operands operands_of(const TiledProduct& product) {
    return {product.rows, product.tiles, product.ins, product.weights, const_cast<Bf16**>(product.outs)};
}

}  // namespace

/// One shape, as cuBLAS sees it: out (outputs x rows) = weight (inputs x outputs)^T x in (inputs x rows).
class Products::Plans {
public:
    Plans(const Products& owner, int outputs, int inputs, Kind kind)
        : owner_(owner),
          is_tiled_(kind == Kind::tiled),
          weight_(layout_of_rows(outputs, inputs, input_type(kind))),
          in_(layout_of_rows(1, inputs, input_type(kind))),
          out_(layout_of_rows(1, outputs, CUDA_R_16BF)) {
        cublasLtMatmulDesc_t operation = nullptr;
        check_cublas(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
        operation_.reset(operation, cublasLtMatmulDescDestroy);
        describe(CUBLASLT_MATMUL_DESC_TRANSA, std::int32_t{CUBLAS_OP_T});
        if (kind == Kind::biased) describe(CUBLASLT_MATMUL_DESC_EPILOGUE, std::uint32_t{CUBLASLT_EPILOGUE_BIAS});
        if (kind == Kind::fp8_blocks) {
            describe(CUBLASLT_MATMUL_DESC_A_SCALE_MODE, std::int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F});
            describe(CUBLASLT_MATMUL_DESC_B_SCALE_MODE, std::int32_t{CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F});
        }

        cublasLtMatmulPreference_t preference = nullptr;
        check_cublas(cublasLtMatmulPreferenceCreate(&preference));
        preference_.reset(preference, cublasLtMatmulPreferenceDestroy);
        prefer(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, workspace_bytes);
        // The other ways to join the parts of a split sum round each part to BF16.
        prefer(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
        if (!is_tiled_) return;
        for (const Layout* layout : {&weight_, &in_, &out_})
            set_attribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_MODE,
                          std::uint32_t{CUBLASLT_BATCH_MODE_POINTER_ARRAY});
        for (const auto matrix :
             {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
            prefer(matrix, std::uint32_t{vector_values * sizeof(Bf16)});
    }

    void set_bias(const Bf16* bias) { describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias); }

    void set_scales(const float* weight_scales, const float* in_scales) {
        describe(CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, weight_scales);
        describe(CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, in_scales);
    }

    /// For every multiple of `step` rows that has no plan yet.
    void plan_up_to(int most_rows, int step, Operands operands) {
        operands.rows = step * (static_cast<int>(algorithms_.size()) + 1);
        // Planning loads kernels, which may block until the GPU is idle, and it may be waiting for another rank.
        if (operands.rows <= most_rows) owner_.stream_.wait_until_idle();
        for (; operands.rows <= most_rows; operands.rows += step) plan(operands);
    }

    /// It takes the library's first choice. Timing several would let the same seed give other tokens.
    void plan(const Operands& operands) {
        set_size(operands);
        cublasLtMatmulHeuristicResult_t choice{};
        int choices = 0;
        check_cublas(cublasLtMatmulAlgoGetHeuristic(owner_.library_.get(), operation_.get(), weight_.get(),
                                                    in_.get(), out_.get(), out_.get(), preference_.get(), 1,
                                                    &choice, &choices));
        check_cublas(choices == 1 ? choice.state : CUBLAS_STATUS_NOT_SUPPORTED);
        algorithms_[{operands.rows, operands.tiles}] = choice.algo;
        // CUDA loads a kernel at its first launch, which must not fall inside a step.
        if (loaded_.insert(std::to_array(choice.algo.data)).second) multiply(operands);
    }

    void multiply(const Operands& operands) {
        constexpr float one = 1;
        constexpr float zero = 0;
        set_size(operands);
        check_cublas(cublasLtMatmul(owner_.library_.get(), operation_.get(), &one, operands.weight, weight_.get(),
                                    operands.in, in_.get(), &zero, operands.out, out_.get(), operands.out,
                                    out_.get(), &algorithms_.at({operands.rows, operands.tiles}),
                                    owner_.workspace_.data(), workspace_bytes, owner_.stream_.handle()));
    }

private:
    static cudaDataType input_type(Kind kind) {
        return kind == Kind::fp8 || kind == Kind::fp8_blocks ? CUDA_R_8F_E4M3 : CUDA_R_16BF;
    }

    template <class Value>
    void describe(cublasLtMatmulDescAttributes_t attribute, Value value) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): some attributes' values are themselves pointers
        check_cublas(cublasLtMatmulDescSetAttribute(operation_.get(), attribute, &value, sizeof(Value)));
    }

    template <class Value>
    void prefer(cublasLtMatmulPreferenceAttributes_t attribute, Value value) {
        check_cublas(cublasLtMatmulPreferenceSetAttribute(preference_.get(), attribute, &value, sizeof(Value)));
    }

    void set_size(const Operands& operands) {
        for (const Layout* layout : {&in_, &out_})
            set_attribute(*layout, CUBLASLT_MATRIX_LAYOUT_COLS, static_cast<std::uint64_t>(operands.rows));
        if (!is_tiled_) return;
        for (const Layout* layout : {&weight_, &in_, &out_})
            set_attribute(*layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT, std::int32_t{operands.tiles});
    }

    const Products& owner_;
    bool is_tiled_;
    Layout weight_;
    Layout in_;
    Layout out_;
    std::shared_ptr<cublasLtMatmulDescOpaque_t> operation_;
    std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference_;
    std::map<std::pair<int, int>, cublasLtMatmulAlgo_t> algorithms_;  ///< by rows and tiles
    std::set<decltype(std::to_array(cublasLtMatmulAlgo_t{}.data))> loaded_;
};

Products::Products(const Stream& stream) : stream_(stream), workspace_(workspace_bytes) {
    cublasLtHandle_t library = nullptr;
    check_cublas(cublasLtCreate(&library));
    library_.reset(library, cublasLtDestroy);
}

Products::~Products() = default;

Products::Plans& Products::plans_for(int outputs, int inputs, Kind kind) {
    std::unique_ptr<Plans>& plans = plans_[{outputs, inputs, kind}];
    if (!plans) plans = std::make_unique<Plans>(*this, outputs, inputs, kind);
    return *plans;
}

void Products::multiply(const Product& product) {
    if (stream_.is_replaying() || product.rows == 0) return;
    Plans& plans = plans_for(product.outputs, product.inputs, product.bias != nullptr ? Kind::biased : Kind::plain);
    if (product.bias != nullptr) plans.set_bias(product.bias);
    const Operands operands{product.rows, 1, product.in, product.weight, product.out};
    plans.plan_up_to(product.most_rows, 1, operands);
    plans.multiply(operands);
}

void Products::multiply(const Fp8Product& product) {
    if (stream_.is_replaying() || product.rows == 0) return;
    const bool has_scales = product.weight_scales != nullptr;
    Plans& plans = plans_for(product.outputs, product.inputs, has_scales ? Kind::fp8_blocks : Kind::fp8);
    if (has_scales) plans.set_scales(product.weight_scales, product.in_scales);
    const Operands operands{product.rows, 1, product.in, product.weight, product.out};
    plans.plan_up_to(product.most_rows, Fp8Product::row_multiple, operands);
    plans.multiply(operands);
}

void Products::plan(const TiledProduct& product) {
    plans_for(product.outputs, product.inputs, Kind::tiled).plan(operands_of(product));
}

void Products::multiply(const TiledProduct& product) {
    if (!stream_.is_replaying())
        plans_for(product.outputs, product.inputs, Kind::tiled).multiply(operands_of(product));
}

}  // namespace rankcast::cuda
