#pragma once

#include <optional>
#include <vector>

#include "deployment/engines/engine_release.hpp"
#include "deployment/engines/graph_sizes.hpp"
#include "deployment/load_balancing.hpp"
#include "engine/core/operation.hpp"
#include "sim/cost/expert_load.hpp"
#include "sim/cost/work.hpp"

namespace rankcast {

/// How long one rank's compute operations take on one kind of GPU.
class KernelCost {
public:
    struct Options {
        Split split;
        KvDtype kv_dtype = KvDtype::bf16;
        GraphSizes graphs;
        bool quantizes_at_load = false;
        int cache_index_bits = 10;              ///< fewer suit a caller that prices only a few batches
        bool is_crowded = false;                ///< other ranks share its host
        std::optional<double> expert_skew = 0;  ///< if none, the usual
        double offloaded_share = 0;             ///< of the layers' weights, which are read from host memory
        bool is_sent_own_rows = false;          ///< by an all-to-all; otherwise its experts are shown every token
        bool balances_experts = false;
        std::optional<OverlapThresholds> overlap;
    };

    KernelCost(const Model& model, const GpuSheet& gpu, const GpuCurves& curves, const EngineRelease& engine,
               const Options& options);

    const Model& model() const { return model_; }
    const EngineCosts& costs() const { return costs_; }
    const Split& split() const { return split_; }

    /// The GPU's own time. `Kernel::draft` is not priced here, since it runs another model.
    Spent of(Kernel kernel, const BatchHeader& header) const;

    /// Outside a graph, the GPU idles when the host cannot launch a layer's kernels as fast as they run. This is a
    /// quick test that rules that out for most batches.
    bool may_wait_for_launches(const BatchHeader& header) const {
        return !is_in_graph(header) && launch_lead_s(header) > 0;
    }
    /// How long it idles in a layer whose collectives take `collectives_s`. The decodes' KV reads are taken to
    /// hide none of it, which keeps a step affine in them.
    double launch_wait_s(const BatchHeader& header, double collectives_s) const;
    /// The times above are yet to be multiplied by this.
    double time_ratio() const { return costs_.gpu_time_ratio; }

    /// The size of the all-reduce after each half of a layer.
    double layer_output_bytes(const BatchHeader& header) const {
        return static_cast<double>(header.tokens) * model_.hidden * model_.value_bytes;
    }

    /// Of a token's values, as its experts take them.
    double expert_input_value_bytes() const;

    /// The rows that a rank's kernels run on, and those that coupled replicas have in all, each with any padding.
    int rows(const BatchHeader& header) const;
    int routed_rows(const BatchHeader& header) const;
    ExpertLoad busiest_experts(int routed_rows) const {
        return expert_load(model_, split_, routed_rows, expert_skew_, balances_experts_);
    }

    /// The parts in which the layers run a batch: 2 if each computes while the other exchanges its tokens.
    int micro_batches(const BatchHeader& header) const {
        if (!overlap_) return 1;
        const int least_tokens = header.is_decode_only() ? overlap_->decode_tokens : overlap_->prefill_tokens;
        return header.all_tokens / split_.replicas >= least_tokens ? 2 : 1;
    }
    /// What is left of one such exchange by both halves. One runs beside attention and the other beside the
    /// experts. The decodes' KV reads are taken to hide none of it, which keeps a step affine in them.
    double exposed_exchange_s(const BatchHeader& header, double half_s) const;

private:
    /// The kernels of an operation whose time depends only on the number of rows.
    struct RowKernels {
        int rows = 0;
        double launches = 0;
        Spent spent;
    };

    /// Attention for a given number of decodes, in a layer that is the mean of the model's attention layers.
    struct Decodes {
        int count = 0;
        int queries = 0;  ///< of each
        double fixed_s = 0;
        double full_token_s = 0;
        double windowed_token_s = 0;
    };

    bool is_in_graph(const BatchHeader& header) const { return graphs_.rows_for(header) > 0; }
    const PartShard& part(LayerPart which) const { return parts_[static_cast<std::size_t>(which)]; }
    RowKernels layer_kernels(Kernel kernel, const BatchHeader& header) const;
    double launch_s(const BatchHeader& header) const;
    double launch_lead_s(const BatchHeader& header) const;
    std::size_t cache_index(int rows) const;
    const Decodes& decodes(const BatchHeader& header) const;
    std::pair<double, double> price_decodes(const ContextRead& read, int count, int queries) const;
    std::pair<double, double> price_latent_decodes(const ContextRead& read, int count, int queries) const;
    Spent scan(const BatchHeader& header) const;
    Spent prefill_attention(const BatchHeader& header) const;
    const RowKernels& row_kernels(Kernel kernel, int rows) const;
    RowKernels price_rows(Kernel kernel, int rows) const;
    RowKernels price_attention(int rows) const;
    RowKernels price_part(LayerPart which, int rows) const;
    void add_uncounted(RowKernels& kernels, LayerPart which) const;
    double uncrowded_share(int rows, const ExpertLoad& busiest) const;
    void add_experts(RowKernels& kernels) const;
    void add_elementwise(RowKernels& kernels, double values_per_row) const;
    void add_matmul(RowKernels& kernels, const Quantization& weights, Matrix matrix,
                    double start_up_ratio = 1) const;
    void add_host_reads(RowKernels& kernels, const Quantization& weights, Matrix matrix, double copies) const;
    void add_narrowing(RowKernels& kernels, const Quantization& weights, double values_per_row) const;
    KernelCurve matmul_curve(const Quantization& weights) const;

    Model model_;
    Split split_;
    Shard shard_;
    std::vector<PartShard> parts_;  ///< by `LayerPart`
    /// Likewise, and then by product. A kind of matrix is priced as most layers store it.
    std::vector<std::vector<Quantization>> formats_;
    Quantization expert_format_;
    std::vector<ContextRead> reads_;
    double attention_layers_;  ///< at least 1
    double expert_skew_;
    double offloaded_share_;
    bool is_sent_own_rows_;
    bool balances_experts_;
    std::optional<OverlapThresholds> overlap_;
    GpuSheet gpu_;
    GpuSheet uncrowded_gpu_;
    EngineCosts costs_;
    GpuCurves curves_;  ///< as this engine's kernels follow them
    ExpertCurve expert_curve_;
    KernelCurve delta_scan_;
    Kernel usual_mixer_;
    double scale_row_s_;  ///< see `DerivedRates::amd_scale_row_ns`
    GraphSizes graphs_;
    // Direct-mapped caches: batch sizes recur, and curves are dear.
    int cache_index_bits_;
    mutable std::vector<RowKernels> recent_rows_;
    mutable std::vector<Decodes> recent_decodes_;
};

}  // namespace rankcast
