#include "validate/endpoint/completion_stream.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace rankcast {
namespace {

/// 0 unless it is a likely count.
int usage_count(const nlohmann::json& usage, const char* key) {
    const auto count = usage.find(key);
    return count != usage.end() && count->is_number_unsigned() && *count <= limits::tokens ? count->get<int>() : 0;
}

}  // namespace

bool CompletionStream::take(std::string_view bytes, double now_s) {
    constexpr std::string_view field = "data:";
    unended_line_ += bytes;
    std::string_view rest = unended_line_;
    for (std::size_t end = rest.find('\n'); end != std::string_view::npos && !failure_; end = rest.find('\n')) {
        if (rest.starts_with(field)) take_event(trimmed(rest.substr(field.size(), end - field.size())), now_s);
        rest.remove_prefix(end + 1);
    }
    unended_line_.erase(0, unended_line_.size() - rest.size());
    if (unended_line_.size() > mebibyte) failure_ = {"were not streams of events", ""};
    return !failure_;
}

void CompletionStream::take_event(std::string_view data, double now_s) {
    if (data == "[DONE]") {
        is_done_ = true;
        return;
    }
    const auto chunk = nlohmann::json::parse(data, nullptr, false);
    if (!chunk.is_object() || !chunk.value("error", nlohmann::json()).is_null()) {
        failure_ = {chunk.is_object() ? "ended in an error" : "were not streams of events", std::string(data)};
        return;
    }
    if (const auto choices = chunk.find("choices");
        choices != chunk.end() && choices->is_array() && !choices->empty()) {
        // Both engines end a request that they give up on with a chunk like any other.
        const nlohmann::json& choice = choices->front();
        const auto reason = choice.find("finish_reason");
        if (reason != choice.end() && (*reason == "abort" || *reason == "error"))
            failure_ = {"were aborted by the server", ""};
        answer_.e2el_s = now_s - sent_s_;
        if (!std::exchange(has_choice_, true)) answer_.ttft_s = answer_.e2el_s;
    }
    if (const auto usage = chunk.find("usage"); usage != chunk.end() && usage->is_object()) {
        answer_.prompt_tokens = usage_count(*usage, "prompt_tokens");
        answer_.output_tokens = usage_count(*usage, "completion_tokens");
    }
}

std::optional<CompletionStream::Failure> CompletionStream::failure(const HttpOutcome& outcome) const {
    if (failure_) return failure_;
    if (outcome.has_timed_out) return Failure{"timed out", ""};
    if (outcome.status == 0) return Failure{"got no answer", outcome.fault};
    if (outcome.status != 200)
        return Failure{fmt::format("were refused with status {}", outcome.status), outcome.body};
    if (!outcome.fault.empty() || !is_done_ || !has_choice_) return Failure{"broke off", outcome.fault};
    if (answer_.prompt_tokens == 0 || answer_.output_tokens == 0)
        return Failure{"had no token counts in `usage`", ""};
    return std::nullopt;
}

}  // namespace rankcast
