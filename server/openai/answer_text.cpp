#include "server/openai/answer_text.hpp"

#include <algorithm>
#include <utility>

namespace rankcast {

void AnswerText::add_text(std::string_view text) {
    if (has_met_stop_string_) return;
    held_ += text;
    std::size_t start = std::string::npos;
    for (const std::string& stop : stop_strings_) start = std::min(start, held_.find(stop));
    has_met_stop_string_ = start != std::string::npos;
    if (has_met_stop_string_) {
        settled_ += std::exchange(held_, "").substr(0, start);
        return;
    }
    const auto starts_a_stop = [&](std::string_view end) {
        return std::ranges::any_of(stop_strings_, [&](const std::string& stop) { return stop.starts_with(end); });
    };
    for (start = 0; start < held_.size() && !starts_a_stop(std::string_view(held_).substr(start));) ++start;
    settled_.append(held_, 0, start);
    held_.erase(0, start);
}

void AnswerText::finish() {
    add_text(characters_.finish());
    settled_ += std::exchange(held_, "");
}

std::string AnswerText::take() {
    return std::exchange(settled_, "");
}

}  // namespace rankcast
