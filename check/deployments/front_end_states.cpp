#include "check/deployments/front_end_states.hpp"

namespace rankcast {

int FrontEndStates::number_of(const FrontEnd& front_end) {
    // Equality decides. The outline only keeps the comparisons few, so it may leave things out.
    Fingerprint outline;
    outline.add(front_end.op(), front_end.batches_in_flight(), front_end.scheduler().free_blocks(),
                front_end.scheduler().has_waiting());
    for (const Batch& batch : front_end.queue()) {
        outline.add(batch.header.tokens, &batch == &front_end.oldest());
        for (const BatchEntry& entry : batch.entries) outline.add(entry.slot, entry.position, entry.tokens);
    }
    for (const Sequence& sequence : front_end.scheduler().sequences()) {
        outline.add(sequence.request.id, sequence.computed_tokens, sequence.generated_tokens, sequence.has_ended);
        for (const BlockId block : sequence.table.blocks) outline.add(block);
    }
    for (auto [known, end] = numbers_.equal_range(outline); known != end; ++known) {
        if (front_ends_[known->second] == front_end) return known->second;
    }
    front_ends_.push_back(front_end);
    return numbers_.emplace(outline, front_ends_.size() - 1)->second;
}

}  // namespace rankcast
