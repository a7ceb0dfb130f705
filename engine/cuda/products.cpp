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
Layout layout_of_rows(int rows, int width) {
    cublasLtMatrixLayout_t layout = nullptr;
    check_cublas(cublasLtMatrixLayoutCreate(&layout, CUDA_R_16BF, width, rows, width));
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
          weight_(layout_of_rows(outputs, inputs)),
          in_(layout_of_rows(1, inputs)),
          out_(layout_of_rows(1, outputs)) {
        cublasLtMatmulDesc_t operation = nullptr;
        check_cublas(cublasLtMatmulDescCreate(&operation, CUBLAS_COMPUTE_32F, CUDA_R_32F));
        operation_.reset(operation, cublasLtMatmulDescDestroy);
        describe(CUBLASLT_MATMUL_DESC_TRANSA, std::int32_t{CUBLAS_OP_T});
        if (kind == Kind::biased) describe(CUBLASLT_MATMUL_DESC_EPILOGUE, std::uint32_t{CUBLASLT_EPILOGUE_BIAS});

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

    int count() const { return static_cast<int>(algorithms_.size()); }
    void set_bias(const Bf16* bias) { describe(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias); }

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
    template <class Value>
    void describe(cublasLtMatmulDescAttributes_t attribute, Value value) {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): the bias attribute's value is itself a pointer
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
    const auto with_rows = [&](int rows) { return Operands{rows, 1, product.in, product.weight, product.out}; };
    // Planning loads kernels, which may block until the GPU is idle, and the GPU may be waiting for another rank.
    if (plans.count() < product.most_rows) stream_.wait_until_idle();
    while (plans.count() < product.most_rows) plans.plan(with_rows(plans.count() + 1));
    plans.multiply(with_rows(product.rows));
}

void Products::plan(const TiledProduct& product) {
    plans_for(product.outputs, product.inputs, Kind::tiled).plan(operands_of(product));
}

void Products::multiply(const TiledProduct& product) {
    if (!stream_.is_replaying())
        plans_for(product.outputs, product.inputs, Kind::tiled).multiply(operands_of(product));
}

}  // namespace rankcast::cuda
