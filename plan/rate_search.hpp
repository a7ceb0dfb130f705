#pragma once

#include <functional>

#include "loads/load.hpp"
#include "loads/metrics.hpp"

namespace rankcast {

/// Of the capacity. A layout that misses its targets at so low a rate is taken to miss them at any.
inline constexpr double lowest_rate_share = 1e-4;

inline constexpr double rate_precision = 1.02;

struct RateBracket {
    double met_per_s = 0;     ///< 0 if no rate will do
    double missed_per_s = 0;  ///< the lowest that was tried and missed, or infinite
};

/// Rounds down to three significant digits, so that the printed rate is the one that was simulated.
double printable_rate(double rate_per_s);

/// Searches up or down from `first_per_s` for the highest rate that `is_met`, to within `precision`. It tries only
/// printable rates, and each that is met is higher than the one before.
RateBracket search_rates(double first_per_s, double highest_per_s, const std::function<bool(double)>& is_met,
                         double precision = rate_precision);

/// A sample of the requests, one at a time, to rule out a layout that no rate will suit.
Load lone_load(const Load& load);

/// The output tokens a second of a load that is kept up at that rate.
double sustained_output_per_s(const Load& load, double rate_per_s);

/// How many requests show whether a rate can be kept up. Where few steps merge, a run costs by its duration, and at
/// a low rate a queue settles long before the steady load ends.
int requests_to_settle(const Load& load, double rate_per_s, const Targets& targets);

}  // namespace rankcast
