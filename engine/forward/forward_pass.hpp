#pragma once

#include <memory>
#include <span>
#include <vector>

#include "engine/core/operation.hpp"
#include "engine/forward/rank_weights.hpp"
#include "engine/forward/token_routes.hpp"
#include "models/numerics.hpp"

namespace rankcast {

/// One rank's share of the transformer, cut into the kernels that its worker asks for. It is the same on every
/// device, and it never communicates: it says which buffers each of the worker's transfers moves.
class ForwardPass {
public:
    /// A transfer takes its values from `source` at `source_offset`, and leaves its result at the start of
    /// `target`.
    struct Exchange {
        const Buffer* source = nullptr;
        std::int64_t source_offset = 0;
        Buffer* target = nullptr;
    };

    ForwardPass(const Model& model, Numerics numerics, const RankPlace& place, RankWeights weights, Device& device,
                const DeviceLimits& limits, int kv_blocks);

    /// `draws` has one for each sequence that samples, and must outlive the step.
    void begin_step(const StepInputs& inputs, std::span<const Draw> draws);

    /// What each coupled replica brings to the coming step. Until it is told, that is the warm-up's one token.
    void set_dp_group_tokens(std::span<const int> tokens) { dp_group_tokens_.assign(tokens.begin(), tokens.end()); }

    /// `layer` counts from the stage's first.
    void compute(Kernel kernel, int layer);

    /// Readies the buffers of a collective, a send or a receive.
    Exchange prepare_exchange(const Op& op);
    /// Null unless the exchange is an all-to-all. It then has the buffers of a dispatch and a combine.
    TokenRoutes* token_routes() { return routes_.get(); }

    KvCache& kv_cache(int layer) { return *caches_[layer]; }
    AttentionLayout kv_layout() const { return {shard_.heads, shard_.kv_heads, model_.head_size}; }

    std::span<const std::int32_t> sampled_tokens() const { return sampled_; }

    /// After sampling: a row of the whole vocabulary for each token.
    std::vector<float> download_logits();
    /// Of the last mixture, without coupled replicas: a row of all experts for each token.
    std::vector<float> download_router_logits();

private:
    /// Where the part of the hidden state that is not yet in `residual_` lies.
    enum class Pending { nowhere, in_delta, in_boundary };

    void add_and_norm(const Buffer& scale);
    void attention(int layer);
    void mlp(int layer);
    void experts(int layer);
    std::int64_t hidden_values() const { return std::int64_t{tokens_} * model_.hidden; }
    Buffer& whole_logits() { return place_.tp > 1 ? *gathered_logits_ : *logits_; }

    Model model_;
    Numerics numerics_;
    RankPlace place_;
    Shard shard_;
    RankWeights weights_;
    Device& device_;
    std::vector<std::unique_ptr<KvCache>> caches_;
    std::unique_ptr<ExpertMixer> mixer_;
    std::unique_ptr<TokenRoutes> routes_;

    std::unique_ptr<Buffer> residual_;
    std::unique_ptr<Buffer> delta_;  ///< the last block's output
    std::unique_ptr<Buffer> normed_;
    std::unique_ptr<Buffer> qkv_;
    std::unique_ptr<Buffer> inner_;          ///< attention's output, or the MLP's activations
    std::unique_ptr<Buffer> boundary_;       ///< `delta_` and then `residual_`, as they cross between stages
    std::unique_ptr<Buffer> dp_group_rows_;  ///< every coupled replica's `normed_`, and then the sums for them
    std::unique_ptr<Buffer> router_logits_;
    std::unique_ptr<Buffer> logits_;
    std::unique_ptr<Buffer> gathered_logits_;

    int tokens_ = 0;
    std::vector<int> dp_group_tokens_;
    Pending pending_ = Pending::nowhere;
    std::span<const Draw> draws_;
    std::vector<std::int32_t> sampled_;
};

}  // namespace rankcast
