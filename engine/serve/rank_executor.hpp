#pragma once

#include <functional>
#include <optional>

#include "engine/comm/links.hpp"
#include "engine/forward/forward_pass.hpp"
#include "engine/serve/job.hpp"
#include "engine/serve/messages.hpp"
#include "engine/serve/queued_transfers.hpp"

namespace rankcast {

/// The worker's side of its conversation with the front end.
struct FrontEndChannel {
    std::function<CallMessage()> await_call;
    std::function<void(const ReplyMessage&)> reply;
    std::function<void(const KvMove&)> move_kv;
};

/// Performs a worker's operations for real, on a device and its links.
class RankExecutor {
public:
    /// `gpu` is the forward pass's device, or null if that is the CPU.
    RankExecutor(const Job& job, const PoolJob& pool, ForwardPass& forward, GpuDevice* gpu, Links& links,
                 FrontEndChannel front_end);

    /// Performs the worker's next operation and completes it.
    void step(Worker& worker);

    /// Where the rank's work stands, which on a GPU may be behind `worker`.
    const Worker& device_position(const Worker& worker) const;

private:
    void perform(Worker& worker);
    Call await_call();
    void broadcast_step();
    void run_collective(Worker& worker);
    void exchange_routed_rows(Collective collective, TokenRoutes& routes);
    void reply(const Op& op);
    void begin_step();
    void keep_in_step_with_gpu(const Worker& worker);
    void capture_graphs(Worker& worker);
    void begin_capture(Worker& worker, int sequences);

    const Job& job_;
    const PoolJob& pool_;
    ForwardPass& forward_;
    GpuDevice* gpu_;
    Links& links_;
    FrontEndChannel front_end_;
    StepData step_;
    bool step_has_begun_ = false;
    std::vector<StepSequence> sequences_;
    std::string broadcast_bytes_;
    std::optional<QueuedTransfers> transfers_;
    bool is_capturing_ = false;
    std::int64_t replayed_ops_left_ = 0;
};

}  // namespace rankcast
