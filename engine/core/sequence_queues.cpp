#include "engine/core/sequence_queues.hpp"

#include <algorithm>
#include <stdexcept>

namespace rankcast {

void SequenceQueues::add(const Request& request) {
    if (request.prompt_tokens < 1 || request.output_tokens < 1 ||
        !config_.can_hold_alone(request.total_tokens() - 1))
        throw std::logic_error("the scheduler was given a request that it could never finish");
    if (running_.empty() && waiting_.empty()) admission_.note_idle();
    waiting_.push_back({request});
}

void SequenceQueues::abort(RequestId id) {
    std::erase_if(waiting_, [&](const Waiting& waiting) { return waiting.request.id == id; });
    for (int slot = 0; slot < std::ssize(slots_); ++slot) {
        if (!slots_[slot].has_ended && slots_[slot].request.id == id) end(slot);
    }
    std::erase_if(running_, [&](int slot) { return slots_[slot].has_ended; });
}

void SequenceQueues::abort_all() {
    waiting_.clear();
    for (int slot = 0; slot < std::ssize(slots_); ++slot) {
        if (!slots_[slot].has_ended) end(slot);
    }
    running_.clear();
}

void SequenceQueues::finish_transfer(RequestId id) {
    const auto entry = in_transfer_.find(id);
    if (entry == in_transfer_.end()) return;
    const int slot = entry->second;
    Sequence& sequence = slots_[slot];
    if (sequence.is_loading) return finish_loading(slot);
    if (sequence.request.pool_role == PoolRole::prefill) return end(slot);
    in_transfer_.erase(entry);
    --incoming_;
    running_.push_back(slot);
    sequence.cacheable_tokens = sequence.computed_tokens;
    kv_.publish(sequence, 0);
}

/// It runs for each token of a simulation, where the compiler would make it a call.
[[gnu::always_inline]] inline void SequenceQueues::add_entry(int slot, int tokens, Batch& batch) {
    Sequence& sequence = slots_[slot];
    const int position = sequence.computed_tokens;
    const bool is_decode = sequence.is_decoding();
    sequence.computed_tokens += tokens;
    sequence.cacheable_tokens = std::min(sequence.computed_tokens, sequence.known_tokens());
    sequence.is_prefilling = sequence.computed_tokens < sequence.known_tokens();
    sequence.tokens_due += sequence.is_prefilling ? 0 : 1;
    sequence.newest_batch = batch.tag;
    ++sequence.entries_in_flight;
    sequence.tokens_in_flight += tokens;
    kv_.publish(sequence, position);
    BatchEntry& entry = batch.entries.emplace_back();
    entry = {slot, position, tokens, !sequence.is_prefilling, is_decode ? tokens - 1 : 0, is_decode};
    entry.count_in(batch.header, config_.attended_tokens());
}

void SequenceQueues::continue_prompt(BatchDraft& draft) {
    if (has_unfinished_prompt()) continue_from(running_.size() - 1, draft);
}

void SequenceQueues::continue_from(std::size_t first, BatchDraft& draft) {
    const bool only_grows = kv_.only_grows();
    // By index, because evictions shorten the list.
    for (std::size_t index = first; index < running_.size() && draft.has_room(); ++index) {
        const int slot = running_[index];
        const Sequence& sequence = slots_[slot];
        if (sequence.tokens_due > 0 &&
            (sequence.newest_batch != draft.ripe_batch || sequence.tokens_left_to_compute() == 0))
            continue;
        int owed_tokens = sequence.is_prefilling ? sequence.known_tokens() - sequence.computed_tokens : 1;
        if (config_.draft_tokens > 0 && !sequence.is_prefilling &&
            sequence.generated_tokens + sequence.tokens_due > 0)
            owed_tokens = std::min(1 + config_.draft_tokens, sequence.tokens_left_to_compute());
        int tokens = std::min(owed_tokens, draft.tokens_left());
        if (sequence.is_prefilling) {
            tokens = kv_.cut_chunk(sequence.request, sequence.known_tokens(), sequence.checkpoints.junction,
                                   sequence.computed_tokens, tokens);
            if (tokens == 0) continue;
        }
        // Most decodes stay within their last block.
        const bool has_room =
            only_grows && sequence.computed_tokens + tokens <= sequence.table.end() * config_.block_tokens;
        if (has_room || make_room(slot, tokens, draft)) add_entry(slot, tokens, draft.batch);
    }
}

/// Evicts from the end of the running list until `slot` has its blocks. False if it had to evict itself.
bool SequenceQueues::make_room(int slot, int tokens, BatchDraft& draft) {
    while (!kv_.grow(slots_[slot], slots_[slot].computed_tokens, tokens)) {
        const int victim = running_.back();
        running_.pop_back();
        // A batch in flight may still use these blocks, but it is ahead of their next owner on every stage.
        kv_.release(slots_[victim], true);
        slots_[victim].computed_tokens = 0;
        waiting_.insert(draft.requeues_preempted_last ? waiting_.end() : waiting_.begin(),
                        {slots_[victim].request, victim});
        admission_.note_preemption(slots_);
        draft.batch.preempted = true;
        ++draft.events.preemptions;
        if (victim == slot) return false;
    }
    return true;
}

AdmissionLimit SequenceQueues::admission_limit(std::int64_t most_running) const {
    if (waiting_.empty()) return AdmissionLimit::none;
    if (std::ssize(running_) + incoming_ >= most_running) return AdmissionLimit::max_sequences;
    // The smallest chunk, so that no batch could take a request that this refuses.
    const Candidate next{waiting_.front().request, known_tokens(waiting_.front()), 1,
                         waiting_.front().slot.has_value()};
    return admission_.has_room(next, kv_, slots_) ? AdmissionLimit::token_budget : AdmissionLimit::kv_cache;
}

int SequenceQueues::decodes_while_kv_refuses() const {
    return admission_.decodes_while_refused({waiting_.front().request, known_tokens(waiting_.front())}, kv_,
                                            slots_);
}

void SequenceQueues::admit_waiting(std::int64_t most_running, BatchDraft& draft) {
    if (draft.holds_prompts) return;
    for (std::size_t place = 0;
         place < waiting_.size() && draft.has_room() && std::ssize(running_) + incoming_ < most_running;) {
        // Recomputing before its last batch is back could sample a token twice, so others go first.
        if (const std::optional<int> slot = waiting_[place].slot; slot && slots_[*slot].entries_in_flight > 0) {
            ++place;
        } else if (!admit(place, draft)) {
            return;
        }
    }
}

/// False if it must wait for a later batch.
bool SequenceQueues::admit(std::size_t place, BatchDraft& draft) {
    const auto [request, own_slot] = waiting_[place];
    const int known = known_tokens(waiting_[place]);
    const bool needs_transfer = !own_slot && request.pool_role == PoolRole::decode;
    const bool is_chunked = config_.chunked_prefill && !needs_transfer;
    if (!admission_.has_room({request, known, is_chunked ? draft.tokens_left() : known, own_slot.has_value()}, kv_,
                             slots_)) {
        if (!running_.empty()) admission_.note_refusal();
        return false;
    }
    const CacheHit hit = kv_.find_cached(request, known);
    const int position = kv_.tokens_in(hit);
    if (const int blocks = needs_transfer ? 0 : kv_.blocks_on_host(request, known, position); blocks > 0)
        return load_from_host(place, hit, blocks, draft.events);
    const int owed_tokens = known - position;
    int tokens = std::min(owed_tokens, draft.tokens_left());
    // A sequence longer than the whole budget is chunked regardless, or it would wait for ever.
    if (!config_.chunked_prefill && !needs_transfer && tokens < owed_tokens && owed_tokens <= config_.token_budget)
        return false;
    if (!needs_transfer) tokens = kv_.cut_chunk(request, known, hit.junction, position, tokens);
    if (tokens == 0 || kv_.is_being_written(hit)) return false;

    const int slot = own_slot ? *own_slot : claim_slot(request);
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(place));
    kv_.start_from(hit, slots_[slot]);
    slots_[slot].is_prefilling = !needs_transfer;
    if (needs_transfer) {
        ask_for_kv(slot, draft.events);
        return true;
    }
    if (!own_slot) {
        draft.events.new_prompt_tokens += known;
        draft.events.cached_prompt_tokens += position;
    }
    running_.push_back(slot);
    if (!kv_.grow(slots_[slot], position, tokens)) throw std::logic_error("a request was admitted without room");
    add_entry(slot, tokens, draft.batch);
    return true;
}

