#pragma once

#include <span>
#include <vector>

#include "engine/core/scheduler.hpp"

namespace rankcast {

/// What the front end asks of its executor next.
enum class FrontEndOp {
    start,          ///< call each worker that it does not drive, once, to put it in its loop
    submit,         ///< call each driver with `newest()`
    await_oldest,   ///< wait until every driver has answered for `oldest()`
    poll_arrivals,  ///< take what clients have sent by now, which may answer the tokens just delivered
    await_arrival,  ///< the same, after waiting for a request, an abort or the close
    stop,           ///< call each driver with no batch
    done,
    crashed,  ///< the last driver's answer held no tokens
};

/// The outcome of an operation: all that the front end ever learns of time, clients and sampling.
/// The first group of fields completes a poll or a wait for arrivals, the second `await_oldest`.
struct Completion {
    std::span<const Request> arrivals;
    std::span<const RequestId> aborts;
    bool closes = false;  ///< no request will follow these
    bool aborts_all = false;

    int steps = 1;                       ///< that the oldest batch ran, up to `horizon()`
    bool has_tokens = true;              ///< the last driver's answer came from a sampler
    std::span<const RequestId> stopped;  ///< by an end-of-sequence token
};

/// A replica's serving loop, as a value. It keeps up to `depth` batches in flight, fills that queue before it
/// waits, and always waits for the oldest.
class FrontEnd {
public:
    FrontEnd(const SchedulerConfig& config, int depth) : scheduler_(config), queue_(depth) {}

    FrontEndOp op() const { return op_; }

    /// Moves on from `op()`. `events` is appended to.
    void complete(const Completion& completion, Events& events);

    int batches_in_flight() const { return in_flight_; }
    const Batch& oldest() const { return queue_[oldest_]; }
    const Batch& newest() const { return queue_[place_of(in_flight_ - 1)]; }
    const Scheduler& scheduler() const { return scheduler_; }

    /// During `await_oldest`: how many times in a row the executor may run the oldest batch.
    int horizon() const { return in_flight_ == 1 ? scheduler_.horizon(oldest()) : 1; }
    /// Whether an arrival would change the next batch. If not, it need not end a run of steps.
    bool would_admit_arrival() const { return !scheduler_.has_waiting(); }

    bool operator==(const FrontEnd&) const = default;

private:
    std::size_t place_of(int age) const {
        const std::size_t place = oldest_ + age;
        return place < queue_.size() ? place : place - queue_.size();
    }
    void hear_clients(const Completion& completion);
    FrontEndOp choose_next(Events& events);

    Scheduler scheduler_;
    std::vector<Batch> queue_;  ///< a ring, so that batches keep their storage
    std::size_t oldest_ = 0;
    int in_flight_ = 0;
    bool is_closed_ = false;
    FrontEndOp op_ = FrontEndOp::start;
};

}  // namespace rankcast
