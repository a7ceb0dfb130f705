#pragma once

#include <optional>
#include <string>

namespace rankcast {

/// The folder of a Hugging Face id's main revision in the local cache, if it has been downloaded.
std::optional<std::string> cached_model_folder(const std::string& id);

}  // namespace rankcast
