#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/core/front_end.hpp"
#include "engine/serve/job.hpp"
#include "engine/serve/messages.hpp"
#include "engine/serve/request_source.hpp"

namespace rankcast {

/// Performs one front end's operations for real: it asks for requests, and turns batches into calls.
class FrontEndDriver {
public:
    /// `replica` counts within `pool`.
    FrontEndDriver(const Job& job, const PoolJob& pool, int replica, RequestSource& source, CallWorker call_worker);

    void take_reply(int global_rank, ReplyMessage reply);

    /// Goes on until the front end must wait, and never blocks. `now_s` counts from the start of the load.
    void advance(double now_s);

    /// Completes `agree`, with the sum of the coupled front ends' offers.
    void agree(const StepOffer& offers) { complete({.offers = offers}); }
    /// Completes a poll or a wait for arrivals with those that are due, which may be none.
    void take_arrivals(double now_s);

    const PoolJob& pool() const { return pool_; }
    FrontEndOp op() const { return front_end_.op(); }
    StepOffer offer() const { return front_end_.offer(); }
    const Scheduler& scheduler() const { return front_end_.scheduler(); }
    ReplicaGauges gauges() const {
        return ReplicaGauges::of(scheduler(), preemptions_, new_prompt_tokens_, cached_prompt_tokens_);
    }
    std::vector<int> unanswered_global_ranks() const;
    std::int64_t steps() const { return steps_; }
    std::int64_t dummy_passes() const { return dummy_passes_; }

private:
    void call_workers(bool driven, const CallMessage& message);
    StepData step_data(const Batch& batch) const;
    void finish_oldest(double now_s);
    void complete(const Completion& completion);

    const Job& job_;
    const PoolJob& pool_;
    int replica_;
    int global_replica_;
    RequestSource& source_;
    CallWorker call_worker_;
    FrontEnd front_end_;
    std::map<int, std::deque<ReplyMessage>> replies_;  ///< by the global rank of each driven worker
    Events events_;
    std::int64_t steps_ = 0;
    std::int64_t preemptions_ = 0;
    std::int64_t dummy_passes_ = 0;
    std::int64_t new_prompt_tokens_ = 0;
    std::int64_t cached_prompt_tokens_ = 0;
};

}  // namespace rankcast
