#include "plan/studies.hpp"

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/map_in_children.hpp"
#include "plan/capacity.hpp"
#include "plan/layout_screen.hpp"

namespace rankcast {
namespace {

Sweep sweep(const Deployment& deployment, const std::vector<Load>& loads, const Targets& targets) {
    const SimulationOptions options{.targets = {.percentile = targets.percentile}};
    const auto runs = map_in_children<Simulation>(
        loads.size(), [&](std::size_t index) { return simulate(deployment, loads[index], options); });
    Sweep result{deployment.layout, deployment.prefill_layout()};
    for (std::size_t index = 0; index < loads.size(); ++index) {
        if (const std::optional<Figures>& figures = runs[index].figures)
            result.points.push_back({loads[index], figures->metrics});
    }
    return result;
}

std::vector<Load> at_rates(const Load& load, double rate_per_s, std::initializer_list<double> factors) {
    std::vector<Load> loads;
    loads.reserve(factors.size());
    for (const double factor : factors) loads.push_back(load.at_rate(rate_per_s * factor));
    return loads;
}

/// More connections than requests would repeat a run, as would a small number that rounds to its neighbour.
std::vector<Load> at_other_concurrencies(const Load& load) {
    const int given = std::min(load.max_concurrency.value(), load.size());
    std::set<int> counts;
    for (const double factor : {0.125, 0.25, 0.5, 2.0, 4.0, 8.0})
        counts.insert(std::clamp(static_cast<int>(std::lround(given * factor)), 1, load.size()));
    counts.erase(given);
    std::vector<Load> loads;
    for (const int count : counts) loads.emplace_back(load).max_concurrency = count;
    return loads;
}

void sort_lightest_first(Sweep& swept) {
    std::sort(swept.points.begin(), swept.points.end(), [](const SweepPoint& a, const SweepPoint& b) {
        return std::tie(a.load.max_concurrency, a.load.requests_per_s) <
               std::tie(b.load.max_concurrency, b.load.requests_per_s);
    });
}

double overshoot_of(const PlannedLayout& planned, const Targets& targets) {
    return planned.figures ? overshoot(planned.figures->metrics, targets) : all_at_once;
}

}  // namespace

Sweep sweep_around(const Deployment& deployment, const Load& load, const Metrics& given, const Targets& targets) {
    // Sent at once, or far faster than they are served, requests say nothing of which rates are of interest.
    const double served_per_s = given.request_throughput() / load.accepted_share;
    const bool is_flooded = load.requests_per_s > 2 * served_per_s;
    const std::vector<Load> loads = load.max_concurrency ? at_other_concurrencies(load)
                                    : is_flooded
                                        ? at_rates(load, served_per_s, {0.1, 0.3, 0.5, 0.7, 0.85, 1, 1.25})
                                        : at_rates(load, load.requests_per_s, {0.25, 0.5, 0.75, 1.25, 1.5, 2, 4});
    Sweep swept = sweep(deployment, loads, targets);
    swept.points.push_back({load, given});
    sort_lightest_first(swept);
    return swept;
}

std::vector<const PlannedLayout*> contenders(const std::vector<PlannedLayout>& ranked, const Targets& targets) {
    constexpr std::size_t most_contenders = 4;
    std::vector<const PlannedLayout*> running;
    for (const PlannedLayout& planned : ranked) {
        if (planned.verdict <= Verdict::misses_targets && planned.capacity_per_s > 0) running.push_back(&planned);
    }
    const auto missing = std::find_if(running.begin(), running.end(),
                                      [](const PlannedLayout* planned) { return planned->verdict != Verdict::ok; });
    std::stable_sort(missing, running.end(), [&](const PlannedLayout* a, const PlannedLayout* b) {
        return std::pair(-a->max_request_rate, overshoot_of(*a, targets)) <
               std::pair(-b->max_request_rate, overshoot_of(*b, targets));
    });
    running.resize(std::min(running.size(), most_contenders));
    return running;
}

Sweep sweep_planned(const PlanRequest& request, const PlannedLayout& planned) {
    const Deployment deployment = planned.deployment(request);
    const Load steady = steady_load(deployment, request.load);
    std::vector<Load> loads;
    if (steady.max_concurrency) {
        loads = at_other_concurrencies(request.load);
        loads.push_back(request.load);
    } else {
        loads = at_rates(steady, planned.capacity_per_s, {0.1, 0.3, 0.5, 0.7, 0.85, 1});
        for (const double rate_per_s :
             {planned.max_request_rate, request.load_is_given ? steady.requests_per_s : 0}) {
            if (rate_per_s > 0 && rate_per_s < planned.capacity_per_s) loads.push_back(steady.at_rate(rate_per_s));
        }
    }
    Sweep swept = sweep(deployment, loads, request.targets);
    sort_lightest_first(swept);
    return swept;
}

Simulation close_up(const Deployment& deployment, const Load& load, double duration_s) {
    constexpr int most_stages = 16;
    constexpr int fewest_steps = 12;
    constexpr int slices_in_a_stage_step = 5;
    constexpr double latest_start_s = 60;  // steps are not merged until the timeline is full
    const Layout& layout = deployment.layout;
    const int stages = std::min(layout.pp, most_stages);

    // In an open loop a request's arrival is the one moment at which the replica is sure to be at work.
    double from_s = std::min(duration_s / 3, latest_start_s);
    if (load.requests_per_s != all_at_once) {
        int request = 0;
        while (request + layout.dp < load.size() && load.arrival_s(request + layout.dp) <= from_s)
            request += layout.dp;
        from_s = load.arrival_s(request);
    }
    const int steps = std::max(fewest_steps, 3 * stages);
    return simulate(deployment, load,
                    {.records_timeline = true,
                     .timeline_scope = {from_s, 1, stages * layout.tp, layout.tp,
                                        static_cast<std::size_t>(steps * stages * slices_in_a_stage_step)},
                     .records_link_use = true});
}

}  // namespace rankcast
