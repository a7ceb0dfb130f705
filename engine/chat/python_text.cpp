#include "engine/chat/python_text.hpp"

#include <algorithm>
#include <cstring>

#include "engine/chat/bounds.hpp"

namespace rankcast::jinja {

namespace {

bool starts_character(char byte) {
    return (byte & 0xC0) != 0x80;
}

}  // namespace

std::string_view leading_character(std::string_view text) {
    std::size_t bytes = 1;
    while (bytes < text.size() && !starts_character(text[bytes])) ++bytes;
    return text.substr(0, bytes);
}

std::string_view trailing_character(std::string_view text) {
    std::size_t start = text.size();
    while (start > 0 && !starts_character(text[--start])) continue;
    return text.substr(start);
}

std::int64_t character_count(std::string_view text) {
    spend_on_bytes(text.size());
    return std::ranges::count_if(text, starts_character);
}

std::string_view after_characters(std::string_view text, std::int64_t count) {
    for (; count > 0 && !text.empty(); --count) text.remove_prefix(leading_character(text).size());
    return text;
}

std::string utf8_of(char32_t code_point) {
    if (code_point < 0x80) return {static_cast<char>(code_point)};
    const int continuations = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
    std::string bytes{static_cast<char>((0xFF80 >> continuations) | (code_point >> (6 * continuations)))};
    for (int shift = 6 * (continuations - 1); shift >= 0; shift -= 6)
        bytes += static_cast<char>(0x80 | ((code_point >> shift) & 0x3F));
    return bytes;
}

bool is_ascii(std::string_view text) {
    return std::ranges::all_of(text, [](char byte) { return (byte & 0x80) == 0; });
}

bool is_space(std::string_view character) {
    constexpr std::string_view spaces =
        " \t\n\v\f\r\x1c\x1d\x1e\x1f\u0085\u00a0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009"
        "\u200a\u2028\u2029\u202f\u205f\u3000";
    return !character.empty() && spaces.find(character) != std::string_view::npos;
}

std::string_view without_leading_space(std::string_view text) {
    while (is_space(leading_character(text))) text.remove_prefix(leading_character(text).size());
    return text;
}

std::string_view without_trailing_space(std::string_view text) {
    while (is_space(trailing_character(text))) text.remove_suffix(trailing_character(text).size());
    return text;
}

std::size_t position_of(std::string_view part, std::string_view text) {
    const auto* found = static_cast<const char*>(memmem(text.data(), text.size(), part.data(), part.size()));
    spend_on_bytes(found != nullptr ? found - text.data() + part.size() : text.size());
    return found != nullptr ? found - text.data() : std::string_view::npos;
}

bool is_among(std::string_view word, std::string_view words) {
    while (!words.empty()) {
        const std::string_view first = words.substr(0, words.find(' '));
        if (first == word) return true;
        words.remove_prefix(std::min(first.size() + 1, words.size()));
    }
    return false;
}

}  // namespace rankcast::jinja
