#pragma once

#include <vector>

#include "engine/core/operation.hpp"
#include "sim/cost/engine_profile.hpp"
#include "sim/cost/work.hpp"

namespace rankcast {

/// How long one rank's compute operations take on one kind of GPU.
class KernelCost {
public:
    KernelCost(const Model& model, int tp, KvDtype kv_dtype, GpuSheet gpu, const EngineProfile& engine,
               bool uses_graphs);

    Spent of(Kernel kernel, const BatchHeader& header) const;

private:
    /// The kernels of an operation whose time depends only on the number of rows.
    struct RowKernels {
        int rows = 0;
        int launches = 0;
        Spent spent;
    };

    const RowKernels& row_kernels(Kernel kernel, int rows) const;
    RowKernels price_rows(Kernel kernel, int rows) const;
    void add_mlp(RowKernels& kernels) const;
    void add_elementwise(RowKernels& kernels, double values_per_row) const;
    void add_matmul(RowKernels& kernels, const Quantization& weights, Matrix matrix, int rows_per_token = 1,
                    double copies = 1) const;
    Spent prefill_attention(const AttentionWork& work, int queries) const;

    Model model_;
    Shard shard_;
    GpuSheet gpu_;
    GpuCurves curves_;
    AttentionShape attention_;
    double windowed_share_;       ///< of the layers; a mix of full and windowed layers is priced as their mean
    double context_token_s_ = 0;  ///< to attend to one cached token in a decode
    double kernel_launch_s_;
    int graph_tokens_;
    bool graphs_cover_prefill_;
    mutable std::vector<RowKernels> recent_;  ///< a direct-mapped cache: batch sizes recur, and curves are dear
};

}  // namespace rankcast
