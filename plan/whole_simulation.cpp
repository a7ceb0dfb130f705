#include "plan/whole_simulation.hpp"

#include <fmt/format.h>

#include "plan/capacity.hpp"
#include "plan/rate_search.hpp"
#include "sim/cost/deployment_cost.hpp"
#include "sim/screen/kv_transfer_times.hpp"
#include "sim/screen/load_share.hpp"

namespace rankcast {
namespace {

/// DP groups that share no link, and are dealt their requests in turn, each fare as they would alone. So in long
/// runs the first few can stand for all, if one of each kind is among them.
Deployment first_groups_of(const Deployment& whole, const DeploymentCost& costs) {
    constexpr int few_replicas = 4;
    if (whole.layout.dp <= few_replicas || whole.setup->settings[setting::routing] != Routing::round_robin ||
        costs.has_contention())
        return whole;
    int replicas = 2;
    std::set<std::string> kinds;
    for (int replica = 0; replica < whole.layout.dp; ++replica) {
        if (kinds.insert(costs.signature(replica)).second) replicas = std::max(replicas, replica + 1);
    }
    const int groups = divide_rounding_up(replicas, whole.layout.dp_group_replicas());
    if (groups >= dp_groups_of(whole.layout)) return whole;
    Deployment sample = whole;
    sample.assignment.layout = sample.layout = with_dp_groups(whole.layout, groups);
    sample.replicas.resize(sample.layout.dp);
    return sample;
}

/// Of all the replicas, from a flood of those in `sample`.
double capacity_by_sample_per_s(const Deployment& sample, int replicas, const Load& load) {
    const double sampled_per_s = measure_capacity_per_s(sample, load, {});
    // The slowest of many may be a little slower than that of a few.
    constexpr double margin = 0.99;
    return sample.layout.dp == replicas ? sampled_per_s : sampled_per_s * replicas / sample.layout.dp * margin;
}

/// A flood of two large pools together would take longer than all the rest of a plan.
double capacity_of_pools_per_s(const Deployment& pools, Load load) {
    constexpr int most_flooded_replicas = 12;
    if (pools.layout.dp + pools.prefill->layout.dp <= most_flooded_replicas || load.shares_tokens())
        return measure_capacity_per_s(pools, load, {});
    double least_per_s = all_at_once;
    for (const Deployment* pool : pools.pools()) {
        Deployment alone = *pool;
        alone.prefill.reset();
        load.pool_role = pool == &pools ? PoolRole::decode : PoolRole::prefill;
        least_per_s = std::min(least_per_s, capacity_by_sample_per_s(first_groups_of(alone, DeploymentCost(alone)),
                                                                     alone.layout.dp, load));
    }
    return std::min(least_per_s, KvTransferTimes(pools).most_per_s(load));
}

/// One layout under one set of limits.
class WholeSimulation {
public:
    WholeSimulation(const PlanRequest& request, PlannedLayout planned, double precision)
        : request_(request),
          precision_(precision),
          planned_(std::move(planned)),
          whole_(planned_.deployment(request)),
          options_{.targets = request.targets, .percentiles = request.percentiles},
          sample_(whole_),
          steady_(steady_load(whole_, request.load)) {
        planned_.evidence = Evidence::simulated;
        DeploymentCost costs(whole_);
        costs.find_contention();
        is_screened_well_ = !whole_.prefill && !costs.has_contention() && !request.load.shares_tokens();
        if (is_screened_well_) sample_ = first_groups_of(whole_, costs);
    }

    bool keeps_up_at(double rate_per_s) { return meets_targets(sample_, steady_at(rate_per_s)); }

    PlannedLayout judged() {
        find_highest_rate();
        if (request_.load_is_given && planned_.verdict <= Verdict::misses_targets) run_given_load();
        return planned_;
    }

private:
    double sampled_share() const { return 1.0 * sample_.layout.dp / whole_.layout.dp; }
    Load sampled(const Load& load) const { return dealt_to_first(load, sample_.layout.dp, whole_.layout.dp); }

    Load steady_at(double rate_per_s) const {
        const bool shortens = whole_.layout.is_coupled() || whole_.prefill;
        const Load load = sampled(steady_.at_rate(rate_per_s));
        return shortens ? load.first(requests_to_settle(load, rate_per_s * sampled_share(), request_.targets))
                        : load;
    }

