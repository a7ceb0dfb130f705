#pragma once

#include <unordered_map>

#include "server/engine_process.hpp"
#include "server/http/exchange.hpp"
#include "server/openai/answer_json.hpp"
#include "server/openai/answer_text.hpp"
#include "server/openai/api_error.hpp"
#include "server/served_metrics.hpp"

namespace rankcast {

/// The requests that the engine has been given: it turns their tokens into answers, and aborts those that no longer
/// need any.
class OpenAnswers {
public:
    /// `on_end` is called after each has ended, in whatever way.
    OpenAnswers(const ServedModel& model, std::uint64_t seed, EngineProcess& engine, ServedMetrics& metrics,
                std::function<void()> on_end);

    void start(CompletionRequest request, const std::shared_ptr<HttpExchange>& exchange);
    void add(const NewTokens& tokens, double now_s);
    void fail_all(const ApiError& error);

private:
    struct Answer {
        std::shared_ptr<HttpExchange> exchange;
        AnswerText text;
        AnswerJson json;
        std::vector<int> end_tokens;
        bool streams = false;
        bool stops_at_limit = false;
        int prompt_tokens = 0;
        double sent_s = 0;
        double first_token_s = 0;
        double last_token_s = 0;
        int replica = 0;
        int tokens = 0;
        int written_tokens = 0;
    };

    void note_times(Answer& answer, double now_s);
    static void write_news(Answer& answer);
    void abort_in_engine(RequestId id);
    void end(RequestId id, FinishReason reason);

    const ServedModel& model_;
    std::uint64_t seed_;
    EngineProcess& engine_;
    ServedMetrics& metrics_;
    std::function<void()> on_end_;
    /// So that no client can work out a prompt whose hashes are those of another's.
    std::uint64_t cache_secret_ = 0;
    std::uint64_t first_public_id_ = 0;
    std::uint64_t started_ = 0;
    std::unordered_map<RequestId, Answer> answers_;
};

}  // namespace rankcast
