#pragma once

#include <cstdint>
#include <limits>
#include <vector>

namespace rankcast {

/// Weighted durations in buckets at most 0.1% wide. The mean is exact.
class DurationHistogram {
public:
    DurationHistogram();

    void add(double duration_s, std::int64_t weight) { add_ramp(duration_s, 0, 1, weight); }

    /// Adds `count` durations that start at `first_s` and grow by `growth_s` each.
    void add_ramp(double first_s, double growth_s, int count, std::int64_t weight);

    std::int64_t total_weight() const { return total_weight_; }
    double mean_s() const { return sum_s_ / static_cast<double>(total_weight_); }

    /// The duration at `index` if all were listed in order.
    double sorted_at(std::int64_t index) const;

private:
    std::vector<std::int64_t> weights_;
    std::int64_t total_weight_ = 0;
    double sum_s_ = 0;
    double shortest_s_ = std::numeric_limits<double>::infinity();
    double longest_s_ = 0;
};

}  // namespace rankcast
