#include "validate/endpoint/load_sender.hpp"

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>

#include "engine/comm/mpi_world.hpp"

namespace rankcast {

std::span<const CompletionStream::Answer> SentLoad::leading_answers() const {
    return {answers.begin(), std::ranges::find(answers, 0, &CompletionStream::Answer::output_tokens)};
}

ServedTokens SentLoad::tokens() const {
    ServedTokens tokens;
    for (const CompletionStream::Answer& answer : answers) {
        tokens.prompt += answer.prompt_tokens;
        tokens.generated += answer.output_tokens;
    }
    return tokens;
}

std::string LoadSender::body_of(const LoadRequest& request) {
    constexpr std::array words{" the", " of", " and", " to", " in", " is", " it", " on",
                               " as",  " at", " by",  " we", " or", " an", " be", " so"};
    nlohmann::json body{
        {"model", model_},    {"max_tokens", request.output_tokens},
        {"ignore_eos", true}, {"repetition_penalty", 1.0},  // as `vllm bench serve` overrides the checkpoint's
        {"stream", true},     {"stream_options", {{"include_usage", true}}}};
    if (sends_text_) {
        std::string text;
        for (int token = 0; token < request.prompt_tokens; ++token) text += words.at(random_() % words.size());
        body["prompt"] = text;
    } else {
        // Special tokens lie at the two ends of a vocabulary.
        std::uniform_int_distribution id(vocabulary_ / 8, vocabulary_ / 2);
        for (int token = 0; token < request.prompt_tokens; ++token) body["prompt"].push_back(id(random_));
    }
    return body.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

SentLoad LoadSender::send(const Load& load, const std::function<bool()>& should_stop) {
    constexpr double longest_wait_s = 0.1;
    const int connections = load.max_concurrency.value_or(load.size());
    SentLoad sent{std::vector<CompletionStream::Answer>(load.size())};
    const double start_s = steady_s();
    const auto start = [&](int index) {
        const std::string body = body_of((*load.requests)[index]);
        const auto stream = std::make_shared<CompletionStream>(steady_s());
        connection_.start_post(
            "/v1/completions", body, [stream](std::string_view bytes) { return stream->take(bytes, steady_s()); },
            [&sent, stream, index](const HttpOutcome& outcome) {
                if (const std::optional<CompletionStream::Failure> failure = stream->failure(outcome)) {
                    ++sent.failures.try_emplace(failure->kind, 0, failure->servers_words).first->second.count;
                } else {
                    sent.answers[index] = stream->answer();
                }
            });
    };
    int next = 0;
    const auto has_more = [&] { return next < load.size() && sent.failures.empty(); };
    while ((has_more() || connection_.open_exchanges() > 0) && !(sent.was_stopped = should_stop())) {
        const bool has_room = has_more() && connection_.open_exchanges() < connections;
        const double wait_s = has_room ? start_s + load.arrival_s(next) - steady_s() : longest_wait_s;
        // One at a time, so that it leaves before the next one's prompt is drawn.
        if (wait_s <= 0) start(next++);
        sent.most_in_flight = std::max<int>(sent.most_in_flight, connection_.open_exchanges());
        connection_.advance(std::clamp(wait_s, 0.0, longest_wait_s));
    }
    sent.duration_s = steady_s() - start_s;
    connection_.abandon_exchanges();
    return sent;
}

}  // namespace rankcast
