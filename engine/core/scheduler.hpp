#pragma once

#include <span>

#include "engine/core/policies/policies.hpp"
#include "engine/core/sequence_queues.hpp"

namespace rankcast {

/// Continuous batching over a paged KV cache: the queues that all engines share, under one engine's policy. Several
/// batches may be in flight; they must finish in the order in which they were scheduled.
class Scheduler {
public:
    explicit Scheduler(const SchedulerConfig& config) : queues_(config), policy_(make_policy(config.policy)) {}

    /// The caller must have refused a request that the whole pool cannot hold.
    void add(const Request& request) { queues_.add(request); }
    /// Ends a request wherever it is. One that has already ended is ignored.
    void abort(RequestId id) { queues_.abort(id); }
    void abort_all() { queues_.abort_all(); }
    /// A request's KV has come from host memory, or gone from one replica to another. A decode can start, and a
    /// prefill lets go of it.
    void finish_transfer(RequestId id) { queues_.finish_transfer(id); }

    /// Fills `batch`, and returns false if nothing can run now. See `BatchDraft::ripe_batch`. It holds prompts back
    /// only if it has a sequence to decode meanwhile.
    bool schedule(Batch& batch, Events& events, std::optional<int> ripe_batch = {}, bool holds_prompts = false);
    /// Whether the running sequences and the waiting prompts would make a batch of so many tokens.
    bool could_fill(int tokens) const;
    /// Whether a sequence could be in a batch that is formed ahead of its token.
    bool has_decode_to_form_ahead() const;

    /// How many steps in a row `batch`, the only one that the workers have, could run with the same sequences and
    /// the same growth in attention, if no request arrived, however many of its drafts were accepted. At least 1.
    /// `ahead` was formed after it, or is null.
    int horizon(const Batch& batch, const Batch* ahead = nullptr) const;

    /// Commits the oldest batch. `ahead`, if not null, is the newest and has not run yet: it loses the sequences
    /// that have now ended, and moves on with the others.
    void finish(const Batch& batch, const BatchOutcome& outcome, Events& events, Batch* ahead = nullptr) {
        queues_.finish(batch, outcome, events, ahead);
    }

    bool has_requests() const { return !queues_.running().empty() || has_waiting() || awaits_transfers(); }
    bool has_waiting() const { return !queues_.waiting().empty(); }
    int running_count() const { return static_cast<int>(queues_.running().size()); }
    int waiting_count() const { return static_cast<int>(queues_.waiting().size()); }
    bool awaits_transfers() const { return queues_.awaits_transfers(); }
    int transfer_count() const { return static_cast<int>(queues_.slots_in_transfer().size()); }
    /// Of a request whose KV is kept for another replica, or is awaited from one.
    const Sequence& sequence_in_transfer(RequestId id) const {
        return sequence(queues_.slots_in_transfer().at(id));
    }
    /// How much of the request's prompt would not have to be computed, were it admitted now, or once the
    /// running sequences had decoded `more_steps`. Those must have no drafts, and give no blocks back.
    int cached_tokens(const Request& request, int more_steps = 0) const;
    AdmissionLimit admission_limit() const;
    const SchedulerConfig& config() const { return queues_.config(); }
    int free_blocks() const { return queues_.kv().free_blocks(); }
    const Sequence& sequence(int slot) const { return queues_.sequence(slot); }
    /// By slot, with those that have ended.
    std::span<const Sequence> sequences() const { return queues_.sequences(); }

    bool operator==(const Scheduler&) const = default;

private:
    int tokens_cached_on_gpu(const Request& request, int more_steps) const;

    SequenceQueues queues_;
    SchedulerPolicy policy_;
};

}  // namespace rankcast
