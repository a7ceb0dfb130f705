#include "server/api_server.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "engine/comm/mpi_world.hpp"

namespace rankcast {
namespace {

constexpr std::string_view chat_path = "/v1/chat/completions";
constexpr std::string_view completions_path = "/v1/completions";
constexpr double late_after_s = 0.05;

HttpReply reply_of(const ApiError& error) {
    return {error.status, error.as_json()};
}

/// Its time does not depend on where the two differ.
bool is_same_secret(std::string_view given, std::string_view secret) {
    unsigned difference = given.size() == secret.size() ? 0 : 1;
    for (std::size_t index = 0; index < given.size(); ++index)
        difference |= static_cast<unsigned char>(given[index] ^ secret[index % secret.size()]);
    return difference == 0;
}

bool has_bearer(std::string_view authorization, const std::string& key) {
    constexpr std::string_view scheme = "bearer ";
    return lower_case(authorization.substr(0, scheme.size())) == scheme &&
           is_same_secret(trimmed(authorization.substr(scheme.size())), key);
}

}  // namespace

ApiServer::ApiServer(ServerOptions options, ServedModel model, EngineProcess& engine, ActivityLog log)
    : options_(std::move(options)),
      model_(std::move(model)),
      engine_(engine),
      log_(std::move(log)),
      http_(loop_, options_.address, options_.port, options_.limits, *this),
      answers_(model_, options_.seed, engine, metrics_, [this] { note_request_end(); }) {}

RunResult ApiServer::run() {
    loop_.on_stop_signals([this] { take_stop_signal(); });
    engine_.listen(
        loop_, [this](const EngineNews& news) { take_news(news); },
        [this](const RunResult& result) { take_engine_end(result); });
    loop_.run();
    if (metrics_.late_tokens > 0) {
        result_.findings.push_back(
            {"behind-clock", Severity::warning,
             fmt::format("{} left more than {:g} s later than predicted, and one {:.2f} s later.",
                         counted(metrics_.late_tokens, "token"), late_after_s, metrics_.longest_delay_s),
             "give the server two free cores, or send it less"});
    }
    return result_;
}

HttpReply ApiServer::error_reply(int status, const std::string& message) {
    return reply_of({status, message});
}

std::optional<ApiError> ApiServer::unavailability() const {
    if (stage_ == Stage::serving) return std::nullopt;
    if (stage_ == Stage::failed) return ApiError(503, "The engine has stopped. The server's log says why.");
    return ApiError(503, stage_ == Stage::starting ? "The engine is starting." : "The server is shutting down.");
}

std::optional<HttpReply> ApiServer::refusal_of(const HttpRequest& head) {
    if (head.path != "/health" && options_.api_key && !has_bearer(head.authorization, *options_.api_key))
        return reply_of({401, "The API key is missing or wrong.", "", "invalid_api_key"});
    // Any page that the user has open can post to loopback, and a browser marks such a request with its origin.
    if (!options_.api_key && !head.origin.empty())
        return reply_of({403, "A web page can use this server only if it was started with --api-key."});
    const bool generates = head.path == chat_path || head.path == completions_path;
    if (!generates && head.path != "/health" && head.path != "/metrics" && head.path != "/v1/models")
        return reply_of({404, fmt::format("There is nothing at {}.", in_quotes(head.path))});
    if (const char* method = generates ? "POST" : "GET"; head.method != method)
        return reply_of({405, fmt::format("{} takes {}.", head.path, method)});
    return std::nullopt;
}

void ApiServer::answer(const HttpRequest& request, const std::shared_ptr<HttpExchange>& exchange) {
    if (request.path == "/metrics")
        return exchange->reply(
            {200, metrics_.as_prometheus(model_.name), "text/plain; version=0.0.4; charset=utf-8"});
    if (const std::optional<ApiError> error = unavailability()) return exchange->reply(reply_of(*error));
    if (request.path == "/health") return exchange->reply({200, "", "text/plain"});
    if (request.path == "/v1/models") return exchange->reply({200, model_list_json(model_, created_s_)});
    if (metrics_.open_requests < options_.most_open_requests) return complete(request, exchange);
    exchange->reply(error_reply(429, fmt::format("The server has its limit of {}. Try again later.",
                                                 counted(options_.most_open_requests, "open request"))));
}

/// A long prompt takes long to tokenize, and other clients' tokens must not wait for that.
void ApiServer::complete(const HttpRequest& request, const std::shared_ptr<HttpExchange>& exchange) {
    ++metrics_.open_requests;
    const double sent_s = steady_s();
    // A connection belongs to the loop's thread, so the other must not hold its last pointer.
    const auto waiting = std::make_shared<std::shared_ptr<HttpExchange>>(exchange);
    loop_.in_background([this, request, waiting, sent_s]() -> EventLoop::Callback {
        const auto read = std::make_shared<CompletionRequest>();
        std::optional<ApiError> refusal;
        try {
            *read = read_completion_request(*request.body, request.path == chat_path, model_);
            read->served.sent_s = sent_s;
        } catch (const ApiError& error) {
            refusal = error;
        } catch (const std::exception& error) {
            refusal = ApiError(500, fmt::format("The request could not be read: {}.", error.what()));
        }
        return [this, waiting, read, refusal] {
            const std::shared_ptr<HttpExchange> client = std::move(*waiting);
            const std::optional<ApiError> error = refusal || stage_ == Stage::draining ? refusal : unavailability();
            if (!error && !client->is_lost()) return answers_.start(std::move(*read), client);
            if (error) client->reply(reply_of(*error));
            note_request_end();
        };
    });
}

void ApiServer::note_request_end() {
    if (--metrics_.open_requests == 0 && stage_ == Stage::draining) stop_engine();
}

void ApiServer::take_news(const EngineNews& news) {
    if (!news.capacities.empty()) begin_serving(news.capacities);
    for (std::size_t replica = 0; replica < news.gauges.size(); ++replica)
        metrics_.replicas[replica].gauges = news.gauges[replica];
    for (const NewTokens& tokens : news.tokens) {
        const double now_s = steady_s();
        if (model_.is_simulated) note_delay(tokens, now_s);
        answers_.add(tokens, now_s);
    }
}

void ApiServer::begin_serving(const std::vector<ReplicaCapacity>& capacities) {
    for (const ReplicaCapacity& capacity : capacities) {
        metrics_.replicas.emplace_back(capacity);
        int& limit_tokens = capacity.only_prefills ? model_.longest_prompt_tokens : model_.longest_request_tokens;
        limit_tokens = std::min(limit_tokens, capacity.longest_sequence_tokens - (capacity.only_prefills ? 1 : 0));
    }
    if (stage_ != Stage::starting) return;
    stage_ = Stage::serving;
    log_(fmt::format("Serving {} at {}", printable(model_.name), http_.url()));
}

void ApiServer::note_delay(const NewTokens& tokens, double now_s) {
    constexpr double warning_interval_s = 10;
    const double delay_s = now_s - tokens.due_s;
    metrics_.longest_delay_s = std::max(metrics_.longest_delay_s, delay_s);
    if (delay_s <= late_after_s) return;
    metrics_.late_tokens += tokens.count;
    if (now_s < next_delay_warning_s_) return;
    next_delay_warning_s_ = now_s + warning_interval_s;
    log_(
        fmt::format("The server is {:.2f} s behind its clock, so its answers are slower than predicted.", delay_s));
}

void ApiServer::take_stop_signal() {
    if (stage_ == Stage::stopping || stage_ == Stage::failed) return loop_.stop();
    if (stage_ != Stage::serving || metrics_.open_requests == 0) return stop_engine();
    stage_ = Stage::draining;
    log_(fmt::format("Waiting up to {:g} s for {} to end.", options_.shutdown_timeout_s,
                     counted(metrics_.open_requests, "open request")));
    loop_.after(options_.shutdown_timeout_s, [this] {
        if (stage_ == Stage::draining) stop_engine();
    });
}

void ApiServer::stop_engine() {
    constexpr double patience_s = 5;
    const bool has_started = stage_ != Stage::starting;
    stage_ = Stage::stopping;
    answers_.fail_all(*unavailability());
    engine_.send({EngineOrder::Kind::close});
    loop_.after(has_started ? patience_s : 0, [this] { engine_.kill(); });
}

void ApiServer::take_engine_end(const RunResult& result) {
    constexpr double notice_s = 5;  // for which /health says so, before nothing answers at all
    if (stage_ == Stage::stopping) return stop_once_written(notice_s);
    const bool has_started = stage_ != Stage::starting;
    stage_ = Stage::failed;
    result_ = result;
    const std::string cause = result.findings.empty() ? "The engine has stopped." : result.findings.front().message;
    log_(cause);
    answers_.fail_all({500, result.culprit_ranks.empty()
                                ? std::string("The engine has stopped.")
                                : fmt::format("The engine has stopped, because of rank {}.",
                                              number_ranges(result.culprit_ranks))});
    loop_.after(has_started ? notice_s : 0, [this] { loop_.stop(); });
}

void ApiServer::stop_once_written(double patience_s) {
    constexpr double interval_s = 0.02;
    if (patience_s <= 0 || (!http_.is_writing() && metrics_.open_requests == 0)) return loop_.stop();
    loop_.after(interval_s, [this, patience_s] { stop_once_written(patience_s - interval_s); });
}

}  // namespace rankcast
