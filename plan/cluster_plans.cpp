#include "plan/cluster_plans.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "deployment/load_settings.hpp"
#include "deployment/prompt_limit.hpp"
#include "deployment/read_setup.hpp"
#include "plan/busiest_window.hpp"

namespace rankcast {
namespace {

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

int busiest_window_of(const Load& load, const Settings& settings) {
    if (load.requests_per_s == all_at_once || load.max_concurrency)
        settings.refuse(setting::window_seconds, "the load has no times of its own",
                        "give a request log with arrival times, and no --max-concurrency");
    if (load.arrival_s(load.size() - 1) / settings[setting::window_seconds] >= Window::most_in_run)
        settings.refuse(setting::window_seconds,
                        fmt::format("the load is past the limit of {} windows", with_commas(Window::most_in_run)),
                        "give longer windows");
    return busiest_window(load, settings[setting::window_seconds]);
}

}  // namespace

ClusterPlan prepare_plan(const Settings& settings, std::optional<int> window) {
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
        settings.refuse(setting::columns, "a search does not take conversations",
                        "leave out the column conversation, or use simulate");
    if (raise_budget_for_prompts(*setup, sent)) {
        remarks.assumptions.push_back(fmt::format(
            "Every layout uses --max-num-batched-tokens {}, because {} refuses prompts that are longer.",
            setup->settings[setting::max_num_batched_tokens], setup->engine.name));
    }
    const Load accepted = accepted_load(*setup, sent, remarks.findings);
    Load planned_for = accepted;
    if (settings.has(setting::window_seconds) && accepted.size() > 0) {
        const double window_s = settings[setting::window_seconds];
        if (!window) window = busiest_window_of(accepted, settings);
        planned_for = load_in_window(accepted, *window, window_s);
        remarks.assumptions.push_back(
            fmt::format("The plan is for the worst window, from {:g} s to {:g} s, as if its {} went on.",
                        *window * window_s, (*window + 1) * window_s, counted(planned_for.size(), "request")));
    }
    PlanRequest request{
        .setup = setup,
        .load = planned_for,
        .load_is_given = window || spec.max_concurrency || spec.requests_per_s.value_or(all_at_once) != all_at_once,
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
            {std::move(request), {}, remarks.findings, remarks.assumptions, settings.find(setting::gpu_hour_cost)},
            accepted,
            window};
}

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

}  // namespace rankcast
