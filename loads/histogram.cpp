#include "loads/histogram.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace rankcast {
namespace {

// A double's exponent and top ten fraction bits already number logarithmic buckets.
constexpr int dropped_fraction_bits = 42;
constexpr double lowest_s = 0x1p-20;
constexpr double highest_s = 0x1p20;

constexpr std::uint64_t top_bits(double duration_s) {
    return std::bit_cast<std::uint64_t>(duration_s) >> dropped_fraction_bits;
}

std::size_t bucket_of(double duration_s) {
    return top_bits(std::clamp(duration_s, lowest_s, highest_s)) - top_bits(lowest_s);
}

double bucket_start_s(std::size_t bucket) {
    return std::bit_cast<double>((bucket + top_bits(lowest_s)) << dropped_fraction_bits);
}

}  // namespace

DurationHistogram::DurationHistogram() : weights_(bucket_of(highest_s) + 1) {}

void DurationHistogram::add_ramp(double first_s, double growth_s, int count, std::int64_t weight) {
    const double last_s = first_s + growth_s * (count - 1);
    total_weight_ += weight * count;
    sum_s_ += static_cast<double>(weight * count) * (first_s + last_s) / 2;
    shortest_s_ = std::min(shortest_s_, first_s);
    longest_s_ = std::max(longest_s_, last_s);

    const std::size_t last_bucket = bucket_of(last_s);
    int added = 0;
    for (std::size_t bucket = bucket_of(first_s); bucket < last_bucket; ++bucket) {
        const int below_next =
            std::min(count, static_cast<int>(std::ceil((bucket_start_s(bucket + 1) - first_s) / growth_s)));
        weights_[bucket] += weight * (below_next - added);
        added = below_next;
    }
    weights_[last_bucket] += weight * (count - added);
}

double DurationHistogram::sorted_at(std::int64_t index) const {
    std::size_t bucket = 0;
    for (; index >= weights_[bucket]; ++bucket) index -= weights_[bucket];
    return std::clamp((bucket_start_s(bucket) + bucket_start_s(bucket + 1)) / 2, shortest_s_, longest_s_);
}

}  // namespace rankcast
