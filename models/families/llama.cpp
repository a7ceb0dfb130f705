#include <algorithm>

#include "base/limits.hpp"
#include "models/families/families.hpp"

namespace rankcast::families {

Model llama(const Config& config) {
    Model model;
    model.layers = config.size("num_hidden_layers");
    model.hidden = config.size("hidden_size");
    model.heads = config.size("num_attention_heads");
    model.kv_heads = config.size_or("num_key_value_heads", model.heads);
    model.head_size = config.size_or("head_dim", model.hidden / model.heads);
    model.mlp_width = config.size("intermediate_size");
    model.vocabulary = config.size("vocab_size");
    model.max_positions = config.size("max_position_embeddings");
    model.tied_embeddings = config.flag_or("tie_word_embeddings", false);
    model.qkv_bias = model.output_bias = config.flag_or("attention_bias", false);
    model.mlp_bias = config.flag_or("mlp_bias", false);

    // These RoPE variants stretch the context beyond what `max_position_embeddings` says.
    for (const char* key : {"rope_scaling", "rope_parameters"}) {
        if (!config.has(key) || !config.section(key).has("factor")) continue;
        const Config rope = config.section(key);
        const std::string type = rope.text_or("rope_type", rope.text_or("type", ""));
        if (type != "linear" && type != "dynamic" && type != "yarn") continue;
        const double stretched =
            rope.size_or("original_max_position_embeddings", model.max_positions) * rope.number("factor");
        model.max_positions = static_cast<int>(std::clamp<double>(stretched, model.max_positions, limits::tokens));
    }
    return model;
}

void read_sliding_window(const Config& config, int usual_layers, Model& model) {
    const int window_tokens = config.integer_or("sliding_window", 0);
    if (window_tokens <= 0 || window_tokens >= model.max_positions) return;
    model.windowed_layers = std::max(0, usual_layers);
    if (config.has("layer_types")) {
        const std::vector<std::string> types = config.texts("layer_types");
        if (std::ssize(types) != model.layers) {
            config.refuse("layer_types", "the list does not have an entry for each layer", "correct the list");
        }
        model.windowed_layers = static_cast<int>(std::count(types.begin(), types.end(), "sliding_attention"));
    }
    if (model.windowed_layers > 0) model.window_tokens = window_tokens;
}

}  // namespace rankcast::families
