#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/admission.hpp"
#include "engine/core/batch.hpp"

namespace rankcast {

/// What keeps the first waiting request from running.
enum class AdmissionLimit { none, kv_cache, max_sequences, token_budget };

/// A batch while it is being formed, and the bounds that its policy sets.
struct BatchDraft {
    Batch& batch;
    Events& events;
    int token_budget = 0;
    int most_sequences = 0;
    /// The tag of a batch in flight that will be back before this one runs. Its sequences can go on without
    /// waiting for their tokens.
    std::optional<int> ripe_batch;
    bool holds_prompts = false;
    bool requeues_preempted_last = false;

    int tokens_left() const { return token_budget - batch.header.tokens; }
    bool has_room() const { return tokens_left() > 0 && batch.header.sequences < most_sequences; }
};

/// What came of running a batch.
struct BatchOutcome {
    int steps = 1;                         ///< that it ran in a row, up to its horizon
    std::span<const RequestId> stopped;    ///< by an end-of-sequence token
    std::span<const int> accepted_drafts;  ///< in its last step: by entry, or empty
    std::span<const int> earlier_drafts;   ///< likewise, that its other steps accepted
};

/// A replica's requests: waiting, running, preempted, or with their KV on its way to or from elsewhere. An
/// engine's policy forms each batch out of `continue_running`, `continue_prompt` and `admit_waiting`.
class SequenceQueues {
public:
    struct Waiting {
        Request request;
        std::optional<int> slot;  ///< if it was preempted

        bool operator==(const Waiting&) const = default;
    };

    explicit SequenceQueues(const SchedulerConfig& config) : config_(config), kv_(config), admission_(config) {}

    // `Scheduler` describes these.
    void add(const Request& request);
    void abort(RequestId id);
    void abort_all();
    void finish_transfer(RequestId id);
    void finish(const Batch& batch, const BatchOutcome& outcome, Events& events, Batch* ahead);

    /// Adds the next tokens of running sequences, oldest first. One that lacks blocks preempts the newest, which
    /// may be itself.
    void continue_running(BatchDraft& draft) { continue_from(0, draft); }
    /// The same for the newest alone, if its prompt is unfinished.
    void continue_prompt(BatchDraft& draft);
    /// Adds the waiting, in order, until one of them meets a limit.
    void admit_waiting(std::int64_t most_running, BatchDraft& draft);
    /// `token_budget` if only the room in a batch could hold the next request back.
    AdmissionLimit admission_limit(std::int64_t most_running) const;
    /// For how many more steps the KV cache is sure to refuse it, while the running sequences only decode.
    int decodes_while_kv_refuses() const;
    /// The batch has been formed.
    void end_batch() { kv_.end_batch(); }

    /// Their slots, oldest first.
    std::span<const int> running() const { return running_; }
    const std::deque<Waiting>& waiting() const { return waiting_; }
    int known_tokens(const Waiting& waiting) const {
        return waiting.slot ? slots_[*waiting.slot].known_tokens() : waiting.request.prompt_tokens;
    }
    bool has_unfinished_prompt() const { return !running_.empty() && slots_[running_.back()].is_prefilling; }
    bool awaits_transfers() const { return !in_transfer_.empty(); }
    const std::map<RequestId, int>& slots_in_transfer() const { return in_transfer_; }
    const Sequence& sequence(int slot) const { return slots_[slot]; }
    std::span<const Sequence> sequences() const { return slots_; }
    const SchedulerConfig& config() const { return config_; }
    const KvAccounts& kv() const { return kv_; }

    bool operator==(const SequenceQueues&) const = default;

private:
    void continue_from(std::size_t first, BatchDraft& draft);
    bool make_room(int slot, int tokens, BatchDraft& draft);
    bool admit(std::size_t place, BatchDraft& draft);
    bool load_from_host(std::size_t place, const CacheHit& hit, int blocks, Events& events);
    void finish_loading(int slot);
    void ask_for_kv(int slot, Events& events);
    void add_entry(int slot, int tokens, Batch& batch);
    int claim_slot(const Request& request);

    void repeat(const Batch& batch, const BatchOutcome& outcome);
    void repeat_in_order(const Batch& batch, int more_steps);
    bool deliver(const BatchEntry& entry, const BatchOutcome& outcome, int accepted_drafts, int earlier_drafts,
                 Events& events);
    void retire(const BatchEntry& entry);
    void settle(Batch& ahead, bool any_ended);
    void end(int slot);

    SchedulerConfig config_;
    KvAccounts kv_;
    AdmissionRule admission_;
    std::vector<Sequence> slots_;
    std::vector<int> free_slots_;
    std::vector<int> running_;
    std::deque<Waiting> waiting_;
    std::map<RequestId, int> in_transfer_;  ///< the slots whose KV is on its way to or from another memory
    int incoming_ = 0;                      ///< those of them that will then run here
};

}  // namespace rankcast
