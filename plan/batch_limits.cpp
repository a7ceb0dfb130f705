#include "plan/batch_limits.hpp"

#include <algorithm>
#include <bit>
#include <set>

#include "plan/rate_search.hpp"

namespace rankcast {
namespace {

constexpr int most_token_budget = 32768;
constexpr int fewest_sequences = 4;
constexpr int most_sequences = 4096;

/// What differs from the defaults. An engine refuses more sequences than tokens.
BatchLimits limits_of(const Setup& setup, const SchedulerConfig& usual, int tokens, int sequences) {
    BatchLimits limits;
    // A decode pool has no prompts for a budget to bound, and a prefill pool keeps no sequence for long.
    if (setup.settings.has(setting::max_num_batched_tokens) || setup.role == PoolRole::decode)
        tokens = usual.token_budget;
    if (setup.role == PoolRole::prefill) sequences = usual.max_sequences;
    if (tokens != usual.token_budget) limits.token_budget = tokens;
    if (limits.are_defaults() && sequences == usual.max_sequences) return limits;
    if (!setup.settings.has(setting::max_num_seqs) && std::min(sequences, tokens) != usual.max_sequences)
        limits.max_sequences = std::min(sequences, tokens);
    return limits;
}

int power_of_two_in(int count) {
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::max(count, 1))));
}

/// Keeps the best limits so far, and changes one of them at a time.
class LimitsClimb {
public:
    LimitsClimb(const Setup& setup, const SchedulerConfig& usual, const LimitsScore& score)
        : setup_(setup), usual_(usual), score_(score), sequences_(usual.max_sequences) {}

    const ScoredLimits& best() const { return best_; }
    int token_budget() const { return best_.limits.token_budget.value_or(usual_.token_budget); }
    int sequences() const { return std::min(sequences_, token_budget()); }

    bool try_budget(int tokens) {
        return tokens >= least_token_budget && tokens <= most_token_budget && try_both(tokens, sequences_);
    }

    bool try_sequences(int count, int tokens) {
        return count >= fewest_sequences && count <= most_sequences && try_both(tokens, count);
    }

    bool try_both(int tokens, int count) {
        const BatchLimits limits = limits_of(setup_, usual_, tokens, count);
        if (!tried_.insert(limits).second) return false;
        const double to_beat = best_.score * rate_precision;
        const double score = score_(limits, to_beat);
        if (score <= 0 || score < to_beat) return false;
        best_ = {limits, score};
        sequences_ = count;
        return true;
    }

private:
    const Setup& setup_;
    const SchedulerConfig& usual_;
    const LimitsScore& score_;
    ScoredLimits best_;
    int sequences_;  ///< before the budget bounds them
    std::set<BatchLimits> tried_;
};

}  // namespace

std::shared_ptr<const Setup> BatchLimits::applied_to(const std::shared_ptr<const Setup>& setup) const {
    if (are_defaults()) return setup;
    const auto tuned = std::make_shared<Setup>(*setup);
    if (max_sequences) tuned->settings = tuned->settings.with(setting::max_num_seqs, *max_sequences);
    if (token_budget) tuned->settings = tuned->settings.with(setting::max_num_batched_tokens, *token_budget);
    return tuned;
}

BatchLimits limits_with_budget(const Setup& setup, const SchedulerConfig& usual, int token_budget) {
    return limits_of(setup, usual, token_budget, usual.max_sequences);
}

/// A limit does nothing until it binds, so a climb from the default would stop on that plateau. Each is therefore
/// tried over the whole range in which it binds. They interact little, since the budget bounds a step with prompts
/// and the sequences one without.
ScoredLimits best_limits(const Setup& setup, const SchedulerConfig& usual, const LimitsHint& hint,
                         const LimitsScore& score) {
    LimitsClimb climb(setup, usual, score);
    climb.try_both(hint.token_budget, usual.max_sequences);
    climb.try_both(usual.token_budget, usual.max_sequences);
    for (int tokens = 2 * power_of_two_in(hint.token_budget); tokens <= 2 * usual.token_budget; tokens *= 2)
        climb.try_budget(tokens);
    for (int tokens = power_of_two_in(hint.token_budget - 1); tokens >= least_token_budget; tokens /= 2)
        climb.try_budget(tokens);
    // A small budget also bounds the sequences. Where that was all its gain, the usual one does better.
    constexpr int fewest_share = 16;
    const auto most_running = [&] { return hint.most_running(climb.best()); };
    const int most_binding = 2 * power_of_two_in(std::min(most_running(), usual.max_sequences));
    for (const int tokens : {usual.token_budget, climb.token_budget()}) {
        for (int count = most_binding; count * fewest_share >= most_binding; count /= 2)
            climb.try_sequences(count, tokens);
    }
    const auto tries_more_sequences = [&] {
        return climb.sequences() <= 2 * most_running() &&
               climb.try_sequences(2 * power_of_two_in(climb.sequences()), climb.token_budget());
    };
    while (climb.try_budget(2 * climb.token_budget()) || climb.try_budget(climb.token_budget() / 2) ||
           tries_more_sequences()) {
    }
    return climb.best();
}

}  // namespace rankcast
