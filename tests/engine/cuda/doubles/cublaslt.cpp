#include <cublasLt.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <numeric>
#include <set>
#include <span>
#include <tuple>
#include <vector>

#include "engine/device/number_formats.hpp"
#include "tests/engine/cuda/doubles/doubles.hpp"

struct cublasLtContext {
    /// m, n, k, the batch count and the algorithm: a heuristic's answer holds only for the problem that it was
    /// asked about.
    std::set<std::tuple<std::uint64_t, std::uint64_t, std::uint64_t, int, std::uint64_t>> plans;
    std::set<std::uint64_t> loaded_algorithms;
};

namespace rankcast::doubles {
namespace {

/// Column-major, which is cuBLASLt's default order.
struct Layout : cublasLtMatrixLayoutOpaque_t {
    std::uint64_t rows;
    std::uint64_t columns;
    std::uint64_t leading_dimension;
    cudaDataType type;
    std::int32_t batch_count = 1;
    std::uint32_t batch_mode = CUBLASLT_BATCH_MODE_STRIDED;

    bool has_batches_of(const Layout& other) const {
        return batch_count == other.batch_count && batch_mode == other.batch_mode;
    }
    bool is_fp8() const { return type == CUDA_R_8F_E4M3; }
    std::size_t bytes() const { return (is_fp8() ? 1 : 2) * ((columns - 1) * leading_dimension + rows); }
};

struct Operation : cublasLtMatmulDescOpaque_t {
    std::int32_t transposes_a = CUBLAS_OP_N;
    std::uint32_t epilogue = CUBLASLT_EPILOGUE_DEFAULT;
    const std::uint16_t* bias = nullptr;
    std::array<std::int32_t, 2> scale_modes{};  ///< of A and B, as are the next
    std::array<const float*, 2> scales{};

    bool scales_blocks() const { return scale_modes != std::array<std::int32_t, 2>{}; }
};

struct Preference : cublasLtMatmulPreferenceOpaque_t {
    std::uint64_t workspace_bytes = 0;
    std::uint32_t reduction_schemes = CUBLASLT_REDUCTION_SCHEME_MASK;
    std::array<std::uint32_t, 4> alignments{256, 256, 256, 256};  ///< in bytes, of A, B, C and D
};

/// D (m x n) = op(A) (m x k) x B (k x n).
struct Problem {
    Operation operation;
    Layout a;
    Layout b;
    Layout d;

    Problem(cublasLtMatmulDesc_t description, cublasLtMatrixLayout_t of_a, cublasLtMatrixLayout_t of_b,
            cublasLtMatrixLayout_t of_d)
        : operation(*static_cast<Operation*>(description)),
          a(*static_cast<Layout*>(of_a)),
          b(*static_cast<Layout*>(of_b)),
          d(*static_cast<Layout*>(of_d)) {}

    bool is_valid() const {
        const bool transposes = operation.transposes_a == CUBLAS_OP_T;
        return (transposes ? a.columns : a.rows) == d.rows && (transposes ? a.rows : a.columns) == b.rows &&
               b.columns == d.columns && a.leading_dimension >= a.rows && b.leading_dimension >= b.rows &&
               d.leading_dimension >= d.rows && a.has_batches_of(d) && b.has_batches_of(d) && d.batch_count > 0;
    }

    /// The manual's conditions on FP8, and on its scales for blocks.
    bool is_supported() const {
        if (!a.is_fp8())
            return !b.is_fp8() && !d.is_fp8() && !operation.scales_blocks() &&
                   operation.scales == Operation().scales;
        const int capability = 10 * setting("DOUBLE_MAJOR", 9);
        if (capability < 89 || !b.is_fp8() || d.is_fp8() || operation.transposes_a != CUBLAS_OP_T) return false;
        if (a.leading_dimension % 16 != 0 || b.leading_dimension % 16 != 0 || d.leading_dimension % 8 != 0)
            return false;
        return !operation.scales_blocks() || (capability == 90 && d.rows % 4 == 0 && d.columns % 4 == 0 &&
                                              d.batch_mode == CUBLASLT_BATCH_MODE_STRIDED);
    }

    std::uint64_t inner_blocks() const { return (b.rows + 127) / 128; }
    std::uint64_t a_scale_stride() const { return (inner_blocks() + 3) / 4 * 4; }

