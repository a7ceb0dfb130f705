#pragma once

#include <functional>

#include "engine/comm/links.hpp"
#include "engine/model/forward_pass.hpp"
#include "engine/serve/job.hpp"
#include "engine/serve/messages.hpp"

namespace rankcast {

/// The worker's side of its conversation with the front end.
struct FrontEndLine {
    std::function<CallMessage()> await_call;
    std::function<void(const ReplyMessage&)> reply;
};

/// Performs a worker's operations for real, on a device and its links.
class RankExecutor {
public:
    RankExecutor(const Job& job, ForwardPass& forward, Links& links, FrontEndLine front_end);

    /// Performs the worker's next operation and completes it.
    void step(Worker& worker);

private:
    void run_collective(Worker& worker);
    void begin_step();

    const Job& job_;
    ForwardPass& forward_;
    Links& links_;
    FrontEndLine front_end_;
    StepData step_;
    bool step_has_begun_ = false;
    std::vector<StepSequence> sequences_;
    std::string broadcast_bytes_;
};

}  // namespace rankcast
