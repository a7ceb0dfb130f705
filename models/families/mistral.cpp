#include "models/families/families.hpp"

namespace rankcast::families {

Model mistral(const Config& config) {
    Model model = llama(config);
    read_sliding_window(config, model.layers, model);
    return model;
}

Model mixtral(const Config& config) {
    Model model = mistral(config);
    model.experts = config.size("num_local_experts");
    model.experts_per_token = config.size("num_experts_per_tok");
    return model;
}

}  // namespace rankcast::families
