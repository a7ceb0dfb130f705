#include "models/families/families.hpp"

namespace rankcast::families {

Model qwen(const Config& config) {
    Model model = llama(config);
    model.head_size = config.size_or("kv_channels", model.head_size);
    model.mlp_width /= 2;  // the first Qwen counts the gate and the up-projection together
    model.qkv_bias = true;
    return model;
}

Model qwen2(const Config& config) {
    Model model = llama(config);
    model.qkv_bias = true;
    if (config.flag_or("use_sliding_window", false)) {
        read_sliding_window(config, model.layers - config.integer_or("max_window_layers", 0), model);
    }
    return model;
}

Model qwen3(const Config& config) {
    Model model = qwen2(config);
    model.head_size = config.size("head_dim");  // not hidden / heads, so it cannot be left to a default
    model.qkv_bias = model.output_bias;
    model.head_norms = true;
    return model;
}

Model qwen3_moe(const Config& config) {
    const std::string fix = "rankcast models mixtures in which every layer has experts";
    if (config.size_or("decoder_sparse_step", 1) != 1)
        config.refuse("decoder_sparse_step", "some layers are dense", fix);
    if (config.has("mlp_only_layers") && !config.integers("mlp_only_layers").empty()) {
        config.refuse("mlp_only_layers", "some layers are dense", fix);
    }
    Model model = qwen3(config);
    model.mlp_width = config.size("moe_intermediate_size");
    model.experts = config.size(config.has("num_local_experts") ? "num_local_experts" : "num_experts");
    model.experts_per_token = config.size("num_experts_per_tok");
    return model;
}

}  // namespace rankcast::families
