#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "engine/core/assignment.hpp"
#include "engine/model/weight_store.hpp"

namespace rankcast {

/// Which part of the model a rank holds.
struct RankPlace {
    int tp = 1;
    int tp_position = 0;
    Stage stage;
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
    std::unique_ptr<Weight> gate_and_up;
    std::unique_ptr<Weight> down;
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
