#pragma once

#include <unordered_map>

#include "engine/comm/message_pipes.hpp"
#include "engine/core/routing.hpp"
#include "engine/serve/job.hpp"
#include "engine/serve/request_source.hpp"

namespace rankcast {

/// Lets the ranks that this process is about to start reach the HTTP server, through its own ends of the pipes.
void offer_pipes_to_ranks(const MessagePipes& pipes);
bool was_started_by_server();

/// The requests of the HTTP server that started the ranks. It routes each to one of the job's entrances.
class ServerSource final : public RequestSource {
public:
    explicit ServerSource(const Job& job);

    void begin(std::span<const Scheduler* const> schedulers) override;
    bool has_news(int replica, double now_s) override;
    Completion hear(int replica, double now_s) override;
    void forget(RequestId request) override;
    std::int32_t token_at(RequestId request, int position) const override;
    Draw next_draw(RequestId request) const override;
    bool ends_answer(RequestId request, std::int32_t token) const override;
    void receive(int replica, std::span<const SampledToken> tokens, double now_s) override;
    void report(std::span<const ReplicaGauges> gauges) override;

private:
    struct OpenRequest {
        ServedRequest served;
        Request request;
        int replica = 0;
        std::vector<std::int32_t> answer;
    };

    struct Inbox {
        std::vector<Request> arrivals;
        std::vector<RequestId> aborts;
        bool closes = false;
    };

    void take_orders();

    const Job& job_;
    MessagePipes pipes_;
    Router router_;
    std::vector<const Scheduler*> schedulers_;
    std::unordered_map<RequestId, OpenRequest> open_;
    std::vector<Inbox> unheard_;  ///< by entrance, as is the next
    std::vector<Inbox> heard_;
    std::vector<ReplicaGauges> gauges_;
    bool is_closed_ = false;
    EngineNews news_;
};

}  // namespace rankcast