    /// Keeps the run, if it meets the targets.
    bool meets_targets(const Deployment& deployment, const Load& load) {
        SimulationOptions probe = options_;
        probe.stops_once_targets_are_lost = true;
        Simulation run = simulate(deployment, load, probe);
        if (run.verdict != Verdict::ok) return false;
        best_run_ = std::move(run);
        return true;
    }

    /// Floods cost more than all else, and a rate that is well below the screen's capacity needs none.
    double highest_rate_to_try(double rate_per_s) {
        const bool sees_queues =
            request_.targets.limits_ms.size() > request_.targets.limits_ms.count(Latency::tpot);
        if (!has_measured_capacity_ && (is_screened_well_ || sees_queues) && rate_per_s < planned_.trusted_per_s)
            return planned_.trusted_per_s;
        if (!std::exchange(has_measured_capacity_, true)) {
            planned_.capacity_per_s = whole_.prefill
                                          ? capacity_of_pools_per_s(whole_, request_.load)
                                          : capacity_by_sample_per_s(sample_, whole_.layout.dp, request_.load);
        }
        return planned_.capacity_per_s;
    }

    double highest_steady_rate_per_s(double first_per_s) {
        const auto keeps_up = [&](double rate_per_s) { return keeps_up_at(rate_per_s); };
        const bool is_at_capacity = first_per_s >= printable_rate(planned_.capacity_per_s);
        const double highest_per_s = highest_rate_to_try(is_at_capacity ? all_at_once : first_per_s);
        const RateBracket found =
            search_rates(is_at_capacity ? highest_per_s : first_per_s, highest_per_s, keeps_up, precision_);
        if (found.missed_per_s != all_at_once || has_measured_capacity_) return found.met_per_s;
        const auto keeps_up_anew = [&](double rate_per_s) {
            return rate_per_s == found.met_per_s || keeps_up_at(rate_per_s);
        };
        return search_rates(found.met_per_s, highest_rate_to_try(all_at_once), keeps_up_anew, precision_).met_per_s;
    }

    /// Near the capacity a queue takes far longer to settle than the steady load lasts. So a longer run must not
    /// miss by much the targets in which queues count.
    bool queue_settles_at(double rate_per_s) const {
        constexpr int longer = 5;
        constexpr double tolerance = 1.1;
        SimulationOptions probe{.targets = request_.targets, .stops_once_targets_are_lost = true};
        probe.targets.limits_ms.erase(Latency::tpot);
        // Coupled replicas and pools are too dear to run for so long.
        if (probe.targets.limits_ms.empty() || rate_per_s < trusted_share * planned_.capacity_per_s ||
            whole_.layout.is_coupled() || whole_.prefill || !steady_.is_poisson)
            return true;
        for (auto& [latency, limit_ms] : probe.targets.limits_ms) limit_ms *= tolerance;
        const Load load = steady_.repeated_to(longer * steady_requests_per_replica * whole_.layout.dp);
        return load.size() == steady_.size() ||
               simulate(sample_, sampled(load.at_rate(rate_per_s)), probe).verdict == Verdict::ok;
    }

    void take_run(Simulation run) {
        planned_.verdict = run.verdict;
        planned_.bound = std::max(planned_.bound, implied_verdict(run.findings));
        planned_.findings = std::move(run.findings);
        planned_.figures = std::move(run.figures);
        planned_.output_throughput = planned_.figures ? planned_.figures->metrics.output_throughput() : 0;
    }

    /// Runs a load to its end, to say by how much it misses.
    void take_run_of(const Deployment& deployment, const Load& load, const std::string& when) {
        SimulationOptions options = options_;
        options.targets.limits_ms.clear();
        Simulation run = simulate(deployment, load, options);
        if (run.figures) append(run.findings, missed_targets(run.figures->metrics, request_.targets, when));
        if (run.figures && has_error(run.findings)) run.verdict = Verdict::misses_targets;
        take_run(std::move(run));
        planned_.output_throughput = 0;
    }

