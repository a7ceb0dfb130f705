#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/core/assignment.hpp"
#include "engine/forward/weight_store.hpp"
#include "models/numerics.hpp"

namespace rankcast {

/// Which part of the model a rank holds.
struct RankPlace {
    int tp = 1;
    int tp_position = 0;
    Stage stage;
    int replicas = 1;  ///< that hold one copy of the experts between them
    int replica = 0;   ///< among those
    bool whole_experts = false;
    bool exchanges_all_to_all = false;  ///< a row goes only to the ranks that have its experts, which are whole

    Split split() const { return {tp, replicas, whole_experts}; }
    /// Among the ranks that share a layer's experts.
    int expert_position() const { return replica * tp + tp_position; }
    /// Those that it holds, whole or in part. Where they do not divide, the first ranks have one more.
    Extent own_experts(const Model& model) const;
    Mixture mixture(const Model& model, const Numerics& numerics, const DeviceLimits& limits) const;
};

struct MlpWeights {
    std::unique_ptr<Weight> gate_and_up;
    std::unique_ptr<Weight> down;
};

/// A rank's slice of one layer. Buffers that the model lacks are null.
struct LayerWeights {
    std::unique_ptr<Buffer> attention_norm;
    std::unique_ptr<Weight> qkv;
    std::unique_ptr<Buffer> qkv_bias;
    std::unique_ptr<Buffer> query_norm;
    std::unique_ptr<Buffer> key_norm;
    std::unique_ptr<Weight> attention_output;
    std::unique_ptr<Buffer> output_bias;  ///< on one rank only, because the ranks' outputs are summed
    std::unique_ptr<Buffer> mlp_norm;
    MlpWeights mlp;
    std::unique_ptr<Weight> router;  ///< whole, on every rank
    std::unique_ptr<ExpertWeights> experts;
};

struct RankWeights {
    std::shared_ptr<Weight> embedding;
    std::vector<LayerWeights> layers;
    std::unique_ptr<Buffer> final_norm;
    std::shared_ptr<Weight> output_head;
};

/// `on_progress` is called often, since this can take minutes.
RankWeights load_rank_weights(const Model& model, const RankPlace& place, const WeightStore& store, Device& device,
                              const std::function<void()>& on_progress);

}  // namespace rankcast
