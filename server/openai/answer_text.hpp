#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/tokenizer/text_stream.hpp"

namespace rankcast {

/// An answer's text as its tokens come, up to the first stop string.
class AnswerText {
public:
    explicit AnswerText(std::vector<std::string> stop_strings) : stop_strings_(std::move(stop_strings)) {}

    void add(std::string_view token_bytes) { add_text(characters_.push(token_bytes)); }
    /// No token follows.
    void finish();
    bool has_met_stop_string() const { return has_met_stop_string_; }

    /// The new text, without an end that may yet turn out to be the start of a stop string.
    std::string take();

private:
    void add_text(std::string_view text);

    std::vector<std::string> stop_strings_;
    TextStream characters_;
    std::string settled_;
    std::string held_;
    bool has_met_stop_string_ = false;
};

}  // namespace rankcast
