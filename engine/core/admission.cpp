#include "engine/core/admission.hpp"

#include <algorithm>
#include <limits>

namespace rankcast {
namespace {

bool holds_blocks(const Sequence& sequence) {
    return sequence.table.end() > 0;
}

/// What is left of a sequence once its prompt is computed.
struct Remainder {
    int steps = 0;
    int rounding_tokens = 0;  ///< that it may waste in its last block, less those that are free there now
    int freed_blocks = 0;     ///< when it ends, beside those that it takes on the way
};

}  // namespace

bool AdmissionRule::has_room(const Candidate& next, const KvAccounts& kv,
                             std::span<const Sequence> sequences) const {
    // Nothing is ever preempted under this rule, so the candidate has no reservation yet.
    if (config_.admission == Admission::no_evict) return kv.can_reserve(next.request, sequences);
    if (is_full_) return false;
    if (kv.can_reserve_unshared(next.request)) return true;

    const CacheHit hit = kv.find_cached(next.request, next.known_tokens);
    const int first_chunk_end = std::min(next.known_tokens, kv.tokens_in(hit) + next.most_chunk_tokens);
    // Beside KV that awaits another pool, a prompt could be started and evicted for ever, and hide a hang.
    const bool needs_all = config_.admission != Admission::first_chunk ||
                           (next.was_preempted && next.request.pool_role == PoolRole::prefill);
    const int needed = kv.blocks_to_take(next.request, hit, needs_all ? next.known_tokens : first_chunk_end,
                                         next.most_chunk_tokens);
    if (needed > kv.free_blocks()) return false;
    if (!looks_at_outputs() || std::ranges::none_of(sequences, holds_blocks)) return true;
    if (config_.drops_blocks_outside_window) return kv.can_reserve(next.request, sequences);
    return config_.admission == Admission::expected_output
               ? expected_output_fits(next, kv.free_blocks() - needed, sequences)
               : projected_peak_fits(next, needed, kv, sequences);
}

int AdmissionRule::decodes_while_refused(const Candidate& next, const KvAccounts& kv,
                                         std::span<const Sequence> sequences) const {
    constexpr int all = std::numeric_limits<int>::max();
    if (looks_at_outputs()) return is_full_ ? all : 0;
    // Blocks that leave a window are freed, and a first chunk ends sooner once its cached start is evicted.
    const bool counts_chunk = config_.admission == Admission::first_chunk;
    if (config_.drops_blocks_outside_window ||
        (counts_chunk && kv.is_cached_past(next.request, next.known_tokens, 0)))
        return 0;
    if (!kv.frees_checkpoints() || config_.admission == Admission::no_evict) return all;
    return kv.decodes_before_free(
        kv.least_blocks_to_take(next.request, next.known_tokens, counts_chunk ? 1 : next.known_tokens), sequences);
}

bool AdmissionRule::expected_output_fits(const Candidate& next, int spare_blocks,
                                         std::span<const Sequence> sequences) const {
    constexpr int most_counted_tokens = 4096;  // SGLANG_CLIP_MAX_NEW_TOKENS_ESTIMATION
    const double decayed = output_share_ - decayed_steps_ * (first_output_share - least_output_share) / decay_steps;
    const double share = decayed_steps_ == 0 ? output_share_ : std::max(least_output_share, decayed);
    double expected_tokens = std::min(next.request.output_tokens, most_counted_tokens);
    for (const Sequence& sequence : sequences) {
        if (!holds_blocks(sequence)) continue;
        // Like the candidate's, the output of a request that has only just been admitted counts in full.
        expected_tokens +=
            (sequence.generated_tokens == 0 ? 1 : share) *
            std::min(sequence.request.output_tokens - sequence.generated_tokens, most_counted_tokens);
    }
    return expected_tokens < static_cast<double>(spare_blocks) * config_.block_tokens;
}

/// All decode in step, so the cache is at its fullest just before one of them ends.
bool AdmissionRule::projected_peak_fits(const Candidate& next, int blocks_to_take, const KvAccounts& kv,
                                        std::span<const Sequence> sequences) const {
    std::int64_t free_blocks = kv.free_blocks();
    std::int64_t rounding_tokens = 0;
    std::vector<Remainder> remainders;
    const auto add = [&](const Request& request, int start_tokens, int taken_blocks, int own_blocks) {
        const int total_tokens = request.total_tokens() - 1;
        // Windowed layers and states are counted at their largest throughout.
        const int side_growth = config_.peak_blocks(total_tokens) - config_.blocks_for(total_tokens) -
                                (config_.peak_blocks(start_tokens) - config_.blocks_for(start_tokens));
        free_blocks -= taken_blocks + side_growth;
        remainders.push_back({total_tokens - start_tokens,
                              (start_tokens + config_.block_tokens - 1) % config_.block_tokens,
                              own_blocks + taken_blocks + side_growth});
        rounding_tokens += remainders.back().rounding_tokens;
    };
    add(next.request, next.known_tokens, blocks_to_take, 0);
    for (const Sequence& sequence : sequences) {
        if (!holds_blocks(sequence)) continue;
        const int start_tokens = std::max(sequence.computed_tokens, sequence.known_tokens());
        const int prompt_blocks = std::max(0, config_.blocks_for(start_tokens) - sequence.table.end());
        add(sequence.request, start_tokens, prompt_blocks, kv.blocks_held_alone(sequence));
    }
    std::ranges::sort(remainders, {}, &Remainder::steps);
    std::int64_t decoding = std::ssize(remainders);
    for (const Remainder& remainder : remainders) {
        // One step more, since a batch may be formed before the one that ends this sequence is back.
        if (((remainder.steps + 1) * decoding + rounding_tokens) / config_.block_tokens > free_blocks) return false;
        --decoding;
        rounding_tokens -= remainder.rounding_tokens;
        free_blocks += remainder.freed_blocks;
    }
    return true;
}

void AdmissionRule::note_decode_steps(int steps) {
    // From any start, twice the steps bring the share to its least.
    if (config_.admission == Admission::expected_output)
        decayed_steps_ = std::min(decayed_steps_ + steps, 2 * decay_steps);
}

void AdmissionRule::note_preemption(std::span<const Sequence> sequences) {
    is_full_ = false;
    if (config_.admission != Admission::expected_output) return;
    constexpr int margin_steps = 20;  // SGLANG_RETRACT_DECODE_STEPS
    double generated_tokens = 0;
    double output_tokens = 1;
    for (const Sequence& sequence : sequences) {
        if (!holds_blocks(sequence)) continue;
        generated_tokens += sequence.generated_tokens + margin_steps;
        output_tokens += sequence.request.output_tokens;
    }
    output_share_ = std::min(1.0, generated_tokens / output_tokens);
    decayed_steps_ = 0;
}

}  // namespace rankcast
