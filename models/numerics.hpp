#pragma once

#include <vector>

#include "models/config.hpp"
#include "models/model.hpp"

namespace rankcast {

/// What computing a model takes beyond its shape.
struct Numerics {
    float norm_epsilon = 0;
    std::vector<float> inverse_frequencies;  ///< of the rotary positions, one for each pair in a head
    float rotation_scale = 1;
    int longest_context = 0;                ///< that those frequencies hold for
    bool normalizes_expert_shares = false;  ///< over a token's chosen experts, and not over all
};

/// The engine widens FP8 weights as it loads them, and has no FP8 KV cache. Any other format of the weights stays,
/// for `read_numerics` to refuse.
Model with_fp8_widened(Model model);

/// Refuses, by name, a model that the forward pass would not compute rightly.
Numerics read_numerics(const Config& config, const Model& model);

/// The `eos_token_id` of a config.json or a generation_config.json: one id or several.
std::vector<int> read_end_tokens(const Config& config);

}  // namespace rankcast
