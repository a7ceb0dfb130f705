#pragma once

#include <optional>
#include <string>

#include "engine/chat/interpreter.hpp"

namespace rankcast::jinja {

struct TemplateSource {
    std::string text;
    std::string place_before_line;  ///< a line's number completes it
    Variables special_tokens;
};

/// Looks where `transformers` does, in the same order. Throws InputError.
std::optional<TemplateSource> find_template(const std::string& model_folder);

}  // namespace rankcast::jinja
