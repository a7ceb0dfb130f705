#pragma once

#include <string>
#include <string_view>

#include "server/openai/completion_request.hpp"

namespace rankcast {

/// Writes one answer in OpenAI's form. A stream has a chunk for each token, so those are not built as trees.
class AnswerJson {
public:
    AnswerJson(const AnswerForm& form, std::uint64_t id, const std::string& model, int prompt_tokens);

    /// `finish_reason` is empty until the last. `tokens` counts the answer's so far.
    std::string events(const std::string& text, int tokens, std::string_view finish_reason);
    std::string whole(const std::string& text, int tokens, std::string_view finish_reason) const;

private:
    std::string usage(int tokens) const;

    std::string common_members_;
    int prompt_tokens_;
    bool is_chat_;
    bool ends_with_usage_;
    bool always_has_usage_;
    bool has_named_role_ = false;
};

/// Ends a stream that cannot go on.
std::string error_events(const std::string& error_json);

std::string model_list_json(const ServedModel& model, std::int64_t created_s);

}  // namespace rankcast
