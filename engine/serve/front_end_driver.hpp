#pragma once

#include <deque>
#include <functional>
#include <map>
#include <vector>

#include "engine/core/front_end.hpp"
#include "engine/serve/messages.hpp"
#include "engine/serve/transcripts.hpp"
#include "loads/client.hpp"

namespace rankcast {

/// Performs one front end's operations for real: it plays the client by the clock, and turns batches into calls.
class FrontEndDriver {
public:
    using CallWorker = std::function<void(int global_rank, const CallMessage&)>;

    FrontEndDriver(const Job& job, int replica, Client client, Transcripts& transcripts, CallWorker call_worker);

    void take_reply(int global_rank, ReplyMessage reply);

    /// Goes on until the front end must wait, and never blocks. `now_s` counts from the start of the load.
    void advance(double now_s);

    FrontEndOp op() const { return front_end_.op(); }
    std::vector<int> unanswered_global_ranks() const;
    std::int64_t steps() const { return steps_; }
    std::int64_t preemptions() const { return preemptions_; }

private:
    void call_workers(bool driven, const CallMessage& message);
    StepData step_data(const Batch& batch) const;
    void finish_oldest(double now_s);
    void complete(const Completion& completion);

    const Job& job_;
    int replica_;
    Client client_;
    Transcripts& transcripts_;
    CallWorker call_worker_;
    FrontEnd front_end_;
    std::map<int, std::deque<ReplyMessage>> replies_;  ///< by the global rank of each driven worker
    std::vector<Request> arrivals_;
    Events events_;
    std::int64_t steps_ = 0;
    std::int64_t preemptions_ = 0;
};

}  // namespace rankcast