/// It holds the room for its whole prompt meanwhile, so that those that overtake it leave that free.
bool SequenceQueues::load_from_host(std::size_t place, const CacheHit& hit, int blocks, Events& events) {
    const auto [request, own_slot] = waiting_[place];
    const int known = known_tokens(waiting_[place]);
    const auto first_block = static_cast<int>(hit.blocks.size());
    for (const auto& [id, slot] : in_transfer_) {
        const Sequence& other = slots_[slot];
        if (other.is_loading && other.computed_tokens > kv_.tokens_in(hit) &&
            kv_.match_through(request, other.request, first_block))
            return false;
    }
    if (!admission_.has_room({request, known, known}, kv_, slots_)) return false;
    const int slot = own_slot ? *own_slot : claim_slot(request);
    waiting_.erase(waiting_.begin() + static_cast<std::ptrdiff_t>(place));
    Sequence& sequence = slots_[slot];
    kv_.start_from(hit, sequence);
    if (!kv_.grow(sequence, known - 1, 1)) throw std::logic_error("a request was loaded without room");
    sequence.computed_tokens += blocks * config_.block_tokens;
    sequence.is_loading = true;
    sequence.was_preempted = own_slot.has_value();
    events.host_loads.push_back({request.id, blocks});
    in_transfer_[request.id] = slot;
    ++incoming_;
    return true;
}

