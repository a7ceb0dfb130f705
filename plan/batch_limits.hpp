#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "deployment/setup.hpp"
#include "engine/core/scheduler_config.hpp"

namespace rankcast {

/// A little more than the search's own precision. No smaller gain is worth a deployment that is harder to run.
inline constexpr double least_gain = 1.03;

/// The same between the limits of one layout, where the better rate may be short by the search's precision.
inline constexpr double least_limits_gain = 1.02;

inline constexpr int least_token_budget = 128;

/// Those that a search has chosen in place of the engine's defaults.
struct BatchLimits {
    std::optional<int> token_budget;
    std::optional<int> max_sequences;

    bool are_defaults() const { return !token_budget && !max_sequences; }
    std::shared_ptr<const Setup> applied_to(const std::shared_ptr<const Setup>& setup) const;
    auto operator<=>(const BatchLimits&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(token_budget, max_sequences);
    }
};

struct ScoredLimits {
    BatchLimits limits;
    double score = 0;
};

/// Higher is better. For limits that cannot be used, or that do not reach `to_beat`, it may be 0.
using LimitsScore = std::function<double(const BatchLimits&, double to_beat)>;

/// Where a search for limits is best begun. Any values will do, but good ones save most of its work.
struct LimitsHint {
    int token_budget = 0;
    /// About the most sequences that the load keeps running, under those limits.
    std::function<int(const ScoredLimits&)> most_running;
};

/// With that budget, unless the user has given one or the setup's role has no use for it.
BatchLimits limits_with_budget(const Setup& setup, const SchedulerConfig& usual, int token_budget);

/// Tries powers of two for each limit that the user left open and that matters in the setup's role. `usual` is the
/// scheduler with the defaults.
ScoredLimits best_limits(const Setup& setup, const SchedulerConfig& usual, const LimitsHint& hint,
                         const LimitsScore& score);

}  // namespace rankcast
