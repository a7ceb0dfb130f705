#include "server/simulated_engine.hpp"

#include <poll.h>

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <utility>

#include "base/packing.hpp"
#include "engine/comm/mpi_world.hpp"
#include "engine/serve/server_messages.hpp"
#include "loads/streaming.hpp"
#include "sim/simgrid/dispatcher.hpp"

namespace rankcast {
namespace {

/// The simulation follows the wall's clock, since only then does it know every request that has come. So a token is
/// up to a tick late, but the next is no later for that.
class PacedClients final : public RequestSender {
public:
    PacedClients(const Deployment& deployment, MessagePipes& server)
        : deployment_(deployment),
          server_(server),
          streaming_{deployment.setup->settings[setting::stream_interval],
                     deployment.setup->engine.batching.stream_rule} {}

    bool is_endless() const override { return true; }

    void send_all(Dispatcher& dispatcher) override {
        start_s_ = steady_s();
        hosts_ = dispatcher.hosts();
        add_capacities(deployment_);
        if (deployment_.prefill) add_capacities(*deployment_.prefill);
        while (!dispatcher.is_closed()) {
            report();
            wait_a_tick();
            const double now_s = steady_s() - start_s_;
            while (std::optional<std::string> bytes = server_.take())
                orders_.push_back(unpacked<EngineOrder>(std::move(*bytes)));
            // If it has fallen behind, its tokens must still come in a steady flow.
            const double end_s = is_idle() ? now_s : std::min(now_s, Platform::now_s() + longest_stride_s);
            for (; !orders_.empty() && sent_s(orders_.front()) <= end_s; orders_.pop_front()) {
                Platform::sleep_until(sent_s(orders_.front()));
                obey(orders_.front(), dispatcher);
            }
            Platform::sleep_until(end_s);
            if (server_.has_ended()) dispatcher.close();
        }
    }

    void receive(Dispatcher& /*dispatcher*/, int replica, std::span<const Delivery> deliveries,
                 const StepTimes& times) override {
        for (const Delivery& delivery : deliveries) {
            const auto open = streams_.find(delivery.request);
            if (open == streams_.end()) continue;
            Stream& stream = open->second;
            stream.steps += times.steps;
            stream.tokens += times.steps + delivery.accepted_drafts;
            if (!delivery.is_first && !delivery.is_last && !is_due(stream)) continue;
            const int count = stream.tokens - std::exchange(stream.sent_tokens, stream.tokens);
            news_.tokens.push_back(
                {delivery.request, replica, count, 0, delivery.is_last, start_s_ + times.last_end_s()});
            if (delivery.is_last) streams_.erase(open);
        }
    }

private:
    struct Stream {
        int steps = 0;
        int tokens = 0;
        int sent_tokens = 0;
    };

    static constexpr long tick_ns = 250'000;
    static constexpr double longest_stride_s = 0.005;
    static constexpr double gauge_interval_s = 0.02;

    double sent_s(const EngineOrder& order) const { return order.request.sent_s - start_s_; }

    bool is_due(const Stream& stream) const {
        const auto [interval, rule] = streaming_;
        if (rule == StreamRule::tokens_since_sent) return stream.tokens - stream.sent_tokens >= interval;
        return (rule == StreamRule::step_count ? stream.steps : stream.tokens - 1) % interval == 0;
    }

    bool is_idle() const {
        return streams_.empty() && std::ranges::all_of(hosts_, [](const FrontEndHost* host) {
                   return host->op() == FrontEndOp::await_arrival && !host->front_end().scheduler().has_requests();
               });
    }

    void add_capacities(const Deployment& pool) {
        for (const Replica& replica : pool.replicas) {
            news_.capacities.push_back(ReplicaCapacity::of(replica.scheduler, pool.setup->max_model_len(),
                                                           pool.setup->role == PoolRole::prefill));
            news_.capacities.back().kv_cache_tokens = replica.kv_cache_tokens();
        }
    }

    void obey(const EngineOrder& order, Dispatcher& dispatcher) {
        if (order.kind == EngineOrder::Kind::close) return dispatcher.close();
        if (order.kind == EngineOrder::Kind::abort) {
            streams_.erase(order.request.id);
            return dispatcher.abort(order.request.id);
        }
        streams_[order.request.id] = {};
        dispatcher.admit(order.request.scheduled(), Platform::now_s());
    }

    void report() {
        if (is_idle() || Platform::now_s() > gauges_due_s_) {
            gauges_due_s_ = Platform::now_s() + gauge_interval_s;
            for (const FrontEndHost* host : hosts_)
                news_.gauges.push_back(ReplicaGauges::of(host->front_end().scheduler(), host->account().preemptions,
                                                         host->account().new_prompt_tokens,
                                                         host->account().cached_prompt_tokens));
        }
        if (!news_.is_empty()) server_.post(packed(std::exchange(news_, {})));
    }

    void wait_a_tick() {
        // A server that cannot keep up holds the simulation back, and no backlog grows.
        for (pollfd room{server_.outgoing(), POLLOUT}; !server_.flush();) poll(&room, 1, -1);
        const bool is_behind = steady_s() - start_s_ - Platform::now_s() > longest_stride_s;
        const timespec tick{0, is_behind ? 0 : tick_ns};
        pollfd order{server_.incoming(), POLLIN};
        ppoll(&order, 1, is_idle() && orders_.empty() ? nullptr : &tick, nullptr);
    }

    const Deployment& deployment_;
    MessagePipes& server_;
    Streaming streaming_;
    std::vector<const FrontEndHost*> hosts_;
    double start_s_ = 0;
    double gauges_due_s_ = 0;
    std::deque<EngineOrder> orders_;
    std::unordered_map<RequestId, Stream> streams_;
    EngineNews news_;
};

}  // namespace

RunResult run_simulated_engine(const Deployment& deployment, MessagePipes& server) {
    PacedClients clients(deployment, server);
    const Simulation ended = simulate_endlessly(deployment, clients);
    return {ended.verdict, ended.findings, ended.culprit_ranks};
}

}  // namespace rankcast
