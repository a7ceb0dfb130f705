#include "plan/rate_search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace rankcast {

double printable_rate(double rate_per_s) {
    if (rate_per_s <= 0) return 0;
    const int exponent = static_cast<int>(std::floor(std::log10(rate_per_s))) - 2;
    const double digits = std::floor(rate_per_s / std::pow(10.0, exponent) + 1e-9);
    // Through text, to get the very number that `simulate` reads from the printed rate.
    return std::stod(fmt::format("{:.0f}e{}", digits, exponent));
}

RateBracket search_rates(double first_per_s, double highest_per_s, const std::function<bool(double)>& is_met,
                         double precision) {
    constexpr double rounding = 0.005;
    const double ceiling_per_s = printable_rate(highest_per_s);
    RateBracket found{0, all_at_once};
    auto& [met_per_s, missed_per_s] = found;

    // Steps start short and lengthen until the limit lies between a pass and a miss; then that gap is halved.
    double rate = std::min(printable_rate(first_per_s), ceiling_per_s);
    for (double step = precision; rate > met_per_s; step *= step) {
        (is_met(rate) ? met_per_s : missed_per_s) = rate;
        if (missed_per_s <= met_per_s * (precision + rounding)) break;
        if (met_per_s == 0 && rate < highest_per_s * lowest_rate_share) break;
        rate = printable_rate(met_per_s == 0                ? rate / step
                              : missed_per_s == all_at_once ? std::min(rate * step, ceiling_per_s)
                                                            : std::sqrt(missed_per_s * met_per_s));
    }
    return found;
}

Load lone_load(const Load& load) {
    const int most_requests = load.has_one_length() ? 1 : 100;
    // A sample would break up what its requests share.
    return (load.shares_tokens() ? load : load.thinned_to(most_requests)).one_at_a_time();
}

double sustained_output_per_s(const Load& load, double rate_per_s) {
    return rate_per_s * load.accepted_share * load.mean_output_tokens();
}

int requests_to_settle(const Load& load, double rate_per_s, const Targets& targets) {
    constexpr double fewest_requests = 2000;
    constexpr double lifetimes = 10;
    constexpr double slow_token_ms = 100;
    const auto target = targets.limits_ms.find(Latency::tpot);
    const double token_ms =
        target == targets.limits_ms.end() ? slow_token_ms : std::min(target->second, slow_token_ms);
    const double duration_s = lifetimes * load.mean_output_tokens() * token_ms / ms_per_second;
    return static_cast<int>(std::min<double>(load.size(), std::max(fewest_requests, rate_per_s * duration_s)));
}

}  // namespace rankcast