    void find_highest_rate() {
        const double lowest_per_s = printable_rate(planned_.capacity_per_s * lowest_rate_share);
        double rate_per_s = std::exchange(planned_.max_request_rate, 0);
        if (rate_per_s == 0) {
            take_run_of(whole_, lone_load(request_.load), "even with one request at a time");
            if (planned_.verdict != Verdict::ok) return;
            rate_per_s = std::sqrt(lowest_per_s * planned_.capacity_per_s);
        }
        const double steady_per_s = highest_steady_rate_per_s(rate_per_s);
        rate_per_s =
            search_rates(
                steady_per_s, steady_per_s, [&](double rate) { return queue_settles_at(rate); }, rate_precision)
                .met_per_s;
        // The figures are those of the user's own requests, so that `simulate` gives them too.
        const Load& load = request_.load;
        if (rate_per_s > 0 && (sampled_share() < 1 || rate_per_s < steady_per_s ||
                               best_run_.figures.value().metrics.completed != load.size())) {
            rate_per_s = search_rates(rate_per_s, rate_per_s, [&](double rate) {
                             return meets_targets(whole_, load.at_rate(rate));
                         }).met_per_s;
        }
        if (rate_per_s > 0) {
            take_run(best_run_);
        } else {
            take_run_of(whole_, load.at_rate(lowest_per_s),
                        fmt::format("even at {:g} requests per second", lowest_per_s));
            if (planned_.verdict == Verdict::ok) rate_per_s = lowest_per_s;
        }
        planned_.max_request_rate = rate_per_s;
        planned_.output_throughput = sustained_output_per_s(load, rate_per_s);
    }

    void run_given_load() {
        const Load& load = request_.load;
        Simulation run = simulate(whole_, load, options_);
        // A short load can pass the targets while its queue grows, so a given rate must also be within the
        // capacity.
        const std::optional<double> rate_per_s = offered_per_s(load, request_.setup->settings);
        if (run.figures && rate_per_s && *rate_per_s > highest_rate_to_try(*rate_per_s)) {
            mark_overloaded(run, overload_finding(*rate_per_s, planned_.capacity_per_s));
        } else if (run.verdict == Verdict::ok && steady_.size() > load.size()) {
            Simulation kept_up = simulate(sample_, sampled(steady_), options_);
            for (Finding& finding : kept_up.findings) {
                if (finding.severity == Severity::error)
                    finding.message += fmt::format(", when the load continues for {} requests", steady_.size());
            }
            if (kept_up.verdict != Verdict::ok) run = std::move(kept_up);
        }
        take_run(std::move(run));
        if (load.max_concurrency) return;
        // These runs are better evidence than the search, which must not contradict them.
        if (planned_.verdict == Verdict::ok) {
            planned_.max_request_rate = std::max(planned_.max_request_rate, load.requests_per_s);
        } else if (planned_.max_request_rate >= load.requests_per_s) {
            const double below_per_s = load.requests_per_s * 0.99;
            planned_.max_request_rate =
                search_rates(below_per_s, below_per_s, [&](double rate) { return keeps_up_at(rate); }).met_per_s;
        }
    }

    const PlanRequest& request_;
    double precision_;
    PlannedLayout planned_;
    Deployment whole_;
    SimulationOptions options_;
    Deployment sample_;
    Load steady_;
    bool is_screened_well_ = false;
    bool has_measured_capacity_ = false;
    Simulation best_run_;
};

}  // namespace

PlannedLayout simulate_whole(const PlanRequest& request, const PlannedLayout& screened, double precision) {
    PlannedLayout best = WholeSimulation(request, screened, precision).judged();
    for (const BatchLimits& limits : screened.other_limits) {
        if (request.load_is_given ? best.verdict == Verdict::ok : best.max_request_rate == 0) break;
        PlannedLayout other = screened;
        other.limits = limits;
        other.trusted_per_s = 0;
        if (request.load_is_given) {
            other = WholeSimulation(request, other, precision).judged();
            if (other.verdict == Verdict::ok) best = other;
            continue;
        }
        const double needed_per_s =
            best.max_request_rate * (limits.are_defaults() ? 1 / least_limits_gain : least_limits_gain);
        other.max_request_rate = needed_per_s;
        WholeSimulation rival(request, other, precision);
        if (!rival.keeps_up_at(needed_per_s)) continue;
        other = rival.judged();
        if (other.max_request_rate >= needed_per_s) best = other;
    }
    return best;
}

}  // namespace rankcast
