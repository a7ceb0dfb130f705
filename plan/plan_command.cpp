#include "plan/plan_command.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "deployment/load_settings.hpp"
#include "deployment/prompt_limit.hpp"
#include "deployment/read_setup.hpp"
#include "plan/close_calls.hpp"

namespace rankcast {
namespace {

struct ClusterPlan {
    Settings settings;
    PlanResult result;
};

int spare_groups(const Settings& settings, const Setup& setup) {
    const int spares = settings[setting::spare_replicas];
    if (spares == 0) return 0;
    if (settings.has(setting::dp) || settings[setting::groups] > 1)
        settings.refuse(setting::spare_replicas, "the number of replicas is fixed already",
                        "leave out this, or --dp and --groups");
    const std::int64_t fewest_gpus =
        std::int64_t{1 + spares} * settings.find(setting::tp).value_or(1) * settings.find(setting::pp).value_or(1);
    if (fewest_gpus > std::ssize(setup.gpus))
        settings.refuse(setting::spare_replicas,
                        fmt::format("a replica and so many spares need at least {} GPUs, and the cluster has {}",
                                    fewest_gpus, setup.gpus.size()),
                        "give fewer spares, or more nodes with --max-nodes");
    return spares;
}

ClusterPlan prepare_plan(const Settings& settings) {
    const LoadSpec spec = load_spec(settings);
    Remarks remarks;
    const auto setup = std::make_shared<Setup>(read_setup(settings, remarks));
    note_basis_of_speed(*setup, remarks.assumptions);
    if (setup->gpus.size() > limits::gpus_in_plan) {
        throw InputError("plan",
                         fmt::format("the cluster is past the limit of {} GPUs for a search", limits::gpus_in_plan),
                         "plan for fewer nodes and repeat the best layout, or simulate one layout");
    }
    const Load sent = make_load(spec, remarks.findings);
    if (sent.has_conversations())
        settings.refuse(setting::columns, "plan does not take conversations",
                        "leave out the column conversation, or use simulate");
    if (raise_budget_for_prompts(*setup, sent)) {
        remarks.assumptions.push_back(fmt::format(
            "Every layout uses --max-num-batched-tokens {}, because {} refuses prompts that are longer.",
            setup->settings[setting::max_num_batched_tokens], setup->engine.name));
    }
    PlanRequest request{
        .setup = setup,
        .load = accepted_load(*setup, sent, remarks.findings),
        .load_is_given = spec.max_concurrency || spec.requests_per_s.value_or(all_at_once) != all_at_once,
        .targets = latency_targets(settings),
        .percentiles = extra_percentiles(settings),
        .fixed_tp = settings.find(setting::tp),
        .fixed_pp = settings.find(setting::pp),
        .fixed_dp = settings.find(setting::dp),
        .groups = settings[setting::groups],
        .checks = check_options(settings),
        .fixed_expert_parallel = settings.find(setting::enable_expert_parallel),
        .couples_replicas = settings[setting::couple_replicas],
        .spare_groups = spare_groups(settings, *setup)};
    // No layout makes up for a load that is refused.
    request.tries_pools = !settings[setting::no_disaggregation] && !request.fixed_replicas() &&
                          setup->gpus.size() > 1 &&
                          std::ranges::count(remarks.findings, Verdict::misses_targets, &Finding::implies) == 0;
    return {settings,
            {std::move(request), {}, remarks.findings, remarks.assumptions, settings.find(setting::gpu_hour_cost)}};
}

/// All are read before any is planned, so that a mistake in the last costs no time.
std::vector<ClusterPlan> prepare_plans(const Settings& settings) {
    const std::vector<PricedTopology> compared = settings.all(setting::compare);
    std::vector<ClusterPlan> clusters;
    if (compared.empty() || settings.has(setting::topology)) clusters.push_back(prepare_plan(settings));
    if (!compared.empty() && !clusters.empty() && !settings.has(setting::gpu_hour_cost))
        settings.refuse(setting::compare, "the cluster of --topology has no price to compare",
                        "add --gpu-hour-cost");
    for (const auto& [topology, price] : compared)
        clusters.push_back(
            prepare_plan(settings.with(setting::topology, topology).with(setting::gpu_hour_cost, price)));
    return clusters;
}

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
    for (std::size_t index = 0; index < clusters.size(); ++index)
        search_cluster(clusters[index].result, control.part(1.0 / static_cast<double>(clusters.size() - index)));
    std::stable_sort(clusters.begin(), clusters.end(), [](const ClusterPlan& a, const ClusterPlan& b) {
        return cost_of(a.result) < cost_of(b.result);
    });

    PlanResult chosen = clusters.front().result;
    if (chosen.has_winner()) {
        chosen.alternatives = weigh_alternatives(
            chosen.layouts.front(), chosen.request, clusters.front().settings,
            [](const Settings& changed) { return prepare_plan(changed).result.request; }, control);
    }
    if (control.was_cut_short()) chosen.findings.push_back(cut_short_finding(chosen, watcher.has_interrupted()));
    if (!settings.has(setting::compare)) return chosen;
    for (const auto& [own, result] : clusters) {
        chosen.compared.push_back(
            {own[setting::topology].text, result.gpu_hour_cost.value_or(0), result.verdict(),
             result.has_winner() ? std::optional(result.layouts.front()) : std::nullopt,
             !chosen.compared.empty() && could_cost_less(result, chosen),
             result.has_winner() ? Bill::of(result.layouts.front(), result.request) : Bill()});
    }
    return chosen;
}

}  // namespace rankcast
