#include "plan/plan.hpp"

#include <algorithm>
#include <tuple>

#include "plan/bill.hpp"
#include "plan/close_calls.hpp"
#include "plan/leaders.hpp"
#include "plan/pool_split.hpp"
#include "plan/search_jobs.hpp"
#include "plan/shape_survey.hpp"

namespace rankcast {
namespace {

/// A fixed layout that is too large stays, to be rejected with its reason.
std::vector<Layout> uncoupled_shapes_of(const PlanRequest& request, int all_gpus) {
    const int gpus = all_gpus / request.fixed_replicas().value_or(1);
    std::vector<Layout> shapes;
    for (int pp = request.fixed_pp.value_or(std::max(1, gpus / request.fixed_tp.value_or(1)));
         pp >= request.fixed_pp.value_or(1); --pp) {
        for (int tp = request.fixed_tp.value_or(1); tp <= request.fixed_tp.value_or(std::max(1, gpus / pp)); ++tp)
            shapes.push_back({tp, pp, request.fixed_replicas().value_or(1)});
    }
    return shapes;
}

/// Each is one DP group, whose replicas share the experts. Unless the user fixes them, they have no pipeline,
/// and the ranks divide the experts evenly.
std::vector<Layout> coupled_shapes_of(const PlanRequest& request, int gpus, bool is_insisted_on) {
    const Model& model = request.setup->model;
    const int pp = request.fixed_pp.value_or(1);
    const bool is_whole = request.fixed_expert_parallel.value_or(!request.couples_replicas);
    std::vector<Layout> shapes;
    for (int dp = request.fixed_dp.value_or(std::max(1, gpus / pp)); dp >= request.fixed_dp.value_or(1); --dp) {
        for (int tp = request.fixed_tp.value_or(1); tp <= request.fixed_tp.value_or(std::max(1, gpus / pp / dp));
             ++tp) {
            const Layout layout{tp, pp, dp, is_whole, !is_whole};
            const int divided = is_whole ? model.experts : model.expert_width;
            if (tp * dp > 1 && layout.gpus() <= gpus && divided > 0 && divided % (tp * dp) == 0)
                shapes.push_back(layout);
        }
    }
    if (shapes.empty() && is_insisted_on)
        shapes.push_back({request.fixed_tp.value_or(1), pp, request.fixed_dp.value_or(1), is_whole, !is_whole});
    return shapes;
}

void put_simplest_first(std::vector<PlannedLayout>& ranked, const PlanRequest& request) {
    const PlannedLayout& best = ranked.front();
    if (best.verdict != Verdict::ok) return;
    const auto is_nearly_best = [&](const PlannedLayout& planned) {
        if (planned.verdict != Verdict::ok || planned.bound != best.bound || !planned.is_simulated_whole())
            return false;
        if (!request.load_is_given) return planned.max_request_rate * least_gain >= best.max_request_rate;
        return planned.gpus() == best.gpus() && planned.tpot_ms(request) <= best.tpot_ms(request) * least_gain;
    };
    const auto effort = [&](const PlannedLayout& planned) {
        return std::tuple(!is_nearly_best(planned),
                          !planned.limits.are_defaults() || !planned.prefill_limits.are_defaults(),
                          planned.layout.pp > 1, planned.prefill.has_value(), Bill::of(planned, request).nodes);
    };
    const auto simplest = std::ranges::min_element(ranked, {}, effort);
    if (is_nearly_best(*simplest)) std::rotate(ranked.begin(), simplest, simplest + 1);
}

std::vector<PlannedLayout> plan_within(int gpus, const PlanRequest& request, SearchControl& control) {
    const std::vector<std::vector<Layout>> families =
        shape_families(request, shapes_of(request, gpus / (1 + request.spare_groups)));
    std::vector<PlannedLayout> layouts;
    // Half of any time limit is kept, so that the answer is a simulated one.
    for (const auto& surveyed : control.part(0.5).map<std::vector<PlannedLayout>>(
             "screening layouts", families.size(),
             [&](std::size_t index) { return survey_shapes(request, families[index], gpus); })) {
        append(layouts, surveyed);
    }
    simulate_leaders(layouts, request, gpus, control);
    return layouts;
}

/// The fewest GPUs that carry a load are found among the small layouts, so a large cluster is opened up by halves.
std::vector<PlannedLayout> plan_without_pools(const PlanRequest& request, SearchControl& control) {
    constexpr int first_gpus = 32;
    const auto all_gpus = static_cast<int>(request.setup->gpus.size());
    for (int gpus = request.load_is_given ? first_gpus * (1 + request.spare_groups) : all_gpus;; gpus *= 2) {
        std::vector<PlannedLayout> layouts = plan_within(std::min(gpus, all_gpus), request, control);
        const bool is_carried =
            !layouts.empty() && layouts.front().verdict == Verdict::ok && layouts.front().gpus() <= gpus;
        if (is_carried || gpus >= all_gpus || control.must_stop()) return layouts;
    }
}

}  // namespace

std::vector<Layout> shapes_of(const PlanRequest& request, int gpus) {
    const bool is_insisted_on = request.fixed_expert_parallel.value_or(false) || request.couples_replicas;
    std::vector<Layout> shapes;
    if (is_insisted_on || !request.fixed_expert_parallel)
        shapes = coupled_shapes_of(request, gpus / request.groups, is_insisted_on);
    for (Layout& shape : shapes) {
        shape.groups = request.groups;
        shape.dp *= request.groups;
    }
    if (!is_insisted_on) append(shapes, uncoupled_shapes_of(request, gpus));
    return shapes;
}

int dp_groups_of(const Layout& layout) {
    return layout.dp / layout.dp_group_replicas();
}

Layout with_dp_groups(Layout layout, int groups) {
    layout.dp = groups * layout.dp_group_replicas();
    if (layout.expert_parallel || layout.couples_replicas) layout.groups = groups;
    return layout;
}

bool has_same_dp_groups(const Layout& first, const Layout& second) {
    return with_dp_groups(first, 1) == with_dp_groups(second, 1);
}

bool PlannedLayout::take_check(const Exploration& checked) {
    bound = implied_verdict(checked.findings);
    const bool runs = checked.verdict <= bound && !has_error(checked.findings);
    verdict = runs ? Verdict::ok : checked.verdict;
    (runs ? warnings : findings) = checked.findings;
    return runs;
}

Layout PlannedLayout::with_spares() const {
    return with_dp_groups(layout, dp_groups_of(layout) + spare_groups);
}

std::optional<Layout> PlannedLayout::prefill_with_spares() const {
    return prefill ? std::optional(with_dp_groups(*prefill, dp_groups_of(*prefill) + spare_groups)) : std::nullopt;
}

std::int64_t PlannedLayout::gpus() const {
    const std::optional<Layout> prompts = prefill_with_spares();
    return with_spares().gpus() + (prompts ? prompts->gpus() : 0);
}

double PlannedLayout::tpot_ms(const PlanRequest& request) const {
    return figures ? figures->metrics.percentile_ms(Latency::tpot, request.targets.percentile) : 0;
}

Deployment PlannedLayout::deployment(const PlanRequest& request) const {
    const std::shared_ptr<const Setup> setup = limits.applied_to(request.setup);
    if (!prefill) return deploy(setup, layout, request.longest_request_tokens);
    return deploy_pools({*prefill_limits.applied_to(request.setup), *prefill}, {*setup, layout}, &request.load);
}

Deployment PlannedLayout::started(const PlanRequest& request) const {
    return PlannedLayout{.layout = with_spares(),
                         .prefill = prefill_with_spares(),
                         .limits = limits,
                         .prefill_limits = prefill_limits}
        .deployment(request);
}

Confidence PlannedLayout::confidence(const PlanRequest& request) const {
    return confidence_in({*request.setup, layout, prefill, request.setup->gpus},
                         request.load_is_given ? request.load : request.load.at_rate(max_request_rate),
                         figures ? &figures->metrics : nullptr);
}

bool is_better(const PlannedLayout& first, const PlannedLayout& second, const PlanRequest& request) {
    const auto key = [&](const PlannedLayout& planned) {
        const Layout& layout = planned.layout;
        const bool wants_few_gpus = request.load_is_given && planned.verdict == Verdict::ok;
        const double merit = wants_few_gpus ? static_cast<double>(planned.gpus()) : -planned.max_request_rate;
        return std::tuple(planned.verdict, planned.bound, merit,
                          planned.verdict == Verdict::ok ? planned.tpot_ms(request) : 0, planned.gpus(), layout.pp,
                          layout.tp, layout.expert_parallel, layout.dp_group_replicas(),
                          planned.prefill.has_value());
    };
    return key(first) < key(second);
}

void rank_layouts(std::vector<PlannedLayout>& layouts, const PlanRequest& request) {
    std::ranges::sort(layouts, [&](const auto& a, const auto& b) { return is_better(a, b, request); });
}

Ranking plan(const PlanRequest& request, SearchControl& control) {
    Ranking ranking{plan_without_pools(request, control)};
    std::vector<PlannedLayout>& layouts = ranking.layouts;
    if (layouts.empty()) return ranking;
    if (request.tries_pools && layouts.front().verdict <= Verdict::misses_targets) {
        const std::optional<PlannedLayout> pools = plan_pools(request, layouts, control);
        ranking.has_tried_pools = pools || !control.must_stop();
        if (pools) layouts.push_back(*pools);
    }
    rank_layouts(layouts, request);
    put_simplest_first(layouts, request);
    for (PlannedLayout& planned : layouts) {
        for (const Finding& warning : planned.warnings) {
            if (std::ranges::count(planned.findings, warning) == 0) planned.findings.push_back(warning);
        }
    }
    mark_close_calls(layouts, request);
    return ranking;
}

}  // namespace rankcast
