#pragma once

#include <ctime>

#include "server/http/http_server.hpp"
#include "server/open_answers.hpp"
#include "validate/commands.hpp"

namespace rankcast {

struct ServerOptions {
    std::string address;
    int port = 0;
    std::optional<std::string> api_key;
    HttpLimits limits;
    int most_open_requests = 0;
    double shutdown_timeout_s = 0;
    std::uint64_t seed = 0;
};

/// OpenAI's API in front of an engine, from the engine's start to its end.
class ApiServer final : public HttpHandler {
public:
    ApiServer(ServerOptions options, ServedModel model, EngineProcess& engine, ActivityLog log);

    /// Until it is told to stop, or the engine ends.
    RunResult run();

    std::optional<HttpReply> refusal_of(const HttpRequest& head) override;
    void answer(const HttpRequest& request, const std::shared_ptr<HttpExchange>& exchange) override;
    HttpReply error_reply(int status, const std::string& message) override;

private:
    enum class Stage { starting, serving, draining, stopping, failed };

    std::optional<ApiError> unavailability() const;
    void complete(const HttpRequest& request, const std::shared_ptr<HttpExchange>& exchange);
    void note_request_end();
    void take_news(const EngineNews& news);
    void begin_serving(const std::vector<ReplicaCapacity>& capacities);
    void note_delay(const NewTokens& tokens, double now_s);
    void take_stop_signal();
    void stop_engine();
    void take_engine_end(const RunResult& result);
    void stop_once_written(double patience_s);

    ServerOptions options_;
    ServedModel model_;
    EngineProcess& engine_;
    ActivityLog log_;
    ServedMetrics metrics_;
    EventLoop loop_;
    HttpServer http_;
    OpenAnswers answers_;
    Stage stage_ = Stage::starting;
    RunResult result_;
    std::int64_t created_s_ = std::time(nullptr);
    double next_delay_warning_s_ = 0;
};

}  // namespace rankcast
