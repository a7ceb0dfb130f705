#include "sim/cost/kernel_cost.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace rankcast {
namespace {

constexpr int cache_index_bits = 10;

/// Fibonacci hashing: a mixed batch is a round chunk plus a few decodes, so low bits alone would collide.
std::size_t cache_index(int rows) {
    return (static_cast<std::uint32_t>(rows) * 0x9E3779B1U) >> (32 - cache_index_bits);
}

/// A fused residual add and norm reads two tensors and writes two.
constexpr int norm_passes = 4;

/// Sampling widens the logits to 32 bits, then reads or writes them about five times over four kernels.
constexpr int sampling_kernels = 4;
constexpr double sampling_values_per_logit = 10;

}  // namespace

KernelCost::KernelCost(const Model& model, int tp, KvDtype kv_dtype, GpuSheet gpu, const EngineProfile& engine,
                       bool uses_graphs)
    : model_(model),
      shard_(model, tp),
      gpu_(std::move(gpu)),
      curves_(curves_for(gpu_)),
      attention_{shard_.heads, shard_.kv_heads, model.head_size, kv_dtype},
      windowed_share_(static_cast<double>(model.windowed_layers) / model.layers),
      kernel_launch_s_(engine.kernel_launch_s),
      graph_tokens_(uses_graphs ? engine.graph_tokens : 0),
      graphs_cover_prefill_(engine.graphs_cover_prefill),
      recent_(kernel_names.size() << cache_index_bits) {
    KernelCurve without_start_up = curves_.decode_attention;
    without_start_up.start_up_us = 0;
    context_token_s_ = without_start_up.time(attention_work(gpu_, attention_, 1, 1, 0)).total_s();
}

Spent KernelCost::of(Kernel kernel, const BatchHeader& header) const {
    const bool is_per_sample = kernel == Kernel::logits || kernel == Kernel::sample;
    const RowKernels& kernels = row_kernels(kernel, is_per_sample ? header.samples : header.tokens);
    Spent spent = kernels.spent;
    if (kernel == Kernel::attention && header.decodes > 0)
        spent.memory_s += curves_.decode_attention.start_up_us * seconds_per_us;
    if (kernel == Kernel::attention && !header.is_decode_only()) {
        const int queries = header.tokens - header.decodes;
        if (windowed_share_ < 1) spent += prefill_attention(header.full, queries) * (1 - windowed_share_);
        if (windowed_share_ > 0) spent += prefill_attention(header.windowed, queries) * windowed_share_;
    }

    // Outside a graph the GPU idles when the host cannot launch fast enough. The decodes' KV reads are added
    // after this, which keeps the total affine in them.
    const bool is_in_graph = header.tokens <= graph_tokens_ && (graphs_cover_prefill_ || header.is_decode_only());
    if (!is_in_graph) spent.host_s = std::max(0.0, kernels.launches * kernel_launch_s_ - spent.total_s());

    if (kernel == Kernel::attention) {
        const auto mean_layer = [&](auto full, auto windowed) {
            return static_cast<double>(full) + windowed_share_ * static_cast<double>(windowed - full);
        };
        spent.memory_s +=
            context_token_s_ * mean_layer(header.full.decode_context_tokens, header.windowed.decode_context_tokens);
        spent.growth_s =
            context_token_s_ * mean_layer(header.full.growing_decodes, header.windowed.growing_decodes);
    }
    return spent;
}

Spent KernelCost::prefill_attention(const AttentionWork& work, int queries) const {
    return curves_.prefill_attention.time(attention_work(gpu_, attention_, static_cast<double>(work.prefill_pairs),
                                                         static_cast<double>(work.prefill_context_tokens),
                                                         queries));
}

const KernelCost::RowKernels& KernelCost::row_kernels(Kernel kernel, int rows) const {
    RowKernels& cached = recent_[cache_index(rows) * kernel_names.size() + static_cast<std::size_t>(kernel)];
    if (cached.rows != rows) cached = price_rows(kernel, rows);
    return cached;
}

KernelCost::RowKernels KernelCost::price_rows(Kernel kernel, int rows) const {
    RowKernels kernels{rows};
    const double hidden = model_.hidden;
    switch (kernel) {
        case Kernel::embed:
            add_elementwise(kernels, 2 * hidden);
            break;
        case Kernel::attention:
            for (int norm = 0; norm < model_.norms_per_layer / 2; ++norm)
                add_elementwise(kernels, norm_passes * hidden);
            add_matmul(kernels, model_.weights, shard_.qkv);
            for (int pass = 0; pass < (model_.head_norms ? 2 : 1); ++pass) {  // the rotation, after any head norm
                add_elementwise(kernels, 2.0 * (shard_.heads + shard_.kv_heads) * model_.head_size);
            }
            add_elementwise(kernels, 4.0 * shard_.kv_heads * model_.head_size);  // into the KV cache
            ++kernels.launches;                                                  // attention itself
            add_matmul(kernels, model_.weights, shard_.attention_output);
            break;
        case Kernel::mlp:
            for (int norm = 0; norm < model_.norms_per_layer / 2; ++norm)
                add_elementwise(kernels, norm_passes * hidden);
            add_mlp(kernels);
            break;
        case Kernel::logits:
            add_elementwise(kernels, norm_passes * hidden);
            add_matmul(kernels, {}, {shard_.vocabulary, model_.hidden});
            break;
        case Kernel::sample:
            for (int pass = 0; pass < sampling_kernels; ++pass) {
                add_elementwise(kernels, model_.vocabulary * sampling_values_per_logit / sampling_kernels);
            }
            break;
    }
    return kernels;
}

void KernelCost::add_mlp(RowKernels& kernels) const {
    const int picks = std::max(1, model_.experts_per_token);
    double experts_read = 1;
    if (model_.experts > 0) {
        // Tokens are taken to choose their experts evenly and independently.
        experts_read =
            model_.experts * (1 - std::pow(1 - static_cast<double>(picks) / model_.experts, kernels.rows));
        add_matmul(kernels, {}, {model_.experts, model_.hidden});
        add_elementwise(kernels, 2.0 * model_.experts);           // choose
        add_elementwise(kernels, 4.0 * picks);                    // sort by expert
        add_elementwise(kernels, (picks + 1.0) * model_.hidden);  // sum the experts' outputs
    }
    add_matmul(kernels, model_.weights, shard_.mlp_up, picks, experts_read);
    add_elementwise(kernels, picks * static_cast<double>(shard_.mlp_up.outputs + shard_.mlp_width));
    add_matmul(kernels, model_.weights, shard_.mlp_down, picks, experts_read);
}

void KernelCost::add_elementwise(RowKernels& kernels, double values_per_row) const {
    kernels.spent += curves_.elementwise.time(elementwise_work(gpu_, values_per_row * kernels.rows));
    ++kernels.launches;
}

void KernelCost::add_matmul(RowKernels& kernels, const Quantization& weights, Matrix matrix, int rows_per_token,
                            double copies) const {
    const bool is_narrow = matmul_flops_per_s(gpu_, weights) > gpu_.bf16_flops_per_s;
    // A pass over the activations to find their scale. Applying it is part of the measured 8-bit product.
    if (is_narrow && weights.scales_every_step)
        add_elementwise(kernels, rows_per_token * static_cast<double>(matrix.inputs));
    const IdealTime work =
        matmul_work(gpu_, weights, matrix, static_cast<double>(kernels.rows) * rows_per_token, copies);
    kernels.spent += (is_narrow ? curves_.matmul_8_bit : curves_.matmul_16_bit).time(work);
    ++kernels.launches;
}

}  // namespace rankcast
