// What the queues do when a batch comes back.

#include <algorithm>
#include <stdexcept>

#include "engine/core/sequence_queues.hpp"

namespace rankcast {

inline void SequenceQueues::retire(const BatchEntry& entry) {
    Sequence& sequence = slots_[entry.slot];
    sequence.tokens_in_flight -= entry.tokens;
    sequence.tokens_due -= entry.samples ? 1 : 0;
    if (--sequence.entries_in_flight == 0 && sequence.has_ended) free_slots_.push_back(entry.slot);
}

/// True if the request has had its last token.
inline bool SequenceQueues::deliver(const BatchEntry& entry, const BatchOutcome& outcome, int accepted_drafts,
                                    int earlier_drafts, Events& events) {
    Sequence& sequence = slots_[entry.slot];
    // It has computed nothing if it was preempted meanwhile.
    if (sequence.computed_tokens > 0) {
        const int rejected_drafts = entry.drafts - accepted_drafts;
        sequence.computed_tokens -= rejected_drafts;
        sequence.cacheable_tokens =
            entry.position + entry.tokens - rejected_drafts + outcome.steps - 1 + earlier_drafts;
    }
    const bool is_first = sequence.generated_tokens == 0;
    sequence.generated_tokens += outcome.steps + earlier_drafts + accepted_drafts;
    const bool is_last = sequence.generated_tokens == sequence.request.output_tokens ||
                         std::ranges::find(outcome.stopped, sequence.request.id) != outcome.stopped.end();
    events.deliveries.push_back({sequence.request.id, is_first, is_last, earlier_drafts + accepted_drafts});
    return is_last;
}

void SequenceQueues::finish(const Batch& batch, const BatchOutcome& outcome, Events& events, Batch* ahead) {
    if (outcome.steps > 1) repeat(batch, outcome);
    if (batch.header.is_decode_only() && !batch.entries.empty()) admission_.note_decode_steps(outcome.steps);
    bool any_ended = false;
    for (const BatchEntry& entry : batch.entries) {
        retire(entry);
        const Sequence& sequence = slots_[entry.slot];
        if (sequence.has_ended || !entry.samples) continue;
        const auto accepted = [&](std::span<const int> by_entry) {
            return entry.drafts == 0 || by_entry.empty() ? 0 : by_entry[&entry - batch.entries.data()];
        };
        const int last_drafts = std::min(entry.drafts, accepted(outcome.accepted_drafts));
        if (!deliver(entry, outcome, last_drafts, accepted(outcome.earlier_drafts), events)) continue;
        if (sequence.computed_tokens == 0) {
            // A preemption took its blocks, so there are none to keep for another replica either.
            std::erase_if(waiting_, [&](const Waiting& waiting) { return waiting.slot == entry.slot; });
        } else if (sequence.request.pool_role == PoolRole::prefill) {
            in_transfer_[sequence.request.id] = entry.slot;
            std::erase(running_, entry.slot);
            continue;
        }
        end(entry.slot);
        any_ended = true;
    }
    if (any_ended) std::erase_if(running_, [&](int slot) { return slots_[slot].has_ended; });
    const bool is_out_of_date = any_ended || outcome.steps > 1 || batch.header.drafts > 0;
    if (ahead != nullptr && is_out_of_date && !ahead->entries.empty()) settle(*ahead, any_ended);
}

/// Every sequence takes its blocks before any ends and frees its own, as it would step by step.
void SequenceQueues::repeat(const Batch& batch, const BatchOutcome& outcome) {
    if (kv_.frees_checkpoints()) return repeat_in_order(batch, outcome.steps - 1);
    for (const BatchEntry& entry : batch.entries) {
        Sequence& sequence = slots_[entry.slot];
        const int drafts =
            outcome.earlier_drafts.empty() ? 0 : outcome.earlier_drafts[&entry - batch.entries.data()];
        sequence.computed_tokens += std::min(outcome.steps - 1 + drafts, sequence.tokens_left_to_compute());
        if (!kv_.grow(sequence, sequence.computed_tokens - entry.tokens, entry.tokens))
            throw std::logic_error("a batch ran past its horizon");
    }
}

/// The same, where the order in which blocks come and go decides what is evicted.
void SequenceQueues::repeat_in_order(const Batch& batch, int more_steps) {
    for (int step = 0; step < more_steps; ++step) {
        for (const BatchEntry& entry : batch.entries) {
            Sequence& sequence = slots_[entry.slot];
            if (sequence.tokens_left_to_compute() == 0) continue;
            if (kv_.changes_blocks(sequence, sequence.computed_tokens)) {
                // As it stood when that step was formed: the step before the last in flight was back.
                --sequence.tokens_in_flight;
                sequence.generated_tokens += step + 1;
                sequence.cacheable_tokens = sequence.computed_tokens - sequence.tokens_in_flight;
                if (!kv_.grow(sequence, sequence.computed_tokens, 1))
                    throw std::logic_error("a batch ran past its horizon");
                ++sequence.tokens_in_flight;
                sequence.generated_tokens -= step + 1;
            }
            ++sequence.computed_tokens;
        }
    }
}

/// Brings a batch that was formed ahead, and has not run yet, into line with what has come back since.
void SequenceQueues::settle(Batch& ahead, bool any_ended) {
    if (any_ended) {
        std::erase_if(ahead.entries, [&](const BatchEntry& entry) {
            if (slots_[entry.slot].has_ended) retire(entry);
            return slots_[entry.slot].has_ended;
        });
    }
    BatchHeader header{.kind = ahead.header.kind};
    for (BatchEntry& entry : ahead.entries) {
        entry.position = slots_[entry.slot].computed_tokens - entry.tokens;
        entry.count_in(header, config_.attended_tokens());
    }
    ahead.header = header;
}

/// The caller takes it off the running or the waiting list, so that many can go in one pass.
void SequenceQueues::end(int slot) {
    Sequence& sequence = slots_[slot];
    sequence.has_ended = true;
    if (sequence.request.next_turn_lacks_answer)
        sequence.cacheable_tokens = std::min(sequence.cacheable_tokens, sequence.request.prompt_tokens);
    kv_.release(sequence, sequence.request.conversation.has_value());
    kv_.cancel_reservation(sequence.request);
    admission_.note_departure();
    const bool would_run_here = sequence.is_loading || sequence.request.pool_role == PoolRole::decode;
    if (in_transfer_.erase(sequence.request.id) > 0 && would_run_here) --incoming_;
    if (sequence.entries_in_flight == 0) free_slots_.push_back(slot);
}

}  // namespace rankcast
