#include "server/open_answers.hpp"

#include <algorithm>
#include <limits>
#include <random>

#include "engine/comm/mpi_world.hpp"

namespace rankcast {

OpenAnswers::OpenAnswers(const ServedModel& model, std::uint64_t seed, EngineProcess& engine,
                         ServedMetrics& metrics, std::function<void()> on_end)
    : model_(model), seed_(seed), engine_(engine), metrics_(metrics), on_end_(std::move(on_end)) {
    std::random_device entropy;
    cache_secret_ = random_at(entropy(), entropy());
    first_public_id_ = random_at(entropy(), entropy());
}

void OpenAnswers::start(CompletionRequest request, const std::shared_ptr<HttpExchange>& exchange) {
    ServedRequest& served = request.served;
    const auto id = static_cast<RequestId>(started_ % std::numeric_limits<RequestId>::max());
    served.id = id;
    // With a seed it draws as the first request of `run --seed` does.
    served.draw_key = request.seed ? random_at(*request.seed, 0) : random_at(seed_, started_);
    served.cache_salt = random_at(cache_secret_, served.cache_salt);
    const auto prompt_tokens = static_cast<int>(served.prompt.size());
    const AnswerForm& form = request.form;
    answers_.emplace(
        id, Answer{exchange, AnswerText(form.stop_strings),
                   AnswerJson(form, first_public_id_ + started_++, model_.name, prompt_tokens), served.end_tokens,
                   form.streams, form.stops_at_limit, prompt_tokens, served.sent_s});
    exchange->on_written = [this, id] { write_news(answers_.at(id)); };
    exchange->on_lost = [this, id] {
        abort_in_engine(id);
        end(id, FinishReason::abort);
    };
    engine_.send({EngineOrder::Kind::start, std::move(served)});
    if (form.streams) exchange->begin_stream("text/event-stream; charset=utf-8");
}

void OpenAnswers::abort_in_engine(RequestId id) {
    engine_.send({EngineOrder::Kind::abort, {.id = id, .sent_s = steady_s()}});
}

void OpenAnswers::note_times(Answer& answer, double now_s) {
    ReplicaMetrics& replica = metrics_.replicas[answer.replica];
    if (answer.tokens == 0) {
        answer.first_token_s = now_s;
        replica.first_token.add(now_s - answer.sent_s);
        replica.prompt_tokens += answer.prompt_tokens;
    } else {
        replica.between_tokens.add(now_s - answer.last_token_s);
    }
    answer.last_token_s = now_s;
}

void OpenAnswers::add(const NewTokens& tokens, double now_s) {
    const auto open = answers_.find(tokens.request);
    if (open == answers_.end()) return;
    Answer& answer = open->second;
    answer.replica = tokens.replica;
    note_times(answer, now_s);
    const bool is_end_token = std::ranges::count(answer.end_tokens, tokens.token) > 0;
    for (int left = tokens.count; left > 0 && !answer.text.has_met_stop_string(); --left, ++answer.tokens) {
        ++metrics_.replicas[answer.replica].generated_tokens;
        if (!is_end_token) answer.text.add(model_.bytes_of(tokens.token, answer.tokens));
    }
    if (!tokens.is_last && !answer.text.has_met_stop_string()) return write_news(answer);

    if (!tokens.is_last) abort_in_engine(tokens.request);
    answer.text.finish();
    const bool has_stopped = is_end_token || answer.text.has_met_stop_string() || answer.stops_at_limit;
    const FinishReason reason = has_stopped ? FinishReason::stop : FinishReason::length;
    const std::string_view name = finish_reason_names.at(static_cast<std::size_t>(reason));
    if (answer.streams) {
        answer.exchange->stream(answer.json.events(answer.text.take(), answer.tokens, name), true);
    } else {
        answer.exchange->reply({200, answer.json.whole(answer.text.take(), answer.tokens, name)});
    }
    end(tokens.request, reason);
}

/// While a client is slow its tokens gather as text, and then go in one chunk.
void OpenAnswers::write_news(Answer& answer) {
    if (!answer.streams || answer.written_tokens == answer.tokens || answer.exchange->is_writing()) return;
    answer.written_tokens = answer.tokens;
    answer.exchange->stream(answer.json.events(answer.text.take(), answer.tokens, ""), false);
}

void OpenAnswers::fail_all(const ApiError& error) {
    while (!answers_.empty()) {
        const auto& [id, answer] = *answers_.begin();
        if (answer.streams) {
            answer.exchange->stream(error_events(error.as_json()), true);
        } else {
            answer.exchange->reply({error.status, error.as_json()});
        }
        end(id, FinishReason::error);
    }
}

void OpenAnswers::end(RequestId id, FinishReason reason) {
    const Answer answer = std::move(answers_.extract(id).mapped());
    ReplicaMetrics& replica = metrics_.replicas[answer.replica];
    ++replica.finished.at(static_cast<std::size_t>(reason));
    if (reason == FinishReason::stop || reason == FinishReason::length) {
        replica.whole_request.add(answer.last_token_s - answer.sent_s);
        if (answer.tokens > 1)
            replica.per_output_token.add((answer.last_token_s - answer.first_token_s) / (answer.tokens - 1));
    }
    on_end_();
}

}  // namespace rankcast
