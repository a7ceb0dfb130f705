#include "engine/forward/forward_pass.hpp"

#include <algorithm>
#include <stdexcept>

namespace rankcast {

ForwardPass::ForwardPass(const Model& model, Numerics numerics, const RankPlace& place, RankWeights weights,
                         Device& device, const DeviceLimits& limits, int kv_blocks)
    : model_(model),
      numerics_(std::move(numerics)),
      place_(place),
      shard_(model, place.split()),
      weights_(std::move(weights)),
      device_(device),
      dp_group_tokens_(place.replicas, 1) {
    device.prepare(limits, {numerics_.inverse_frequencies, numerics_.rotation_scale});
    const Stage& stage = place.stage;
    for (int layer = 0; layer < stage.layers; ++layer)
        caches_.push_back(device.allocate_kv_cache(kv_blocks, kv_layout()));

    const auto rows_of = [&](std::int64_t width) { return device.allocate(limits.tokens * width); };
    residual_ = rows_of(model.hidden);
    delta_ = rows_of(model.hidden);
    normed_ = rows_of(model.hidden);
    qkv_ = rows_of(shard_.qkv.outputs);
    inner_ = rows_of(std::max<std::int64_t>(shard_.attention_output.inputs, shard_.mlp_width));
    if (stage.layers < model.layers) boundary_ = rows_of(std::int64_t{2} * model.hidden);
    if (model.experts > 0) mixer_ = device.make_expert_mixer(place.mixture(model, numerics_, limits));
    if (place.exchanges_all_to_all) {
        routes_ = std::make_unique<TokenRoutes>(model, place, device, limits, *normed_, *delta_);
    } else if (model.experts > 0) {
        router_logits_ = rows_of(std::int64_t{place.replicas} * model.experts);
        if (place.replicas > 1) dp_group_rows_ = rows_of(std::int64_t{place.replicas} * model.hidden);
    }
    if (!stage.has_output_head) return;
    logits_ = device.allocate(std::int64_t{limits.sequences} * shard_.vocabulary);
    if (place.tp > 1)
        gathered_logits_ = device.allocate(std::int64_t{limits.sequences} * shard_.vocabulary * place.tp);
    sampled_.reserve(limits.sequences);
}

void ForwardPass::begin_step(const StepInputs& inputs, std::span<const Draw> draws) {
    device_.begin_step(inputs);
    tokens_ = static_cast<int>(inputs.token_ids.size());
    pending_ = place_.stage.has_embedding ? Pending::nowhere : Pending::in_boundary;
    draws_ = draws;
    sampled_.clear();
}

void ForwardPass::compute(Kernel kernel, int layer) {
    switch (kernel) {
        case Kernel::embed:
            device_.embed(*weights_.embedding, place_.tp_position * shard_.vocabulary, *residual_);
            break;
        case Kernel::attention:
            attention(layer);
            break;
        case Kernel::mlp:
            mlp(layer);
            break;
        case Kernel::route:
            add_and_norm(*weights_.layers[layer].mlp_norm);
            // An all-gather carries rows and no choices, so then the router runs where the experts are.
            if (routes_) routes_->route(*weights_.layers[layer].router, tokens_);
            break;
        case Kernel::experts:
            experts(layer);
            break;
        case Kernel::logits:
            add_and_norm(*weights_.final_norm);
            device_.select_sample_rows(*normed_, model_.hidden, *delta_);
            device_.matmul(*delta_, *weights_.output_head, nullptr, static_cast<int>(draws_.size()), *logits_);
            break;
        case Kernel::sample:
            sampled_.resize(draws_.size());
            device_.sample(whole_logits(), place_.tp, shard_.vocabulary, model_.vocabulary, draws_, sampled_);
            break;
        default:
            throw std::logic_error("the forward pass has no such kernel");
    }
}

void ForwardPass::add_and_norm(const Buffer& scale) {
    if (pending_ == Pending::in_boundary) {
        device_.copy(*boundary_, 0, hidden_values(), *delta_, 0);
        device_.copy(*boundary_, hidden_values(), hidden_values(), *residual_, 0);
    }
    device_.add_and_norm(*residual_, pending_ == Pending::nowhere ? nullptr : delta_.get(), scale,
                         numerics_.norm_epsilon, tokens_, model_.hidden, *normed_);
    pending_ = Pending::in_delta;
}

void ForwardPass::attention(int layer) {
    const LayerWeights& weights = weights_.layers[layer];
    const bool is_windowed = model_.mixers[place_.stage.first_layer + layer] == LayerPart::windowed_attention;
    const AttentionLayout layout{shard_.heads, shard_.kv_heads, model_.head_size,
                                 is_windowed ? model_.window_tokens : 0};
    add_and_norm(*weights.attention_norm);
    device_.matmul(*normed_, *weights.qkv, weights.qkv_bias.get(), tokens_, *qkv_);
    device_.rotate_and_store(*qkv_, weights.query_norm.get(), weights.key_norm.get(), numerics_.norm_epsilon,
                             layout, *caches_[layer]);
    device_.attend(*qkv_, *caches_[layer], layout, *inner_);
    device_.matmul(*inner_, *weights.attention_output, weights.output_bias.get(), tokens_, *delta_);
}

void ForwardPass::mlp(int layer) {
    const LayerWeights& weights = weights_.layers[layer];
    add_and_norm(*weights.mlp_norm);
    device_.gated_matmul(*normed_, *weights.mlp.gate_and_up, tokens_, *inner_);
    device_.matmul(*inner_, *weights.mlp.down, nullptr, tokens_, *delta_);
}

void ForwardPass::experts(int layer) {
    const LayerWeights& weights = weights_.layers[layer];
    if (routes_) return routes_->mix(*mixer_, *weights.experts);
    const std::span<const int> replica_rows = dp_group_rows_ ? dp_group_tokens_ : std::span(&tokens_, 1);
    const Buffer& in = dp_group_rows_ ? *dp_group_rows_ : *normed_;
    device_.matmul(in, *weights.router, nullptr, std::ranges::max(replica_rows) * place_.replicas, *router_logits_);
    mixer_->mix(*weights.experts, in, *router_logits_, replica_rows, dp_group_rows_ ? *dp_group_rows_ : *delta_);
}

ForwardPass::Exchange ForwardPass::prepare_exchange(const Op& op) {
    if (op.payload == Payload::embedding) return {residual_.get(), 0, residual_.get()};
    if (op.payload == Payload::layer_output) return {delta_.get(), 0, delta_.get()};
    if (op.payload == Payload::logits) return {logits_.get(), 0, gathered_logits_.get()};
    if (op.collective == Collective::dispatch) return {normed_.get(), 0, dp_group_rows_.get()};
    if (op.collective == Collective::combine) return {dp_group_rows_.get(), 0, delta_.get()};
    // A rank receives its slice of the boundary at the front of the buffer, and the all-gather spreads the slices.
    if (op.kind != OpKind::send) return {boundary_.get(), 0, boundary_.get()};
    device_.copy(*delta_, 0, hidden_values(), *boundary_, 0);
    device_.copy(*residual_, 0, hidden_values(), *boundary_, hidden_values());
    const std::int64_t count = static_cast<std::int64_t>(op.width) * tokens_;
    return {boundary_.get(), count < 2 * hidden_values() ? place_.tp_position * count : 0, nullptr};
}

std::vector<float> ForwardPass::download_router_logits() {
    std::vector<float> logits(std::int64_t{tokens_} * model_.experts);
    device_.download(*router_logits_, 0, logits);
    return logits;
}

std::vector<float> ForwardPass::download_logits() {
    const auto rows = std::ssize(sampled_);
    std::vector<float> logits(rows * model_.vocabulary);
    for (std::int64_t row = 0; row < rows; ++row) {
        for (int part = 0, first = 0; first < model_.vocabulary; ++part, first += shard_.vocabulary) {
            const std::span out = std::span(logits).subspan(row * model_.vocabulary + first,
                                                            std::min(shard_.vocabulary, model_.vocabulary - first));
            device_.download(whole_logits(), (part * rows + row) * shard_.vocabulary, out);
        }
    }
    return logits;
}

}  // namespace rankcast
