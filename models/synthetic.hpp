#pragma once

#include <fmt/format.h>

#include <array>
#include <string>

#include "models/config.hpp"

namespace rankcast {

/// A Llama, or with experts a Mixtral, that nobody trained, to be run on dummy weights.
struct SyntheticShape {
    int layers;
    int hidden;
    int heads;
    int kv_heads;
    int head_size;
    int mlp_width;
    int vocabulary;
    int experts = 0;
    int experts_per_token = 0;

    std::string config_json() const {
        const std::string family =
            experts == 0 ? R"("llama")"
                         : fmt::format(R"("mixtral", "num_local_experts": {}, "num_experts_per_tok": {})", experts,
                                       experts_per_token);
        return fmt::format(
            R"({{"model_type": {}, "num_hidden_layers": {}, "hidden_size": {}, "num_attention_heads": {}, )"
            R"("num_key_value_heads": {}, "head_dim": {}, "intermediate_size": {}, "vocab_size": {}, )"
            R"("tie_word_embeddings": true, "max_position_embeddings": 4096}})",
            family, layers, hidden, heads, kv_heads, head_size, mlp_width, vocabulary);
    }

    Config config() const { return Config::parse(config_json(), "a synthetic model"); }
};

/// What the microbenchmarks time: narrow, middling and wide layers. Each model has over 200 MB of weights, so that
/// they come from memory as a real model's do.
inline constexpr std::array<SyntheticShape, 3> cpu_timed_shapes{
    {{32, 512, 8, 2, 64, 1408, 24'000}, {11, 896, 8, 4, 128, 2048, 24'000}, {3, 1536, 12, 4, 96, 4096, 24'000}}};

/// Likewise, with each half of each model's layers larger than a GPU's L2 cache.
inline constexpr std::array<SyntheticShape, 3> gpu_timed_shapes{{{16, 1792, 14, 2, 128, 5120, 48'000},
                                                                 {6, 3072, 48, 8, 64, 9216, 96'000},
                                                                 {3, 5632, 44, 11, 128, 15360, 96'000}}};

/// What `validate` runs when it is given no model, since every published mixture takes minutes to make or to load.
inline constexpr SyntheticShape cpu_validated_mixture{8, 768, 12, 4, 64, 512, 16'000, 16, 4};
inline constexpr SyntheticShape gpu_validated_mixture{8, 2048, 32, 4, 128, 768, 64'000, 64, 8};

/// Small enough to start at once, under any layout up to TP4 x PP4.
inline constexpr SyntheticShape tiny_shape{4, 64, 8, 4, 8, 128, 256};

}  // namespace rankcast
