#pragma once

#include <cstdint>
#include <string>

#include "models/quantization.hpp"

namespace rankcast {

/// The shape of a decoder-only transformer whose layers all have the same weights.
struct Model {
    std::string name;    ///< what `vllm serve` would be given
    std::string family;  ///< the config's `model_type`
    int layers = 0;
    int hidden = 0;
    int heads = 0;
    int kv_heads = 0;
    int head_size = 0;
    int mlp_width = 0;  ///< of one expert, in a mixture
    int vocabulary = 0;
    int max_positions = 0;

    int experts = 0;  ///< 0 in a dense model
    int experts_per_token = 0;

    int window_tokens = 0;  ///< how far back the windowed layers attend
    int windowed_layers = 0;

    int norms_per_layer = 2;
    bool gated_mlp = true;
    bool tied_embeddings = false;
    bool learned_positions = false;
    bool head_norms = false;  ///< queries and keys are normalised head by head
    bool qkv_bias = false;
    bool output_bias = false;
    bool mlp_bias = false;
    bool norm_bias = false;

    Quantization weights;

    /// Old KV blocks can be dropped only if no layer reads them.
    bool every_layer_is_windowed() const { return windowed_layers == layers; }
};

}  // namespace rankcast
