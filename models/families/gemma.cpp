#include "models/families/families.hpp"

namespace rankcast::families {

Model gemma(const Config& config) {
    Model model = llama(config);
    model.head_size = config.size("head_dim");
    model.tied_embeddings = config.flag_or("tie_word_embeddings", true);
    return model;
}

Model gemma2(const Config& config) {
    Model model = gemma(config);
    model.norms_per_layer = 4;
    read_sliding_window(config, model.layers - model.layers / 2, model);
    return model;
}

Model gemma3_text(const Config& config) {
    Model model = gemma(config);
    model.norms_per_layer = 4;
    model.head_norms = true;
    read_sliding_window(config, model.layers - model.layers / config.size_or("sliding_window_pattern", 6), model);
    return model;
}

}  // namespace rankcast::families