void SequenceQueues::finish_loading(int slot) {
    Sequence& sequence = slots_[slot];
    sequence.cacheable_tokens = sequence.computed_tokens;
    kv_.publish(sequence, 0);
    kv_.release(sequence, true);
    if (!sequence.was_preempted) {
        end(slot);
        waiting_.push_front({sequence.request});
        return;
    }
    sequence.computed_tokens = 0;
    sequence.is_loading = false;
    in_transfer_.erase(sequence.request.id);
    --incoming_;
    admission_.note_departure();
    waiting_.push_front({sequence.request, slot});
}

void SequenceQueues::ask_for_kv(int slot, Events& events) {
    Sequence& sequence = slots_[slot];
    const int cached_blocks = sequence.table.end();
    sequence.computed_tokens = sequence.request.prompt_tokens - 1;
    kv_.grow(sequence, sequence.computed_tokens, 1);
    events.kv_requests.push_back({sequence.request.id, kv_.blocks_to_receive(sequence, cached_blocks)});
    in_transfer_[sequence.request.id] = slot;
    ++incoming_;
}

int SequenceQueues::claim_slot(const Request& request) {
    if (free_slots_.empty()) {
        free_slots_.push_back(static_cast<int>(slots_.size()));
        slots_.emplace_back();
    }
    const int slot = free_slots_.back();
    free_slots_.pop_back();
    // The emptied table keeps its capacity, so a warm scheduler allocates nothing.
    slots_[slot] = {.request = request,
                    .table = std::move(slots_[slot].table),
                    .side_table = std::move(slots_[slot].side_table)};
    kv_.reserve(request);
    return slot;
}

}  // namespace rankcast
