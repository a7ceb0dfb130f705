#include "plan/shape_survey.hpp"

#include <fmt/format.h>

#include <cmath>

#include "plan/capacity.hpp"
#include "plan/layout_screen.hpp"
#include "plan/rate_search.hpp"

namespace rankcast {
namespace {

void take_estimate(PlannedLayout& planned, Figures figures, const Targets& targets, const std::string& when) {
    planned.findings = missed_targets(figures.metrics, targets, when);
    planned.verdict = planned.findings.empty() ? Verdict::ok : Verdict::misses_targets;
    planned.shortfall = overshoot(figures.metrics, targets);
    planned.figures = std::move(figures);
}

void estimate_rates(PlannedLayout& planned, LayoutScreen& screen, double rate_per_s) {
    planned.capacity_per_s = screen.capacity_per_s(planned.limits) * screen.unevenness_gain();
    planned.trusted_per_s = trusted_share * planned.capacity_per_s;
    planned.max_request_rate = printable_rate(rate_per_s * screen.unevenness_gain());
}

void estimate_highest_rate(PlannedLayout& planned, LayoutScreen& screen, const PlanRequest& request) {
    const auto [chosen, runners_up] = screen.tune_for_rate();
    planned.limits = chosen.limits;
    planned.other_limits = runners_up;
    const double rate_per_s = chosen.score;
    estimate_rates(planned, screen, rate_per_s);
    if (rate_per_s > 0) {
        planned.figures = screen.figures_at(planned.limits, rate_per_s);
        planned.output_throughput = sustained_output_per_s(request.load, planned.max_request_rate);
        return;
    }
    take_estimate(planned, screen.figures_of({}, lone_load(request.load)), request.targets,
                  "even with one request at a time");
    if (planned.verdict != Verdict::ok) return;
    const double lowest_per_s = printable_rate(planned.capacity_per_s * lowest_rate_share);
    take_estimate(planned, screen.figures_at({}, lowest_per_s), request.targets,
                  fmt::format("even at {:g} requests per second", lowest_per_s));
    if (planned.verdict != Verdict::ok) return;
    planned.max_request_rate = lowest_per_s;
    planned.output_throughput = sustained_output_per_s(request.load, lowest_per_s);
}

void estimate_given_load(PlannedLayout& planned, LayoutScreen& screen, const PlanRequest& request) {
    const Load& load = request.load;
    estimate_rates(planned, screen, screen.max_rate_per_s(planned.limits));
    take_estimate(planned, screen.figures_of(planned.limits, load), request.targets, "under this load");
    const std::optional<double> rate_per_s = offered_per_s(load, request.setup->settings);
    if (rate_per_s && *rate_per_s > planned.capacity_per_s) {
        planned.findings.insert(planned.findings.begin(), overload_finding(*rate_per_s, planned.capacity_per_s));
        planned.verdict = Verdict::misses_targets;
        planned.shortfall = std::max(planned.shortfall, *rate_per_s / planned.capacity_per_s);
    } else if (planned.verdict == Verdict::ok) {
        PlannedLayout kept_up = planned;
        take_estimate(kept_up, screen.figures_of_steady_load(planned.limits), request.targets,
                      "under this load, when the load continues");
        planned.shortfall = std::max(planned.shortfall, kept_up.shortfall);
        if (kept_up.verdict != Verdict::ok) planned = std::move(kept_up);
    }
    planned.output_throughput = planned.figures.value().metrics.output_throughput();
    if (load.max_concurrency) return;
    // Latency can rise steeply with the rate, so the rates say better how near it is.
    if (planned.max_request_rate > 0) planned.shortfall = load.requests_per_s / planned.max_request_rate;
    planned.max_request_rate = planned.verdict == Verdict::ok
                                   ? std::max(planned.max_request_rate, load.requests_per_s)
                                   : std::min(planned.max_request_rate, printable_rate(0.99 * load.requests_per_s));
}

/// Once a given load is carried, nothing is worth leaving the engine's defaults for.
void tune_for_given_load(PlannedLayout& planned, LayoutScreen& screen, const PlanRequest& request) {
    PlannedLayout tuned = planned;
    estimate_given_load(planned, screen, request);
    if (planned.verdict == Verdict::ok && planned.shortfall * screen_doubt < 1) return;
    tuned.limits =
        request.load.max_concurrency ? screen.tune_for_closed_loop() : screen.tune_for_rate().chosen.limits;
    if (tuned.limits.are_defaults()) return;
    estimate_given_load(tuned, screen, request);
    if (planned.verdict == Verdict::ok) {
        planned.other_limits = {tuned.limits};
    } else if (tuned.verdict == Verdict::ok || tuned.shortfall * least_gain < planned.shortfall) {
        planned = std::move(tuned);
    }
}

/// What a shape leaves to the next of its family.
struct FamilyNotes {
    double stage_rate_per_s = 0;  ///< of the latest layout, for each stage of each DP group
    double group_capacity_per_s = 0;
    /// The checker explores only a few coupled replicas, so a protocol without fault holds for them all.
    std::optional<ProtocolCheck> coupled_protocol;
};

/// The layouts of one shape, by their number of DP groups.
class ShapeSurvey {
public:
    ShapeSurvey(const PlanRequest& request, const Layout& shape, Evidence evidence, FamilyNotes& notes)
        : request_(request), shape_(shape), evidence_(evidence), notes_(notes) {
        if (shape.dp_group_replicas() >= most_explored_replicas) protocol_ = notes.coupled_protocol;
    }

