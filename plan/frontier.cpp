#include "plan/frontier.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.hpp"
#include "check/check.hpp"
#include "deployment/load_settings.hpp"
#include "plan/search_jobs.hpp"
#include "sim/cost/deployment_cost.hpp"
#include "sim/screen/quick_run.hpp"

namespace rankcast {
namespace {

constexpr int most_sweep_clients = 32'768;

struct ScreenedShape {
    std::vector<FrontierPoint> points;
    std::vector<Finding> findings;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(points, findings);
    }
};

struct SimulatedPoint {
    std::size_t place = 0;
    std::optional<Metrics> metrics;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(place, metrics);
    }
};

class ClusterSweep {
public:
    explicit ClusterSweep(const ClusterPlan& cluster)
        : settings_(cluster.settings), request_(cluster.result.request), spec_(load_spec(settings_)) {}

    std::vector<FrontierPoint> points(SearchControl control, std::vector<Finding>& findings) const {
        const std::vector<Layout> shapes = shallow_shapes();
        std::vector<FrontierPoint> points;
        std::vector<Finding> reasons;
        for (const ScreenedShape& shape : control.part(0.5).map<ScreenedShape>(
                 "screening layouts", shapes.size(), [&](std::size_t index) { return screen(shapes[index]); })) {
            append(points, shape.points);
            if (shape.points.empty()) reasons = shape.findings;
            for (const Finding& warning : shape.points.empty() ? std::vector<Finding>() : shape.findings) {
                if (std::ranges::count(findings, warning.id, &Finding::id) == 0) findings.push_back(warning);
            }
        }
        // Those of the largest layout. Another cluster may yet have points.
        for (Finding& reason : reasons) reason.severity = Severity::warning;
        if (points.empty()) append(findings, reasons);
        simulate_frontier(points, control);
        std::ranges::stable_sort(points, std::greater(), &FrontierPoint::tokens_per_user_s);
        return points;
    }

private:
    Deployment deployed(const Layout& layout) const {
        return deploy(request_.setup, layout, request_.longest_request_tokens);
    }

    /// More stages slow each user, so each TP has only the two shortest pipelines that start. If none does, the
    /// largest stays for its reason.
    std::vector<Layout> shallow_shapes() const {
        std::vector<Layout> all = shapes_of(request_, static_cast<int>(request_.setup->gpus.size()));
        std::ranges::stable_sort(all, {}, &Layout::gpus);
        std::vector<Layout> kept;
        std::map<int, int> depths_by_tp;
        for (const Layout& shape : all) {
            const bool has_own_experts = shape.expert_parallel || shape.couples_replicas;
            if ((!has_own_experts && depths_by_tp[shape.tp] == 2) || !deployed(shape).starts()) continue;
            depths_by_tp[shape.tp] += has_own_experts ? 0 : 1;
            kept.push_back(shape);
        }
        if (kept.empty() && !all.empty()) kept.push_back(all.back());
        return kept;
    }

    /// With several requests for each client, so that the first burst and the last stragglers count for little.
    Load load_for(int concurrency) const {
        constexpr int requests_each = 5;
        const int count = settings_.has(setting::num_prompts)
                              ? std::max(concurrency, settings_[setting::num_prompts])
                              : std::max(4, concurrency) * requests_each;
        Load load = request_.load.repeated_to(count).first(count).at_rate(all_at_once);
        // Drawn as `simulate` draws them.
        if (!spec_.log_path && request_.load.accepted_share == 1) {
            LoadSpec spec = spec_;
            spec.count = count;
            std::vector<Finding> ignored;
            load = make_load(spec, ignored).within(request_.setup->max_model_len()).at_rate(all_at_once);
        }
        load.max_concurrency = concurrency;
        return load;
    }

    /// Those that were given, or doublings from a client a replica up to what the replicas can run at once.
    std::vector<int> concurrencies_for(const Deployment& deployment) const {
        if (settings_.has(setting::concurrencies))
            return settings_[setting::concurrencies].integers(1, most_sweep_clients);
        if (spec_.max_concurrency) return {*spec_.max_concurrency};
        const SchedulerConfig& scheduler = deployment.tightest_replica().scheduler;
        const auto mean_tokens =
            static_cast<int>(request_.load.mean_prompt_tokens() + request_.load.mean_output_tokens());
        const int most = std::clamp(
            scheduler.usable_blocks() / std::max(1, scheduler.peak_blocks(mean_tokens)), 1,
            std::min(scheduler.most_running_sequences(), std::max(1, most_sweep_clients / deployment.layout.dp)));
        std::vector<int> concurrencies;
        for (int each = 1; each < most; each *= 2) concurrencies.push_back(each * deployment.layout.dp);
        concurrencies.push_back(most * deployment.layout.dp);
        return concurrencies;
    }

    Verdict verdict_of(const Metrics& metrics) const {
        return missed_targets(metrics, request_.targets, "").empty() ? Verdict::ok : Verdict::misses_targets;
    }

