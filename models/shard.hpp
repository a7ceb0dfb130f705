#pragma once

#include <cstdint>
#include <vector>

#include "base/finding.hpp"
#include "models/model.hpp"

namespace rankcast {

struct Matrix {
    std::int64_t outputs = 0;
    std::int64_t inputs = 0;
};

/// One rank's slice of each tensor under tensor parallelism. Experts are sliced like a dense MLP.
struct Shard {
    Shard(const Model& model, int tp);

    int heads;
    int kv_heads;  ///< at least one: with more ranks than KV heads, they are replicated
    int mlp_width;
    int vocabulary;  ///< after padding
    Matrix qkv;
    Matrix attention_output;
    Matrix mlp_up;  ///< with the gate
    Matrix mlp_down;
};

/// The part of the model's depth that a pipeline stage holds.
struct StageContents {
    int layers = 0;
    bool has_embedding = false;
    bool has_output_head = false;
};

/// As the checkpoint has them: no padding, and tied embeddings once.
std::int64_t parameter_count(const Model& model);

std::int64_t rank_weight_bytes(const Model& model, int tp, const StageContents& stage);
std::int64_t rank_kv_bytes_per_token(const Model& model, int tp, int layers, KvDtype dtype);

/// A warning if `max_model_len` is more than the model was made for.
std::vector<Finding> context_warnings(const Model& model, int max_model_len);

/// Why the model cannot be sliced over `tp` ranks; empty if it can.
std::vector<Finding> tensor_split_faults(const Model& model, int tp);

}  // namespace rankcast