    const PlannedLayout& with_groups(int groups) {
        const auto known = rows_.find(groups);
        return known != rows_.end() ? known->second : rows_[groups] = survey(with_dp_groups(shape_, groups));
    }

    PlannedLayout survey(const Layout& layout) {
        PlannedLayout planned{layout, request_.spare_groups};
        const Deployment deployment = planned.deployment(request_);
        const Deployment started = planned.spare_groups == 0 ? deployment : planned.started(request_);
        // More replicas change the protocol only by lying differently on the nodes.
        if (started.starts() && (!protocol_ || protocol_->orders))
            protocol_ = check_protocol(started, started.compile(), request_.checks.search);
        if (shape_.dp_group_replicas() >= most_explored_replicas && protocol_ &&
            protocol_->exploration.verdict == Verdict::ok)
            notes_.coupled_protocol = protocol_;
        if (!planned.take_check(check_deployment(started, request_.checks.hazards, protocol_).exploration))
            return planned;
        planned.evidence = evidence_;
        LayoutScreen screen(request_, deployment, tables_, evidence_);
        const int groups = dp_groups_of(layout);
        const double expected_per_s = notes_.stage_rate_per_s * layout.pp * groups;
        screen.expect_rate(expected_per_s);
        // One stage more changes a long pipeline little, and if the targets held it far below its capacity, they
        // still do.
        constexpr int most_flooded_stages = 8;
        constexpr double far_below = 1.5;
        if (evidence_ == Evidence::rough && layout.pp > most_flooded_stages &&
            notes_.group_capacity_per_s * groups > far_below * expected_per_s)
            screen.assume_capacity(notes_.group_capacity_per_s * groups);
        (request_.load_is_given ? tune_for_given_load : estimate_highest_rate)(planned, screen, request_);
        notes_.stage_rate_per_s = planned.max_request_rate / layout.pp / groups;
        notes_.group_capacity_per_s = planned.capacity_per_s / groups;
        return planned;
    }

    /// Narrows the gap between a number that does not carry the given load and `enough`, which does.
    void find_fewest(int enough) {
        for (int too_few = 0; enough - too_few > 1;) {
            const double guess = request_.load.max_concurrency ? (enough + too_few) / 2.0
                                                               : std::ceil(enough * with_groups(enough).shortfall);
            const int groups = std::clamp(static_cast<int>(guess), too_few + 1, enough - 1);
            (with_groups(groups).verdict == Verdict::ok ? enough : too_few) = groups;
        }
    }

