#include "plan/plan_command.hpp"

#include <fmt/format.h>

#include "plan/busiest_window.hpp"
#include "plan/close_calls.hpp"
#include "plan/cluster_plans.hpp"

namespace rankcast {
namespace {

/// What holds for every layout bounds each one's verdict. No rate makes up for a load that is refused.
void bound_by(const std::vector<Finding>& of_plan, PlannedLayout& planned) {
    for (const Finding& finding : of_plan) {
        if (finding.implies == Verdict::ok || planned.verdict > Verdict::unknown) continue;
        planned.findings.push_back(finding);
        planned.bound = std::max(planned.bound, finding.implies);
        if (finding.implies != Verdict::misses_targets) continue;
        planned.verdict = std::max(planned.verdict, Verdict::misses_targets);
        planned.max_request_rate = 0;
        planned.is_too_close_to_call = false;
    }
}

void search_cluster(PlanResult& result, SearchControl control) {
    if (has_error(result.findings)) return;
    Ranking ranking = plan(result.request, control);
    result.layouts = std::move(ranking.layouts);
    result.has_tried_pools = ranking.has_tried_pools;
    result.is_cut_short = control.was_cut_short();
    for (PlannedLayout& planned : result.layouts) bound_by(result.findings, planned);
}

/// The busiest window need not be the hardest, so the winner also meets the whole load. If that shows a window in
/// which it misses, the plan is made for that one.
void size_for_every_window(ClusterPlan& cluster, const SearchControl& control) {
    constexpr int most_plans = 3;
    const double window_s = cluster.settings[setting::window_seconds];
    std::set<int> planned_for{cluster.window.value_or(0)};
    while (cluster.result.has_winner() && !control.must_stop()) {
        const PlanRequest& request = cluster.result.request;
        PlannedLayout& winner = cluster.result.layouts.front();
        const std::optional<int> missed =
            worst_missed_window(winner.deployment(request), cluster.whole_load, window_s, request.targets);
        if (!missed) return;
        if (std::ssize(planned_for) == most_plans || !planned_for.insert(*missed).second) {
            winner.bound = Verdict::misses_targets;
            winner.findings.push_back(
                {"window-misses-targets", Severity::error,
                 fmt::format("Under the whole load, this layout misses the targets in the window from {:g} s",
                             *missed * window_s),
                 "give a longer --window-seconds, or see it with `simulate` and add replicas"});
            return;
        }
        cluster = prepare_plan(cluster.settings, missed);
        search_cluster(cluster.result, control);
    }
}

Finding cut_short_finding(const PlanResult& result, bool was_interrupted) {
    const bool is_simulated = result.has_winner() && result.layouts.front().is_simulated_whole();
    return {.id = "search-stopped",
            .severity = Severity::warning,
            .message = fmt::format("The search was {} before its end, so {}",
                                   was_interrupted ? "interrupted" : "stopped by --max-seconds",
                                   is_simulated ? "this is the best layout so far, and there may be a better one"
                                   : result.has_winner() ? "this is the best layout so far, and only an estimate"
                                                         : "a layout that it did not reach may meet the targets"),
            .fix = "give it longer, or narrow it with --tp, --pp or --no-disaggregation",
            .implies = is_simulated ? Verdict::ok : Verdict::unknown};
}

/// A given load is the same tokens on any cluster, so there the bill decides.
std::tuple<bool, Verdict, double> cost_of(const PlanResult& cluster) {
    if (!cluster.has_winner()) return {true, cluster.verdict(), 0};
    const Bill bill = Bill::of(cluster.layouts.front(), cluster.request);
    const double price = cluster.gpu_hour_cost.value_or(0);
    return {
        false, cluster.verdict(),
        cluster.request.load_is_given ? bill.cost_per_hour(price) : price * bill.gpu_hours_per_million_tokens()};
}

}  // namespace

Verdict PlanResult::verdict() const {
    if (is_cut_short && !(has_winner() && layouts.front().is_simulated_whole())) return Verdict::unknown;
    return layouts.empty() ? Verdict::fails : layouts.front().reported_verdict();
}

const PlannedLayout* PlanResult::pools() const {
    const auto found =
        std::ranges::find_if(layouts, [](const PlannedLayout& planned) { return planned.prefill.has_value(); });
    return found == layouts.end() ? nullptr : &*found;
}

const PlannedLayout* PlanResult::combined() const {
    const auto found = std::ranges::find_if(layouts, [](const PlannedLayout& planned) { return !planned.prefill; });
    return found == layouts.end() ? nullptr : &*found;
}

PlanResult plan_command(const Settings& settings, const PlanWatcher& watcher) {
    SearchControl control(watcher, settings.find(setting::max_seconds));
    std::vector<ClusterPlan> clusters = prepare_plans(settings);
    for (std::size_t index = 0; index < clusters.size(); ++index) {
        const SearchControl part = control.part(1.0 / static_cast<double>(clusters.size() - index));
        search_cluster(clusters[index].result, part);
        if (clusters[index].window) size_for_every_window(clusters[index], part);
    }
    std::stable_sort(clusters.begin(), clusters.end(), [](const ClusterPlan& a, const ClusterPlan& b) {
        return cost_of(a.result) < cost_of(b.result);
    });

    PlanResult chosen = clusters.front().result;
    if (chosen.has_winner()) {
        chosen.alternatives = weigh_alternatives(
            chosen.layouts.front(), chosen.request, clusters.front().settings,
            [&](const Settings& changed) { return prepare_plan(changed, clusters.front().window).result.request; },
            control);
    }
    if (control.was_cut_short()) chosen.findings.push_back(cut_short_finding(chosen, watcher.has_interrupted()));
    if (!settings.has(setting::compare)) return chosen;
    for (const ClusterPlan& cluster : clusters) {
        const PlanResult& result = cluster.result;
        chosen.compared.push_back(
            {cluster.settings[setting::topology].text, result.gpu_hour_cost.value_or(0), result.verdict(),
             result.has_winner() ? std::optional(result.layouts.front()) : std::nullopt,
             !chosen.compared.empty() && could_cost_less(result, chosen),
             result.has_winner() ? Bill::of(result.layouts.front(), result.request) : Bill()});
    }
    return chosen;
}

}  // namespace rankcast
