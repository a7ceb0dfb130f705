#pragma once

#include "models/config.hpp"
#include "models/model.hpp"

/// Each function reads the shape of one `model_type`; the table in models/load.cpp names them.
namespace rankcast::families {

/// The keys that most families share with Llama: sizes, positions, tied embeddings and biases.
Model llama(const Config& config);

/// Makes `usual_layers` of the layers windowed, or as many as the config's `layer_types` says.
void read_sliding_window(const Config& config, int usual_layers, Model& model);

Model mistral(const Config& config);
Model mixtral(const Config& config);
Model qwen(const Config& config);
Model qwen2(const Config& config);
Model qwen3(const Config& config);
Model qwen3_moe(const Config& config);
Model gemma(const Config& config);
Model gemma2(const Config& config);
Model gemma3_text(const Config& config);
Model gpt2(const Config& config);
Model chatglm(const Config& config);
Model dbrx(const Config& config);

}  // namespace rankcast::families
