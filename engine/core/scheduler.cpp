#include "engine/core/scheduler.hpp"

#include <algorithm>
#include <limits>
#include <stdexcept>

#include "base/units.hpp"

namespace rankcast {
namespace {

constexpr int no_window = std::numeric_limits<int>::max();

/// The keys that the queries at positions 0 to `end` - 1 see between them.
std::int64_t pairs_before(std::int64_t end, std::int64_t window) {
    const std::int64_t unclipped = std::min(end, window);
    return unclipped * (unclipped + 1) / 2 + (end - unclipped) * window;
}

void add_attention(AttentionWork& work, int position, int tokens, bool is_decode, int window) {
    if (is_decode) {
        work.decode_context_tokens += std::min(position + 1, window);
        work.growing_decodes += position + 1 < window ? 1 : 0;
    } else {
        work.prefill_context_tokens += std::min(position, window - 1) + tokens;
        work.prefill_pairs += pairs_before(position + tokens, window) - pairs_before(position, window);
    }
}

}  // namespace

int SchedulerConfig::peak_blocks(int tokens) const {
    if (!drops_blocks_outside_window) return blocks_for(tokens);
    // A chunk and the window behind it, which need not start on a block boundary.
    return std::min(blocks_for(tokens), blocks_for(window_tokens - 1 + token_budget) + 1);
}

void Scheduler::add(const Request& request) {
    if (request.prompt_tokens < 1 || request.output_tokens < 1 ||
        config_.peak_blocks(request) > config_.kv_blocks) {
        throw std::logic_error("the scheduler was given a request that it could never finish");
    }
    waiting_.push_back(request);
}

void Scheduler::abort(RequestId id) {
    std::erase_if(waiting_, [&](const Request& request) { return request.id == id; });
    for (int slot = 0; slot < std::ssize(slots_); ++slot) {
        if (!slots_[slot].has_ended && slots_[slot].request.id == id) end(slot);
    }
    std::erase_if(running_, [&](int slot) { return slots_[slot].has_ended; });
}

void Scheduler::abort_all() {
    waiting_.clear();
    for (int slot = 0; slot < std::ssize(slots_); ++slot) {
        if (!slots_[slot].has_ended) end(slot);
    }
    running_.clear();
}

bool Scheduler::schedule(Batch& batch, Events& events) {
    batch.header = {.kind = BatchHeader::Kind::serve};
    batch.entries.clear();
    batch.preempted = false;
    if (config_.prefill_first) {
        const bool prompt_is_unfinished = !running_.empty() && slots_[running_.back()].computed_tokens + 1 <
                                                                   slots_[running_.back()].known_tokens();
        if (!prompt_is_unfinished) admit_waiting(batch);
        if (batch.entries.empty()) schedule_running(batch, events);
    } else {
        schedule_running(batch, events);
        if (!batch.preempted) admit_waiting(batch);
    }
    return !batch.entries.empty();
}

void Scheduler::schedule_running(Batch& batch, Events& events) {
    const int most_sequences = config_.balances_batches
                                   ? divide_rounding_up(static_cast<int>(running_.size()), config_.full_batches)
                                   : config_.max_sequences;
    // By index, because evictions shorten the list.
    for (std::size_t index = 0; index < running_.size() && batch.header.tokens < config_.token_budget; ++index) {
        const int slot = running_[index];
        const Sequence& sequence = slots_[slot];
        if (sequence.awaits_token) continue;
        if (batch.header.sequences == most_sequences) return;
        const int owed_tokens = sequence.known_tokens() - sequence.computed_tokens;
        const int tokens = std::min(owed_tokens, config_.token_budget - batch.header.tokens);
        if (make_room(slot, tokens, batch, events)) add_entry(slot, tokens, batch);
    }
}

/// Evicts from the end of the running list until `slot` has its blocks. False if it had to evict itself.
bool Scheduler::make_room(int slot, int tokens, Batch& batch, Events& events) {
    while (!grow(slots_[slot], slots_[slot].computed_tokens, tokens)) {
        const int victim = running_.back();
        running_.pop_back();
        // A batch in flight may still use these blocks, but it is ahead of their next owner on every stage.
        pool_.release(slots_[victim].table);
        slots_[victim].computed_tokens = 0;
        preempted_.push_back(victim);
        batch.preempted = true;
        ++events.preemptions;
        if (victim == slot) return false;
    }
    return true;
}

bool Scheduler::grow(Sequence& sequence, int position, int tokens) {
    if (config_.drops_blocks_outside_window)
        pool_.drop_before(sequence.table, position + 1 - config_.window_tokens);
    return pool_.grow(sequence.table, position + tokens);
}

AdmissionLimit Scheduler::admission_limit() const {
    if (!has_waiting()) return AdmissionLimit::none;
    if (std::ssize(running_) >= std::int64_t{config_.max_sequences} * config_.full_batches)
        return AdmissionLimit::max_sequences;
    bool fits = false;
    if (config_.admission == Admission::no_evict) {
        fits = reserved_blocks_ + config_.peak_blocks(waiting_.front()) <= config_.kv_blocks;
    } else {
        const int tokens =
            preempted_.empty() ? waiting_.front().prompt_tokens : slots_[preempted_.back()].known_tokens();
        fits = config_.peak_blocks(tokens) <= pool_.free_blocks();
    }
    return fits ? AdmissionLimit::token_budget : AdmissionLimit::kv_cache;
}

void Scheduler::admit_waiting(Batch& batch) {
    while (batch.header.tokens < config_.token_budget && batch.header.sequences < config_.max_sequences &&
           admission_limit() == AdmissionLimit::token_budget) {
        const bool resumes = !preempted_.empty();
        // Recomputing before its last token is back would sample that token twice.
        if (resumes && slots_[preempted_.back()].awaits_token) return;
        const int owed_tokens = resumes ? slots_[preempted_.back()].known_tokens() : waiting_.front().prompt_tokens;
        const int tokens = std::min(owed_tokens, config_.token_budget - batch.header.tokens);
        // A sequence longer than the whole budget is chunked regardless, or it would wait for ever.
        if (!config_.chunked_prefill && tokens < owed_tokens && owed_tokens <= config_.token_budget) return;

        const int slot = resumes ? preempted_.back() : claim_slot(waiting_.front());
        resumes ? preempted_.pop_back() : waiting_.pop_front();
        running_.push_back(slot);
        pool_.grow(slots_[slot].table, tokens);
        add_entry(slot, tokens, batch);
    }
}

int Scheduler::claim_slot(const Request& request) {
    if (free_slots_.empty()) {
        free_slots_.push_back(static_cast<int>(slots_.size()));
        slots_.emplace_back();
    }
    const int slot = free_slots_.back();
    free_slots_.pop_back();
    // The emptied table keeps its capacity, so a warm scheduler allocates nothing.
    slots_[slot] = {.request = request, .table = std::move(slots_[slot].table)};
    if (config_.admission == Admission::no_evict) reserved_blocks_ += config_.peak_blocks(request);
    return slot;
}

void Scheduler::add_entry(int slot, int tokens, Batch& batch) {
    Sequence& sequence = slots_[slot];
    const int position = sequence.computed_tokens;
    sequence.computed_tokens += tokens;
    sequence.awaits_token = sequence.computed_tokens == sequence.known_tokens();
    ++sequence.entries_in_flight;
    batch.entries.push_back({slot, position, tokens, sequence.awaits_token});

    BatchHeader& header = batch.header;
    const bool is_decode = tokens == 1 && sequence.awaits_token && sequence.generated_tokens > 0;
    header.tokens += tokens;
    header.sequences += 1;
    header.decodes += is_decode ? 1 : 0;
    header.samples += sequence.awaits_token ? 1 : 0;
    add_attention(header.full, position, tokens, is_decode, no_window);
    if (config_.window_tokens > 0)
        add_attention(header.windowed, position, tokens, is_decode, config_.window_tokens);
}

int Scheduler::horizon(const Batch& batch) const {
    if (!batch.header.is_decode_only() || batch.preempted || batch.entries.size() != running_.size()) return 1;
    // Dropped blocks could let a waiting request in at any step.
    if (config_.drops_blocks_outside_window && admission_limit() == AdmissionLimit::kv_cache) return 1;
    if (admission_limit() == AdmissionLimit::token_budget) return 1;

    // Each sequence can count on an equal share of the free blocks.
    const int spare_blocks = pool_.free_blocks() / batch.header.sequences;
    std::int64_t steps = std::numeric_limits<int>::max();
    for (const BatchEntry& entry : batch.entries) {
        const Sequence& sequence = slots_[entry.slot];
        if (sequence.has_ended) return 1;
        steps = std::min<std::int64_t>(steps, sequence.request.output_tokens - sequence.generated_tokens);
        if (config_.admission == Admission::preempt) {
            steps = std::min(steps,
                             (std::int64_t{sequence.table.end()} + spare_blocks) * block_tokens - entry.position);
        }
        if (entry.position + 1 < config_.window_tokens) {
            steps = std::min<std::int64_t>(steps, config_.window_tokens - entry.position);
        }
    }
    return static_cast<int>(steps);
}

void Scheduler::finish(const Batch& batch, int steps, std::span<const RequestId> stopped, Events& events) {
    bool any_ended = false;
    for (const BatchEntry& entry : batch.entries) {
        Sequence& sequence = slots_[entry.slot];
        --sequence.entries_in_flight;
        if (sequence.has_ended && sequence.entries_in_flight == 0) free_slots_.push_back(entry.slot);
        if (sequence.has_ended || !entry.samples) continue;

        if (steps > 1) {
            sequence.computed_tokens += steps - 1;
            if (!grow(sequence, sequence.computed_tokens - 1, 1))
                throw std::logic_error("a batch ran past its horizon");
        }
        const bool is_first = sequence.generated_tokens == 0;
        sequence.generated_tokens += steps;
        sequence.awaits_token = false;
        const bool is_last = sequence.generated_tokens == sequence.request.output_tokens ||
                             std::find(stopped.begin(), stopped.end(), sequence.request.id) != stopped.end();
        events.deliveries.push_back({sequence.request.id, is_first, is_last});
        if (is_last) end(entry.slot);
        any_ended |= is_last;
    }
    if (any_ended) std::erase_if(running_, [&](int slot) { return slots_[slot].has_ended; });
}

/// The caller takes it off the running list, so that many can go in one pass.
void Scheduler::end(int slot) {
    Sequence& sequence = slots_[slot];
    sequence.has_ended = true;
    pool_.release(sequence.table);
    std::erase(preempted_, slot);
    if (config_.admission == Admission::no_evict) reserved_blocks_ -= config_.peak_blocks(sequence.request);
    if (sequence.entries_in_flight == 0) free_slots_.push_back(slot);
}

}  // namespace rankcast
