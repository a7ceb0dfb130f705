#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// What Python does with a string, on valid UTF-8.
namespace rankcast::jinja {

/// Both are empty if `text` is.
std::string_view leading_character(std::string_view text);
std::string_view trailing_character(std::string_view text);

std::int64_t character_count(std::string_view text);
std::string_view after_characters(std::string_view text, std::int64_t count);
std::string utf8_of(char32_t code_point);
bool is_ascii(std::string_view text);

bool is_space(std::string_view character);
std::string_view without_leading_space(std::string_view text);
std::string_view without_trailing_space(std::string_view text);

/// As `text.find(part)`, but in linear time whatever the two hold.
std::size_t position_of(std::string_view part, std::string_view text);

/// Spaces separate the `words`.
bool is_among(std::string_view word, std::string_view words);

}  // namespace rankcast::jinja