    std::vector<PlannedLayout> rows() const {
        std::vector<PlannedLayout> all;
        all.reserve(rows_.size());
        for (const auto& [groups, planned] : rows_) all.push_back(planned);
        return all;
    }

private:
    const PlanRequest& request_;
    Layout shape_;
    Evidence evidence_;
    FamilyNotes& notes_;
    std::optional<ProtocolCheck> protocol_;
    StepTables tables_;
    std::map<int, PlannedLayout> rows_;
};

/// The most that fit, and the most before each GPU that is unlike the one before it, or that starts a second node.
/// Those are where one more group can slow the rest down, or meet a hazard.
std::set<int> notable_group_counts(const PlanRequest& request, const Layout& shape, int most, bool has_doubts) {
    const Cluster& cluster = request.setup->cluster;
    const std::vector<GpuId>& gpus = request.setup->gpus;
    std::set<int> counts{most};
    for (int rank = 1; rank < std::ssize(gpus); ++rank) {
        const Gpu& gpu = cluster.gpu(gpus[rank]);
        const Gpu& before = cluster.gpu(gpus[rank - 1]);
        const bool ends_first_node = cluster.node_of(gpus[rank - 1]) == cluster.node_of(gpus[0]) &&
                                     cluster.node_of(gpus[rank]) != cluster.node_of(gpus[0]);
        const int groups = rank / shape.dp_group_ranks() - request.spare_groups;
        if ((gpu.sheet->name != before.sheet->name || gpu.memory_bytes != before.memory_bytes ||
             (has_doubts && ends_first_node)) &&
            groups >= 1 && groups < most)
            counts.insert(groups);
    }
    if (has_doubts) counts.insert(1);
    return counts;
}

bool is_deep(const Layout& shape) {
    return shape.pp > 2;
}

std::vector<PlannedLayout> survey_shape(const PlanRequest& request, const Layout& shape, int gpus,
                                        FamilyNotes& notes) {
    constexpr int few_gpus = 16;
    const std::optional<int> most = most_dp_groups(request, shape, gpus);
    // Deep pipelines are most of a large cluster's shapes, the dearest to screen, and seldom the best.
    ShapeSurvey survey(request, shape, is_deep(shape) && gpus > 8 ? Evidence::rough : Evidence::screened, notes);
    if (!most) return {survey.survey(shape)};
    if (gpus <= few_gpus) {
        for (int groups = 1; groups <= *most; ++groups) survey.with_groups(groups);
        return survey.rows();
    }
    const PlannedLayout& largest = survey.with_groups(*most);
    const bool has_doubts = largest.bound != Verdict::ok || largest.verdict > Verdict::misses_targets;
    const bool may_start = PlannedLayout{shape}.deployment(request).starts();
    for (const int groups : notable_group_counts(request, shape, *most, has_doubts && may_start)) {
        if (survey.with_groups(groups).verdict == Verdict::ok && request.load_is_given) survey.find_fewest(groups);
    }
    return survey.rows();
}

}  // namespace

std::optional<int> most_dp_groups(const PlanRequest& request, const Layout& shape, int gpus) {
    if (request.fixed_replicas()) return std::nullopt;
    // Copies of one replica would not be coupled, which is what was asked for.
    if (shape.couples_replicas && !shape.is_coupled()) return 1;
    return std::max(1, gpus / shape.dp_group_ranks() - request.spare_groups);
}

PlannedLayout survey_layout(const PlanRequest& request, const Layout& layout) {
    FamilyNotes none;
    return ShapeSurvey(request, layout, Evidence::screened, none).survey(layout);
}

std::vector<std::vector<Layout>> shape_families(const PlanRequest& request, std::vector<Layout> shapes) {
    constexpr int depths_in_family = 16;
    std::map<std::tuple<int, bool, int, bool>, std::vector<Layout>> by_kind;
    std::ranges::stable_sort(shapes, {}, [](const Layout& shape) { return std::pair(shape.pp, shape.dp); });
    // Most shapes of a large cluster are rejected in less time than a fork takes.
    std::vector<Layout> unsplittable;
    const Setup& setup = *request.setup;
    for (const Layout& shape : shapes) {
        if (shape.pp > setup.model.layers ||
            has_error(split_faults(setup.model, shape.split(), setup.engine.memory.split))) {
            unsplittable.push_back(shape);
            continue;
        }
        const int depth = is_deep(shape) && !shape.is_coupled() ? 3 + shape.pp / depths_in_family : shape.pp;
        by_kind[{depth, shape.is_coupled(), shape.tp, shape.expert_parallel}].push_back(shape);
    }
    std::vector<std::vector<Layout>> families;
    families.reserve(by_kind.size() + 1);
    for (auto& [kind, family] : by_kind) families.push_back(std::move(family));
    if (!unsplittable.empty()) families.push_back(std::move(unsplittable));
    return families;
}

std::vector<PlannedLayout> survey_shapes(const PlanRequest& request, const std::vector<Layout>& family, int gpus) {
    FamilyNotes notes;
    std::vector<PlannedLayout> layouts;
    for (const Layout& shape : family) append(layouts, survey_shape(request, shape, gpus, notes));
    return layouts;
}

}  // namespace rankcast
