#include "sim/cost/kernel_cost.hpp"

#include <algorithm>
#include <cmath>

#include "base/units.hpp"
#include "sim/cost/engine_curves.hpp"

namespace rankcast {
namespace {

constexpr int sampling_kernels = 4;
/// The choice, the sort, the copy to the experts, two products with an activation between them, and the sum.
constexpr int expert_kernels = 7;

std::vector<PartShard> parts_of(const Model& model, int tp) {
    std::vector<PartShard> parts;
    parts.reserve(layer_parts.size());
    for (const LayerPart which : layer_parts) parts.emplace_back(model, tp, which);
    return parts;
}

std::vector<std::vector<Quantization>> usual_formats(const Model& model, const std::vector<PartShard>& parts) {
    std::vector<std::vector<Quantization>> by_part(layer_parts.size());
    for (const LayerPart which : layer_parts) {
        const auto index = static_cast<std::size_t>(which);
        for (const PartShard::Product& product : parts[index].products)
            by_part[index].push_back(model.usual_format(which, product.projection));
    }
    return by_part;
}

bool has_delta_rule(const Model& model) {
    const StateSpace::Kind kind = model.state_space.kind;
    return kind != StateSpace::Kind::mamba2 && kind != StateSpace::Kind::convolution;
}

/// Of a prompt's attention, over what the curves give. They were timed on heads of 128 values.
double narrow_head_ratio(const AttentionShape& shape, double softmax_values) {
    constexpr double timed_size = 128;
    return std::max(1.0, (1 + softmax_values / shape.product_size) / (1 + softmax_values / timed_size));
}

int attention_layers(const Model& model) {
    return model.layers_with(LayerPart::attention) + model.layers_with(LayerPart::windowed_attention);
}

}  // namespace

KernelCost::KernelCost(const Model& model, const GpuSheet& gpu, const GpuCurves& curves,
                       const EngineRelease& engine, const Options& options)
    : model_(model),
      split_(options.split),
      shard_(model, split_),
      parts_(parts_of(model, split_.tp)),
      formats_(usual_formats(model, parts_)),
      expert_format_(model.expert_format()),
      reads_(context_reads(model, split_.tp, options.kv_dtype)),
      attention_layers_(std::max(1, attention_layers(model))),
      expert_skew_(options.expert_skew.value_or(curves.derived.expert_skew)),
      offloaded_share_(options.offloaded_share),
      is_sent_own_rows_(options.is_sent_own_rows),
      balances_experts_(options.balances_experts),
      overlap_(options.overlap),
      gpu_(curves.rates.applied_to(gpu, options.is_crowded)),
      uncrowded_gpu_(curves.rates.applied_to(gpu, false)),
      costs_(engine.costs),
      curves_(as_run_by(curves, gpu, costs_)),
      expert_curve_(expert_curve(curves_, expert_kernel(gpu_, expert_format_), costs_)),
      delta_scan_(delta_scan_curve(gpu_, engine)),
      usual_mixer_(model.layers_with(LayerPart::state_space) > attention_layers(model) ? Kernel::state_space
                                                                                       : Kernel::attention),
      scale_row_s_(
          options.quantizes_at_load && gpu_.vendor == "amd" ? curves.derived.amd_scale_row_ns * seconds_per_ns : 0),
      graphs_(options.graphs),
      cache_index_bits_(options.cache_index_bits),
      recent_rows_(kernel_names.size() << cache_index_bits_),
      recent_decodes_(std::size_t{1} << cache_index_bits_) {}

int KernelCost::rows(const BatchHeader& header) const {
    return std::max(graphs_.rows_for(header), header.tokens);
}

int KernelCost::routed_rows(const BatchHeader& header) const {
    return is_in_graph(header) ? rows(header) * split_.replicas : std::max(header.tokens, header.all_tokens);
}

double KernelCost::expert_input_value_bytes() const {
    if (expert_flops_per_s(gpu_, expert_format_) <= gpu_.bf16_flops_per_s) return model_.value_bytes;
    return expert_format_.dtype == WeightDtype::nvfp4 ? nvfp4_value_bytes : 1;
}

KernelCost::RowKernels KernelCost::layer_kernels(Kernel kernel, const BatchHeader& header) const {
    const int all_rows = kernel == Kernel::experts ? routed_rows(header) : rows(header);
    if (micro_batches(header) == 1) return row_kernels(kernel, all_rows);
    const RowKernels& half = row_kernels(kernel, divide_rounding_up(all_rows, 2));
    return {all_rows, 2 * half.launches, half.spent * 2};
}

double KernelCost::exposed_exchange_s(const BatchHeader& header, double half_s) const {
    const auto half_of = [&](Kernel kernel) { return layer_kernels(kernel, header).spent.total_s() / 2; };
    double mixer_s = half_of(usual_mixer_) + half_of(Kernel::route);
    if (!header.is_decode_only()) mixer_s += prefill_attention(header).total_s() / 2;
    return std::max(0.0, half_s - mixer_s * time_ratio()) +
           std::max(0.0, half_s - half_of(Kernel::experts) * time_ratio());
}

Spent KernelCost::of(Kernel kernel, const BatchHeader& header) const {
    if (kernel == Kernel::logits || kernel == Kernel::sample) return row_kernels(kernel, header.logit_rows()).spent;
    Spent spent = layer_kernels(kernel, header).spent;
    if (kernel == Kernel::state_space) spent += scan(header);
    if (kernel != Kernel::attention) return spent;
    if (!header.is_decode_only()) spent += prefill_attention(header);
    if (header.decodes == 0) return spent;

    const Decodes& priced = decodes(header);
    spent.memory_s += priced.fixed_s * micro_batches(header) +
                      priced.full_token_s * static_cast<double>(header.full.decode_context_tokens) +
                      priced.windowed_token_s * static_cast<double>(header.windowed.decode_context_tokens);
    spent.growth_s = priced.full_token_s * header.full.growing_decodes +
                     priced.windowed_token_s * header.windowed.growing_decodes;
    return spent;
}

/// Each sequence's state is read, and written once for each token that may be its last. A prompt is scanned in
/// chunks, which without the delta rule costs about twice the arithmetic of a token at a time, on tensor cores.
Spent KernelCost::scan(const BatchHeader& header) const {
    const PartShard& space = part(LayerPart::state_space);
    const double passes = 2.0 * header.sequences + header.drafts;
    Spent spent =
        curves_.elementwise.time({0, passes * static_cast<double>(space.state_bytes) / gpu_.memory_bytes_per_s});
    if (header.is_decode_only()) return spent;
    const double prompt_tokens = header.tokens - header.decodes - header.drafts;
    const StateSpace& shape = model_.state_space;
    if (has_delta_rule(model_) && gpu_.vendor != "cpu")
        return spent +=
               delta_scan_.time(elementwise_work(gpu_, prompt_tokens * shape.heads * shape.head_size / split_.tp));
    return spent += curves_.prefill_16_bit.time({2 * prompt_tokens * space.state_flops / gpu_.bf16_flops_per_s});
}

double KernelCost::launch_s(const BatchHeader& header) const {
    if (graphs_.decode_tokens == 0)
        return std::max(costs_.kernel_launch_us, costs_.eager_launch_us) * seconds_per_us;
    return costs_.kernel_launch_us * seconds_per_us * (header.is_decode_only() ? costs_.missed_graph_ratio : 1);
}

/// How much longer a layer's kernels take to launch than all but its attention takes to run.
double KernelCost::launch_lead_s(const BatchHeader& header) const {
    const auto lead_s = [&](Kernel kernel) {
        const RowKernels kernels = layer_kernels(kernel, header);
        return kernels.launches * launch_s(header) - kernels.spent.total_s();
    };
    return lead_s(usual_mixer_) +
           (model_.experts == 0 ? lead_s(Kernel::mlp) : lead_s(Kernel::route) + lead_s(Kernel::experts));
}

double KernelCost::launch_wait_s(const BatchHeader& header, double collectives_s) const {
    double wait_s = launch_lead_s(header);
    if (collectives_s > 0) wait_s += 2 * launch_s(header) - collectives_s;
    if (header.decodes > 0) wait_s -= decodes(header).fixed_s;
    if (wait_s > 0 && !header.is_decode_only()) wait_s -= prefill_attention(header).total_s();
    return std::max(wait_s, 0.0);
}

/// Fibonacci hashing: a mixed batch is a round chunk plus a few decodes, so low bits alone would collide.
std::size_t KernelCost::cache_index(int rows) const {
    const std::uint32_t hash = static_cast<std::uint32_t>(rows) * 0x9E3779B1U;
    return std::uint64_t{hash} >> (32 - cache_index_bits_);
}

const KernelCost::Decodes& KernelCost::decodes(const BatchHeader& header) const {
    const int count = divide_rounding_up(header.decodes, micro_batches(header));
    const int queries = header.drafts == 0 ? 1 : 1 + divide_rounding_up(header.drafts, header.decodes);
    Decodes& cached = recent_decodes_[cache_index(count)];
    if (cached.count == count && cached.queries == queries) return cached;
    cached = {count, queries};
    for (const ContextRead& read : reads_) {
        const double share = read.layers / attention_layers_;
        const auto [fixed_s, entry_s] = price_decodes(read, count, queries);
        const double token_s = share * entry_s / read.entry_tokens;
        if (read.span == ContextRead::Span::full_window) {
            cached.fixed_s += share * fixed_s + token_s * count * model_.window_tokens;
            continue;
        }
        // One kernel reads both the window and the compressed entries.
        if (!model_.is_compressed() || read.decode.multiplies_in_fp8) cached.fixed_s += share * fixed_s;
        (read.span == ContextRead::Span::whole ? cached.full_token_s : cached.windowed_token_s) += token_s;
    }
    return cached;
}

/// The fixed time, and that for each entry of context.
std::pair<double, double> KernelCost::price_decodes(const ContextRead& read, int count, int queries) const {
    if (read.is_chosen_by_query && queries > 1) {
        const auto [fixed_s, entry_s] = price_decodes(read, count * queries, 1);
        return {fixed_s, entry_s * queries};
    }
    if (read.kind == ContextRead::Kind::latent) return price_latent_decodes(read, count, queries);
    const AttentionShape& shape = read.decode;
    const DecodeCurve& curve = shape.kv_dtype == KvDtype::fp8 ? curves_.decode_8_bit : curves_.decode_16_bit;
    const double multiprocessors = curves_.multiprocessors.count;
    const double blocks = static_cast<double>(count) * shape.kv_heads / multiprocessors;
    const IdealTime ideal = attention_work(gpu_, shape, queries, 1, 0);
    // The curve was fitted where reads rule. With many queries for each key, it is a prefill's kernel.
    const double arithmetic_s = ideal.compute_s / curves_.prefill_16_bit.compute_efficiency;
    const bool is_index = read.kind == ContextRead::Kind::index;
    const double reading_s = curve.context_s({is_index ? 0 : ideal.compute_s / queries, ideal.memory_s}, blocks);
    const double streaming_s = is_index || queries > 1 ? std::max(reading_s, arithmetic_s) : reading_s;

    const double head_kib = 2.0 * shape.head_size * bytes_per_value(shape.kv_dtype) / 1024;
    const double unsplit_s = head_kib * costs_.unsplit_ns_per_kib * seconds_per_ns / count;
    const double reread_s = head_kib * costs_.reread_ns_per_kib * seconds_per_ns * shape.heads / multiprocessors;
    // The tightest of the three limits rules, with a rounded corner.
    return {curve.fixed_s(blocks),
            std::cbrt(std::pow(streaming_s, 3) + std::pow(unsplit_s, 3) + std::pow(reread_s, 3))};
}

std::pair<double, double> KernelCost::price_latent_decodes(const ContextRead& read, int count, int queries) const {
    const AttentionShape& shape = read.decode;
    const LatentCurve& curve =
        shape.kv_dtype == KvDtype::fp8 ? curves_.latent_decode_8_bit : curves_.latent_decode_16_bit;
    const double sequences = count / curves_.multiprocessors.count;
    double fixed_s = curve.fixed_s(sequences * queries * shape.heads);
    // The layer's products count the expansion's weights once. A decode has them in two kernels, with wider rows.
    if (read.absorbed_values > 0)
        fixed_s += curves_.matmul_16_bit.time(elementwise_work(gpu_, 1.0 * count * queries * read.absorbed_values))
                       .total_s();
    return {fixed_s, curve.context_s(latent_work(gpu_, shape, queries), sequences)};
}

Spent KernelCost::prefill_attention(const BatchHeader& header) const {
    const int queries = header.tokens - header.decodes - header.drafts;
    Spent spent;
    for (const ContextRead& read : reads_) {
        const AttentionWork& work = read.span == ContextRead::Span::whole ? header.full : header.windowed;
        auto pairs = static_cast<double>(work.prefill_pairs);
        auto context_tokens = static_cast<double>(work.prefill_context_tokens);
        if (read.span == ContextRead::Span::full_window) {
            pairs = std::min(pairs, 1.0 * queries * model_.window_tokens);
            context_tokens = queries;
        }
        const bool is_short = read.short_prefill && work.prefill_pairs == header.full.prefill_pairs;
        const AttentionShape& shape = is_short ? *read.short_prefill : read.prefill;
        IdealTime ideal =
            attention_work(gpu_, shape, pairs / read.entry_tokens, context_tokens / read.entry_tokens, queries);
        if (read.kind != ContextRead::Kind::index)
            ideal.compute_s *= narrow_head_ratio(shape, costs_.softmax_values);
        ideal.compute_s += std::max(0.0, context_tokens - queries) * read.expansion_flops / gpu_.bf16_flops_per_s;
        // The 8-bit curve is a share of the 16-bit rate, and an indexer's arithmetic is already held against FP8's.
        const bool is_narrow = shape.kv_dtype == KvDtype::fp8 && !shape.multiplies_in_fp8;
        const KernelCurve& curve = read.kind == ContextRead::Kind::latent
                                       ? (is_narrow ? curves_.latent_prefill_8_bit : curves_.latent_prefill_16_bit)
                                       : (is_narrow ? curves_.prefill_8_bit : curves_.prefill_16_bit);
        spent += curve.time(ideal) * (read.layers / attention_layers_);
    }
    return spent;
}

const KernelCost::RowKernels& KernelCost::row_kernels(Kernel kernel, int rows) const {
    RowKernels& cached = recent_rows_[cache_index(rows) * kernel_names.size() + static_cast<std::size_t>(kernel)];
    if (cached.rows != rows) cached = price_rows(kernel, rows);
    return cached;
}

KernelCost::RowKernels KernelCost::price_rows(Kernel kernel, int rows) const {
    RowKernels kernels{rows};
    if (rows == 0) return kernels;
    const double hidden = model_.hidden;
    switch (kernel) {
        case Kernel::embed:
            add_elementwise(kernels, 2 * hidden);
            break;
        case Kernel::attention:
            return price_attention(rows);
        case Kernel::state_space:
            return price_part(LayerPart::state_space, rows);
        case Kernel::mlp:
            return price_part(LayerPart::mlp, rows);
        case Kernel::route:
            return price_part(LayerPart::experts, rows);
        case Kernel::experts:
            add_experts(kernels);
            break;
        case Kernel::draft:
            break;
        case Kernel::logits:
            add_elementwise(kernels, norm_passes * hidden);
            add_matmul(kernels, model_.format(model_.output_head_format), {shard_.vocabulary, model_.hidden});
            break;
        case Kernel::sample: {
            const double values = costs_.sampler_bytes_per_logit / plain_value_bytes * model_.vocabulary * rows;
            kernels.spent =
                curves_.elementwise.time(elementwise_work(gpu_, values / sampling_kernels)) * sampling_kernels;
            break;
        }
    }
    return kernels;
}

/// The mean of the model's attention layers, with their selectors.
KernelCost::RowKernels KernelCost::price_attention(int rows) const {
    RowKernels mean{rows};
    mean.launches = 1;  // attention itself
    for (const LayerPart which : layer_parts) {
        if (which != LayerPart::attention && which != LayerPart::windowed_attention && !is_selector(which))
            continue;
        const double share = model_.layers_with(which) / attention_layers_;
        if (share == 0) continue;
        const RowKernels kernels = price_part(which, rows);
        mean.spent += kernels.spent * share;
        mean.launches += kernels.launches * share;
    }
    return mean;
}

KernelCost::RowKernels KernelCost::price_part(LayerPart which, int rows) const {
    RowKernels kernels{rows};
    for (const double values : part(which).small_kernels) add_elementwise(kernels, values);
    const std::vector<PartShard::Product>& products = part(which).products;
    for (std::size_t index = 0; index < products.size(); ++index) {
        const Quantization& weights = formats_[static_cast<std::size_t>(which)][index];
        const bool is_shared = products[index].projection == Projection::shared_experts;
        add_matmul(kernels, weights, products[index].matrix, is_shared ? costs_.shared_expert_start_up_ratio : 1);
        add_host_reads(kernels, weights, products[index].matrix, 1);
    }
    add_uncounted(kernels, which);
    return kernels;
}

void KernelCost::add_uncounted(RowKernels& kernels, LayerPart which) const {
    const auto add = [&](double gpu_us, double launches) {
        kernels.spent.memory_s += gpu_us * costs_.start_up_ratio * seconds_per_us;
        kernels.launches += launches;
    };
    if (which == LayerPart::experts) add(0, costs_.expert_launches);
    if (which == LayerPart::attention && model_.latent.kv_rank > 0)
        add(costs_.latent_layer_us, costs_.latent_launches);
    if (which == LayerPart::indexer || (which == LayerPart::state_space && has_delta_rule(model_)))
        add(costs_.unfused_layer_us, costs_.unfused_launches);
}

/// Ranks that share a host's memory slow the busiest one only until they have done their own experts.
double KernelCost::uncrowded_share(int rows, const ExpertLoad& busiest) const {
    const int others = split_.expert_ranks() - 1;
    if (!split_.whole_experts || others == 0 || gpu_.memory_bytes_per_s == uncrowded_gpu_.memory_bytes_per_s)
        return 0;
    const double others_experts = expert_load(model_, {}, rows, expert_skew_).experts - busiest.experts;
    return std::clamp(1 - others_experts / others / busiest.experts, 0.0, 1.0);
}

void KernelCost::add_experts(RowKernels& kernels) const {
    const ExpertLoad load = busiest_experts(kernels.rows);
    const double offered_rows = is_sent_own_rows_ ? load.rows : 1.0 * kernels.rows * model_.experts_per_token;
    const auto spent_on = [&](const GpuSheet& gpu) {
        return expert_curve_.time(
            expert_work(gpu, expert_format_, shard_.expert_up, shard_.expert_down, load, offered_rows));
    };
    const double alone = uncrowded_share(kernels.rows, load);
    kernels.spent += spent_on(gpu_) * (1 - alone);
    if (alone > 0) kernels.spent += spent_on(uncrowded_gpu_) * alone;
    kernels.launches += expert_kernels;
    for (const Matrix matrix : {shard_.expert_up, shard_.expert_down}) {
        add_narrowing(kernels, expert_format_, load.rows / kernels.rows * static_cast<double>(matrix.inputs));
        add_host_reads(kernels, expert_format_, matrix, load.experts);
    }
}

void KernelCost::add_elementwise(RowKernels& kernels, double values_per_row) const {
    const double widening = 1.0 * model_.value_bytes / plain_value_bytes;
    kernels.spent += curves_.elementwise.time(
        elementwise_work(gpu_, widening * values_per_row * kernels.rows * costs_.small_kernel_traffic));
    ++kernels.launches;
}

void KernelCost::add_matmul(RowKernels& kernels, const Quantization& weights, Matrix matrix,
                            double start_up_ratio) const {
    add_narrowing(kernels, weights, static_cast<double>(matrix.inputs));
    IdealTime work = matmul_work(gpu_, weights, matrix, kernels.rows);
    work.unfilled_s = unfilled_s(work, matrix, kernels.rows, curves_.multiprocessors.count);
    KernelCurve curve = matmul_curve(weights);
    curve.start_up_us *= start_up_ratio;
    kernels.spent += curve.time(work);
    ++kernels.launches;
}

/// Offloaded weights cross PCIe in every step, and nothing else runs meanwhile. Whole layers are offloaded, which
/// comes to the same time as this share of each.
void KernelCost::add_host_reads(RowKernels& kernels, const Quantization& weights, Matrix matrix,
                                double copies) const {
    if (offloaded_share_ == 0) return;
    kernels.spent.memory_s += offloaded_share_ * copies *
                              static_cast<double>(weights.matrix_bytes(matrix.outputs, matrix.inputs)) /
                              gpu_.pcie_bytes_per_s;
}

/// With a known scale, one kernel converts a product's input, and the product's measured curve has its start-up.
/// The same kernel finds the scales of short groups. For a whole input, two more must first clear the scale and
/// find the largest value.
void KernelCost::add_narrowing(RowKernels& kernels, const Quantization& weights, double values_per_row) const {
    if (matmul_flops_per_s(gpu_, weights) <= gpu_.bf16_flops_per_s) return;
    ++kernels.launches;
    if (!weights.scales_every_step || weights.group_inputs > 0) return;
    kernels.spent.memory_s +=
        2 * curves_.elementwise.start_up_us * seconds_per_us + kernels.rows * scale_row_s_ +
        values_per_row * kernels.rows * curves_.matmul_8_bit.scaling_bytes_per_value / gpu_.memory_bytes_per_s;
    kernels.launches += 2;
}

KernelCurve KernelCost::matmul_curve(const Quantization& weights) const {
    const bool is_narrow = matmul_flops_per_s(gpu_, weights) > gpu_.bf16_flops_per_s;
    KernelCurve curve = is_narrow ? curves_.matmul_8_bit : curves_.matmul_16_bit;
    if (!is_narrow) {
        if (weights.is_quantized()) speed_up(curve.compute_efficiency, costs_.weight_only_matmul_rate);
    } else if (weights.bits < 8) {
        speed_up(curve.compute_efficiency, curves_.derived.four_bit_compute);
        speed_up(curve.memory_efficiency, curves_.derived.four_bit_memory);
    } else if (weights.group_inputs > 0) {
        curve.start_up_us *= costs_.block_scale_start_up_ratio;
        if (gpu_.vendor == "amd" && gpu_.fp4_flops_per_s == 0)
            curve.start_up_us += curves_.derived.amd_block_scale_us * costs_.start_up_ratio;
        speed_up(curve.compute_efficiency, costs_.block_scale_matmul_rate);
    }
    return curve;
}

}  // namespace rankcast
