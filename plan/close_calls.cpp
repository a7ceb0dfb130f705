#include "plan/close_calls.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>

#include "plan/bill.hpp"
#include "plan/capacity.hpp"

namespace rankcast {
namespace {

enum class Luck { good, bad };

/// What a prediction of speed could turn out to be, as a multiple of it.
double speed_with(Luck luck, const ErrorBand& band) {
    return luck == Luck::good ? 1 + band.p90 : 1 / (1 + band.p90);
}

bool carries_load_with(Luck luck, const PlannedLayout& planned, const PlanRequest& request,
                       const ErrorBands& bands) {
    const Targets& targets = request.targets;
    const double offered = offered_per_s(request.load, request.setup->settings).value_or(0);
    return planned.figures && planned.capacity_per_s * speed_with(luck, bands.speed) >= offered &&
           std::ranges::all_of(targets.limits_ms, [&](const auto& limit) {
               return planned.figures->metrics.percentile_ms(limit.first, targets.percentile) <=
                      limit.second * speed_with(luck, limit.first == Latency::ttft ? bands.ttft : bands.speed);
           });
}

/// Any error in one copy is also in the others, so fewer of them cannot serve more.
bool has_fewer_of_same(const PlannedLayout& rival, const PlannedLayout& best) {
    return !rival.prefill && !best.prefill && has_same_dp_groups(rival.layout, best.layout) &&
           rival.layout.dp < best.layout.dp;
}

double bill_of(const PlannedLayout& planned, const PlanResult& cluster) {
    return Bill::of(planned, cluster.request).cost_per_hour(cluster.gpu_hour_cost.value_or(0));
}

/// For a given load, an error changes the bill only if it changes the layout that is needed.
double bill_with(Luck luck, const PlanResult& cluster) {
    double bill = std::numeric_limits<double>::infinity();
    for (const PlannedLayout& planned : cluster.layouts) {
        if (bill_of(planned, cluster) >= bill) continue;
        const bool is_enough = planned.verdict == Verdict::ok;
        const auto is_safe = [&] {
            const std::optional<ErrorBands> bands = planned.confidence(cluster.request).bands;
            return !bands || carries_load_with(Luck::bad, planned, cluster.request, *bands);
        };
        if (luck == Luck::good ? is_enough || planned.is_too_close_to_call : is_enough && is_safe())
            bill = bill_of(planned, cluster);
    }
    return bill;
}

}  // namespace

bool could_beat(const PlannedLayout& rival, const PlannedLayout& best, const PlanRequest& request) {
    if (best.verdict != Verdict::ok || rival.verdict > Verdict::misses_targets) return false;
    const std::optional<ErrorBands> bands = rival.confidence(request).bands;
    const std::optional<ErrorBands> of_best = best.confidence(request).bands;
    if (!bands || !of_best) return false;
    const double ratio = 1 + (bands->layout_ratio.p90 + of_best->layout_ratio.p90) / 2;
    if (!request.load_is_given) {
        return rival.verdict == Verdict::ok && !has_fewer_of_same(rival, best) &&
               rival.max_request_rate * ratio >= best.max_request_rate;
    }
    if (rival.gpus() < best.gpus()) {
        return rival.max_request_rate * speed_with(Luck::good, bands->speed) >= request.load.requests_per_s ||
               carries_load_with(Luck::good, rival, request, *bands);
    }
    return rival.verdict == Verdict::ok && rival.gpus() == best.gpus() &&
           rival.tpot_ms(request) <= best.tpot_ms(request) * ratio;
}

void mark_close_calls(std::vector<PlannedLayout>& ranked, const PlanRequest& request) {
    for (PlannedLayout& rival : std::span(ranked).subspan(1))
        rival.is_too_close_to_call = could_beat(rival, ranked.front(), request);
}

bool could_cost_less(const PlanResult& rival, const PlanResult& cheapest) {
    if (!rival.has_winner() || !cheapest.has_winner()) return false;
    if (cheapest.request.load_is_given) return bill_with(Luck::good, rival) <= bill_with(Luck::bad, cheapest);
    const Confidence one = rival.layouts.front().confidence(rival.request);
    const Confidence other = cheapest.layouts.front().confidence(cheapest.request);
    if (!one.bands || !other.bands) return false;
    // Layouts on the same GPUs share much of their error. Those on other GPUs are taken to share none.
    const double band = one.gpus == other.gpus ? (one.bands->layout_ratio.p90 + other.bands->layout_ratio.p90) / 2
                                               : std::hypot(one.bands->speed.p90, other.bands->speed.p90);
    const auto cost = [](const PlanResult& cluster) {
        return cluster.gpu_hour_cost.value_or(0) *
               Bill::of(cluster.layouts.front(), cluster.request).gpu_hours_per_million_tokens();
    };
    return cost(rival) <= cost(cheapest) * (1 + band);
}

}  // namespace rankcast
