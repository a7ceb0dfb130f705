#pragma once

#include <span>
#include <stdexcept>

#include "engine/core/front_end.hpp"
#include "engine/serve/run_result.hpp"
#include "engine/serve/server_messages.hpp"

namespace rankcast {

struct SampledToken {
    Delivery delivery;
    std::int32_t token = 0;
    std::span<const float> logits;  ///< only if the user asked for them
};

/// Where the real engine's requests come from, and where their tokens go: a load, or the clients of a server. It
/// holds the tokens, of which a scheduler knows only the number. Times count from when the ranks were ready.
class RequestSource {
public:
    virtual ~RequestSource() = default;

    /// Once the ranks are ready. The schedulers, one for each replica, outlive it.
    virtual void begin(std::span<const Scheduler* const> /*schedulers*/) {}
    virtual bool has_news(int replica, double now_s) = 0;
    /// The result holds until the replica's next.
    virtual Completion hear(int replica, double now_s) = 0;
    /// The request's replica has heard of its abort. Until then, a batch that was formed could need its tokens.
    virtual void forget(RequestId /*request*/) {}
    virtual void ask_for_kv(const KvRequest& /*room*/) { throw std::logic_error("no other pool has that KV"); }

    virtual std::int32_t token_at(RequestId request, int position) const = 0;
    /// It does not depend on the batch.
    virtual Draw next_draw(RequestId request) const = 0;
    /// The request may have been aborted since its batch began.
    virtual bool ends_answer(RequestId request, std::int32_t token) const = 0;
    virtual void receive(int replica, std::span<const SampledToken> tokens, double now_s) = 0;

    /// Whenever every front end has gone as far as it can.
    virtual void report(std::span<const ReplicaGauges> /*gauges*/) {}
    virtual void finish(RunResult& /*result*/) {}
};

}  // namespace rankcast