    void solve_in_fp8(const std::uint8_t* a_values, const std::uint8_t* b_values, std::uint16_t* d_values) const {
        for (std::uint64_t column = 0; column < d.columns; ++column) {
            for (std::uint64_t row = 0; row < d.rows; ++row) {
                float sum = 0;
                for (std::uint64_t block = 0; block < inner_blocks(); ++block) {
                    float block_sum = 0;
                    for (std::uint64_t inner = 128 * block; inner < std::min(128 * block + 128, b.rows); ++inner)
                        block_sum += e4m3_values[a_values[row * a.leading_dimension + inner]] *
                                     e4m3_values[b_values[column * b.leading_dimension + inner]];
                    if (operation.scales_blocks())
                        block_sum *= operation.scales[0][row / 128 * a_scale_stride() + block] *
                                     operation.scales[1][block * d.columns + column];
                    sum += block_sum;
                }
                d_values[column * d.leading_dimension + row] = bf16_from_float(sum);
            }
        }
    }

    void solve(const std::uint16_t* a_values, const std::uint16_t* b_values, std::uint16_t* d_values) const {
        const bool transposes = operation.transposes_a == CUBLAS_OP_T;
        const std::uint64_t row_step = transposes ? a.leading_dimension : 1;
        const std::uint64_t inner_step = transposes ? 1 : a.leading_dimension;
        for (std::uint64_t column = 0; column < d.columns; ++column) {
            for (std::uint64_t row = 0; row < d.rows; ++row) {
                float sum = 0;
                for (std::uint64_t inner = 0; inner < b.rows; ++inner) {
                    sum += float_from_bf16(a_values[row * row_step + inner * inner_step]) *
                           float_from_bf16(b_values[column * b.leading_dimension + inner]);
                }
                if (operation.epilogue == CUBLASLT_EPILOGUE_BIAS) sum += float_from_bf16(operation.bias[row]);
                d_values[column * d.leading_dimension + row] = bf16_from_float(sum);
            }
        }
    }
};

template <class Value>
cublasStatus_t assign(Value& attribute, const void* value, std::size_t bytes) {
    if (bytes != sizeof(Value)) return CUBLAS_STATUS_INVALID_VALUE;
    std::memcpy(&attribute, value, bytes);
    return CUBLAS_STATUS_SUCCESS;
}

bool is_aligned(const void* address, std::uint64_t bytes) {
    return reinterpret_cast<std::uintptr_t>(address) % bytes == 0;
}

void require_matrices(const Problem& problem, const void* a, const void* b, const void* d,
                      std::uint64_t alignment) {
    require(d != a && d != b, "D overlaps neither A nor B");
    require(is_aligned(a, alignment) && is_aligned(b, alignment) && is_aligned(d, alignment),
            "matrices are as aligned as the heuristic was told");
    require(is_gpu_memory(a, problem.a.bytes()) && is_gpu_memory(b, problem.b.bytes()) &&
                is_gpu_memory(d, problem.d.bytes()),
            "each matrix, with its leading dimension, lies inside its buffer");
}

void require_fp8_scales(const Problem& problem) {
    const Operation& operation = problem.operation;
    require(operation.epilogue == CUBLASLT_EPILOGUE_DEFAULT, "this double adds no bias in FP8");
    if (!operation.scales_blocks())
        return require(operation.scales == Operation().scales, "this double has no scales for whole tensors");
    require(operation.scale_modes == std::array<std::int32_t, 2>{CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F,
                                                                 CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F},
            "this double scales A by squares and B by vectors");
    require(is_aligned(operation.scales[0], 16) && is_aligned(operation.scales[1], 16),
            "scales are aligned to 16 bytes");
    require(is_gpu_memory(operation.scales[0], 4 * problem.a_scale_stride() * ((problem.d.rows + 127) / 128)) &&
                is_gpu_memory(operation.scales[1], 4 * problem.inner_blocks() * problem.d.columns),
            "there is a scale for each block, with A's padded to fours");
}

/// The arrays are read when the product runs, and not when it is queued.
void solve_batch(const Problem& problem, const void* a, const void* b, void* d, std::uint64_t alignment) {
    const std::size_t count = problem.d.batch_count;
    for (const void* array : {a, b, static_cast<const void*>(d)})
        require(is_gpu_memory(array, count * sizeof(void*)), "an array of pointers has one for each product");
    const std::span outputs(static_cast<std::uint16_t* const*>(d), count);
    const std::set<std::uint16_t*> in_order(outputs.begin(), outputs.end());
    const auto overlap = [&](const std::uint16_t* one, const std::uint16_t* next) {
        return one + problem.d.bytes() / 2 > next;
    };
    require(in_order.size() == count && std::ranges::adjacent_find(in_order, overlap) == in_order.end(),
            "the outputs of a batch do not overlap");
    for (std::size_t index = 0; index < count; ++index) {
        const std::uint16_t* own_a = static_cast<const std::uint16_t* const*>(a)[index];
        const std::uint16_t* own_b = static_cast<const std::uint16_t* const*>(b)[index];
        require_matrices(problem, own_a, own_b, outputs[index], alignment);
        problem.solve(own_a, own_b, outputs[index]);
    }
}

}  // namespace
}  // namespace rankcast::doubles

