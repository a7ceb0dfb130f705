#pragma once

#include <optional>

#include "base/field.hpp"
#include "models/config.hpp"
#include "models/model.hpp"

namespace rankcast {

/// Reads a parsed config.json. `dtype` overrides how it says that the weights are stored.
Model read_model(const Config& config, std::optional<WeightDtype> dtype = {});

/// Loads a config file, a model folder, or a built-in Hugging Face id.
Model load_model(const Field& name_or_path, std::optional<WeightDtype> dtype = {});

}  // namespace rankcast
