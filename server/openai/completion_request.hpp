#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/serve/server_messages.hpp"
#include "server/openai/served_model.hpp"

namespace rankcast {

/// How the client wants its answer.
struct AnswerForm {
    bool is_chat = false;
    bool streams = false;
    bool ends_with_usage = false;
    bool always_has_usage = false;
    std::vector<std::string> stop_strings;
    /// A simulated answer has no end token, so one without `max_tokens` stops by itself at the engine's last.
    bool stops_at_limit = false;
};

struct CompletionRequest {
    ServedRequest served;  ///< without its id, its time and its draw key
    std::optional<std::uint64_t> seed;
    AnswerForm form;
};

/// Reads the body of a request to /v1/completions or /v1/chat/completions. Throws `ApiError`, also for any field
/// that it does not know, since that might have changed the answer.
CompletionRequest read_completion_request(std::string_view body, bool is_chat, const ServedModel& model);

}  // namespace rankcast
