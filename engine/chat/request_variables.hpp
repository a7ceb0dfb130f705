#pragma once

#include <string_view>

#include "engine/chat/interpreter.hpp"

namespace rankcast::jinja {

/// What `apply_chat_template` gives a template, apart from the special tokens. Throws InputError.
Variables request_variables(std::string_view messages_json, bool adds_generation_prompt,
                            std::string_view variables_json);

}  // namespace rankcast::jinja
