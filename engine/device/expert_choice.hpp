#pragma once

#include <algorithm>
#include <numeric>
#include <span>

namespace rankcast {

/// Fills `ranking` with all the experts, and returns its front: the `count` with the largest logits, the first
/// among equals.
inline std::span<const int> choose_best_experts(const float* logits, int count, std::span<int> ranking) {
    // A selection, and not a sort: damaged weights give NaNs, which have no order.
    std::iota(ranking.begin(), ranking.end(), 0);
    for (auto next = ranking.begin(); next != ranking.begin() + count; ++next) {
        const auto best =
            std::max_element(next, ranking.end(), [&](int one, int other) { return logits[one] < logits[other]; });
        std::rotate(next, best, best + 1);
    }
    return ranking.first(count);
}

}  // namespace rankcast