    ScreenedShape screen(const Layout& layout) const {
        const Deployment deployment = deployed(layout);
        PlannedLayout checked{.layout = layout};
        if (!checked.take_check(check_deployment(deployment, request_.checks).exploration))
            return {{}, checked.findings};
        ScreenedShape shape{{}, checked.warnings};
        StepTable steps(deployment, DeploymentCost(deployment), 0);
        const int groups = dp_groups_of(layout);
        for (const int concurrency : concurrencies_for(deployment)) {
            const Load load = load_for(concurrency);
            Metrics metrics = QuickGroup{deployment, 0, steps}
                                  .figures(LoadShare::of(deployment, load), request_.targets, request_.percentiles)
                                  .metrics;
            // The screen played the first group's share.
            if (groups > 1) {
                metrics.completed = load.size();
                metrics.input_tokens = std::llround(load.mean_prompt_tokens() * load.size());
                metrics.output_tokens = std::llround(load.mean_output_tokens() * load.size());
            }
            if (metrics.latencies.at(Latency::tpot).mean_ms > 0)
                shape.points.push_back({layout, concurrency, metrics, verdict_of(metrics)});
        }
        return shape;
    }

    static void mark_frontier(std::vector<FrontierPoint>& points) {
        for (FrontierPoint& point : points) {
            const auto beats = [&](const FrontierPoint& other) {
                return other.verdict == Verdict::ok && other.tokens_per_gpu_s() >= point.tokens_per_gpu_s() &&
                       other.tokens_per_user_s() >= point.tokens_per_user_s() &&
                       (other.tokens_per_gpu_s() > point.tokens_per_gpu_s() ||
                        other.tokens_per_user_s() > point.tokens_per_user_s());
            };
            point.is_on_frontier = point.verdict == Verdict::ok && std::ranges::none_of(points, beats);
        }
    }

    /// Until every point on it has been simulated.
    void simulate_frontier(std::vector<FrontierPoint>& points, SearchControl& control) const {
        for (mark_frontier(points); !control.must_stop(); mark_frontier(points)) {
            std::vector<std::size_t> places;
            for (std::size_t place = 0; place < points.size(); ++place) {
                if (points[place].is_on_frontier && !points[place].is_simulated) places.push_back(place);
            }
            if (places.empty()) return;
            const auto run = [&](std::size_t index) {
                const FrontierPoint& point = points[places[index]];
                const Simulation simulation =
                    simulate(deployed(point.layout), load_for(point.max_concurrency),
                             {.targets = request_.targets, .percentiles = request_.percentiles});
                return SimulatedPoint{
                    places[index], simulation.figures ? std::optional(simulation.figures->metrics) : std::nullopt};
            };
            for (const auto& [place, metrics] :
                 control.map<SimulatedPoint>("simulating the frontier", places.size(), run)) {
                FrontierPoint& point = points[place];
                point.is_simulated = true;
                point.metrics = metrics.value_or(point.metrics);
                point.verdict = metrics ? verdict_of(*metrics) : Verdict::fails;
            }
        }
    }

    const Settings& settings_;
    const PlanRequest& request_;
    LoadSpec spec_;
};

}  // namespace

std::optional<double> ClusterFrontier::cost_per_million_tokens(const FrontierPoint& point) const {
    if (!gpu_hour_cost) return std::nullopt;
    return *gpu_hour_cost *
           Bill{.gpus = 1, .output_tokens_per_s = point.tokens_per_gpu_s()}.gpu_hours_per_million_tokens();
}

SweepResult sweep_command(const Settings& settings, const PlanWatcher& watcher) {
    if (settings.is_on_command_line(setting::request_rate))
        settings.refuse(setting::request_rate, "a sweep's clients each wait for their answers",
                        "give a list with --max-concurrency");
    if (const std::optional<Field> list = settings.find(setting::concurrencies))
        list->integers(1, most_sweep_clients);
    const SearchControl control(watcher, settings.find(setting::max_seconds));
    const std::vector<ClusterPlan> clusters = prepare_plans(settings);
    SweepResult result{.load = clusters.front().result.request.load};
    bool has_estimates = false;
    for (const ClusterPlan& cluster : clusters) {
        const PlanResult& asked = cluster.result;
        for (const Finding& finding : asked.findings) {
            if (std::ranges::count(result.findings, finding) == 0) result.findings.push_back(finding);
        }
        for (const std::string& assumption : asked.assumptions) {
            if (std::ranges::count(result.assumptions, assumption) == 0) result.assumptions.push_back(assumption);
        }
        const double time_share = 1.0 / static_cast<double>(clusters.size() - result.clusters.size());
        ClusterFrontier& frontier = result.clusters.emplace_back(
            ClusterFrontier{cluster.settings[setting::topology].text, asked.request.setup, asked.gpu_hour_cost});
        if (has_error(asked.findings)) continue;
        if (asked.request.load.mean_output_tokens() == 1)
            throw InputError("sweep", "answers of one token have no TPOT", "give a larger --output-len");
        frontier.points = ClusterSweep(cluster).points(control.part(time_share), result.findings);
        for (const FrontierPoint& point : frontier.points) {
            result.verdict = std::min(result.verdict, point.verdict);
            has_estimates |= point.is_on_frontier && !point.is_simulated;
        }
    }
    if (control.was_cut_short() || has_estimates) {
        result.verdict = Verdict::ok;
        result.findings.push_back(
            {.id = "search-stopped",
             .severity = Severity::warning,
             .message = "The sweep was stopped before its end, so points are missing or only estimates",
             .fix = "give it longer, or narrow it with --tp, --pp or --max-concurrency",
             .implies = Verdict::unknown});
    }
    result.verdict = std::max(result.verdict, implied_verdict(result.findings));
    return result;
}

}  // namespace rankcast
