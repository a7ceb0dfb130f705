#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rankcast::jinja {

struct Token {
    /// The marks that open and close a tag are symbols too.
    enum class Type { text, symbol, name, string, integer, decimal, end };
    Type type;
    std::string text;
    int line = 0;
};

/// Drops comments, and the whitespace that `-`, `trim_blocks` and `lstrip_blocks` remove. `source` is valid UTF-8.
std::vector<Token> tokens_of(std::string_view source);

}  // namespace rankcast::jinja