using namespace rankcast::doubles;

const char* cublasLtGetStatusString(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INVALID_VALUE ? "an unsupported value or parameter" : "an error of the double";
}

const char* cublasLtGetStatusName(cublasStatus_t /*status*/) {
    return "cublasStatus";
}

cublasStatus_t cublasLtCreate(cublasLtHandle_t* library) {
    *library = new cublasLtContext;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtDestroy(cublasLtHandle_t library) {
    delete library;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutCreate(cublasLtMatrixLayout_t* layout, cudaDataType type, std::uint64_t rows,
                                          std::uint64_t columns, std::int64_t leading_dimension) {
    if (type != CUDA_R_16BF && type != CUDA_R_8F_E4M3) return CUBLAS_STATUS_NOT_SUPPORTED;
    if (is_planted("long-leading-dimension")) ++leading_dimension;
    if (is_planted("short-leading-dimension")) --leading_dimension;
    *layout = new Layout{{}, rows, columns, static_cast<std::uint64_t>(leading_dimension), type};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatrixLayoutSetAttribute(cublasLtMatrixLayout_t layout,
                                                cublasLtMatrixLayoutAttribute_t attribute, const void* value,
                                                std::size_t bytes) {
    auto& matrix = *static_cast<Layout*>(layout);
    if (attribute == CUBLASLT_MATRIX_LAYOUT_COLS) return assign(matrix.columns, value, bytes);
    if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT) return assign(matrix.batch_count, value, bytes);
    if (attribute == CUBLASLT_MATRIX_LAYOUT_BATCH_MODE) return assign(matrix.batch_mode, value, bytes);
    return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatrixLayoutDestroy(cublasLtMatrixLayout_t layout) {
    delete static_cast<Layout*>(layout);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescCreate(cublasLtMatmulDesc_t* operation, cublasComputeType_t compute,
                                        cudaDataType_t scale) {
    if (compute != CUBLAS_COMPUTE_32F || scale != CUDA_R_32F) return CUBLAS_STATUS_NOT_SUPPORTED;  // with BF16
    *operation = new Operation{};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulDescSetAttribute(cublasLtMatmulDesc_t description,
                                              cublasLtMatmulDescAttributes_t attribute, const void* value,
                                              std::size_t bytes) {
    auto& operation = *static_cast<Operation*>(description);
    if (attribute == CUBLASLT_MATMUL_DESC_TRANSA) return assign(operation.transposes_a, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_EPILOGUE) return assign(operation.epilogue, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_BIAS_POINTER) return assign(operation.bias, value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_A_SCALE_MODE) return assign(operation.scale_modes[0], value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_B_SCALE_MODE) return assign(operation.scale_modes[1], value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_A_SCALE_POINTER) return assign(operation.scales[0], value, bytes);
    if (attribute == CUBLASLT_MATMUL_DESC_B_SCALE_POINTER) return assign(operation.scales[1], value, bytes);
    return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulDescDestroy(cublasLtMatmulDesc_t operation) {
    delete static_cast<Operation*>(operation);
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceCreate(cublasLtMatmulPreference_t* preference) {
    *preference = new Preference{};
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmulPreferenceSetAttribute(cublasLtMatmulPreference_t handle,
                                                    cublasLtMatmulPreferenceAttributes_t attribute,
                                                    const void* value, std::size_t bytes) {
    auto& preference = *static_cast<Preference*>(handle);
    if (attribute == CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES)
        return assign(preference.workspace_bytes, value, bytes);
    if (attribute == CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK)
        return assign(preference.reduction_schemes, value, bytes);
    if (attribute >= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES &&
        attribute <= CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES)
        return assign(preference.alignments.at(attribute - CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES), value,
                      bytes);
    return CUBLAS_STATUS_NOT_SUPPORTED;
}

cublasStatus_t cublasLtMatmulPreferenceDestroy(cublasLtMatmulPreference_t preference) {
    delete static_cast<Preference*>(preference);
    return CUBLAS_STATUS_SUCCESS;
}

/// As the real one does, it picks other kernels as n grows, and may use all the workspace that it is offered.
cublasStatus_t cublasLtMatmulAlgoGetHeuristic(cublasLtHandle_t library, cublasLtMatmulDesc_t operation,
                                              cublasLtMatrixLayout_t a, cublasLtMatrixLayout_t b,
                                              cublasLtMatrixLayout_t /*c*/, cublasLtMatrixLayout_t d,
                                              cublasLtMatmulPreference_t preference, int wanted,
                                              cublasLtMatmulHeuristicResult_t results[], int* count) {
    const Problem problem(operation, a, b, d);
    if (!problem.is_valid() || wanted < 1) return CUBLAS_STATUS_INVALID_VALUE;
    if (!problem.is_supported()) return CUBLAS_STATUS_NOT_SUPPORTED;
    require(problem.d.columns > 1 || problem.d.batch_count > 1 || !has_queued_work(),
            "planning, which may block, begins on an idle GPU");
    note(!problem.a.is_fp8() ? "plan" : problem.operation.scales_blocks() ? "plan FP8 in blocks" : "plan FP8");
    const std::uint64_t workspace_bytes = static_cast<Preference*>(preference)->workspace_bytes;
    const std::uint64_t alignment = std::ranges::max(static_cast<Preference*>(preference)->alignments);
    results[0] = {{{std::bit_width(problem.d.columns) / 2, workspace_bytes, alignment}},
                  workspace_bytes,
                  CUBLAS_STATUS_SUCCESS};
    library->plans.emplace(problem.d.rows, problem.d.columns, problem.b.rows, problem.d.batch_count,
                           results[0].algo.data[0]);
    *count = 1;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasLtMatmul(cublasLtHandle_t library, cublasLtMatmulDesc_t operation, const void* alpha,
                              const void* a, cublasLtMatrixLayout_t a_layout, const void* b,
                              cublasLtMatrixLayout_t b_layout, const void* beta, const void* c,
                              cublasLtMatrixLayout_t c_layout, void* d, cublasLtMatrixLayout_t d_layout,
                              const cublasLtMatmulAlgo_t* algorithm, void* workspace, std::size_t workspace_bytes,
                              cudaStream_t stream) {
    const Problem problem(operation, a_layout, b_layout, d_layout);
    if (!problem.is_valid() || workspace_bytes < algorithm->data[1] || !is_aligned(workspace, 256))
        return CUBLAS_STATUS_INVALID_VALUE;
    require(*static_cast<const float*>(alpha) == 1 && *static_cast<const float*>(beta) == 0,
            "this double has only plain products");
    require(c != d || c_layout == d_layout, "a product in place has one layout for C and D");
    require(is_gpu_memory(workspace, workspace_bytes), "the workspace lies inside its buffer");
    const std::uint64_t alignment = algorithm->data[2];
    const bool has_arrays = problem.d.batch_mode == CUBLASLT_BATCH_MODE_POINTER_ARRAY;
    require(has_arrays || problem.d.batch_count == 1, "this double has no strided batches");
    if (problem.a.is_fp8()) require_fp8_scales(problem);
    if (!has_arrays) require_matrices(problem, a, b, d, alignment);
    require(problem.operation.epilogue != CUBLASLT_EPILOGUE_BIAS ||
                is_gpu_memory(problem.operation.bias, 2 * problem.d.rows),
            "the bias has a value for each row of D");
    require(library->plans.contains(
                {problem.d.rows, problem.d.columns, problem.b.rows, problem.d.batch_count, algorithm->data[0]}),
            "an algorithm is used for a problem that it was chosen for");
    if (library->loaded_algorithms.insert(algorithm->data[0]).second) note("load kernel");
    const cudaError_t status = enqueue(stream, [=] {
        if (has_arrays) {
            solve_batch(problem, a, b, d, alignment);
        } else if (problem.a.is_fp8()) {
            problem.solve_in_fp8(static_cast<const std::uint8_t*>(a), static_cast<const std::uint8_t*>(b),
                                 static_cast<std::uint16_t*>(d));
        } else {
            problem.solve(static_cast<const std::uint16_t*>(a), static_cast<const std::uint16_t*>(b),
                          static_cast<std::uint16_t*>(d));
        }
        return true;
    });
    return status == cudaSuccess ? CUBLAS_STATUS_SUCCESS : CUBLAS_STATUS_EXECUTION_FAILED;
}
