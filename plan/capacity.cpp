#include "plan/capacity.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/units.hpp"

namespace rankcast {
namespace {

/// A router that looks at its replicas would deal a burst out blindly, before any of them had ended a request.
bool routes_by_state(const Deployment& deployment) {
    const std::vector<const Deployment*> pools = deployment.pools();
    return deployment.setup->settings[setting::routing] != Routing::round_robin &&
           std::ranges::any_of(pools, [](const Deployment* pool) { return pool->layout.dp > 1; });
}

/// Enough requests in flight that every replica has some waiting, even if all get as many as the largest.
int saturating_concurrency(const Deployment& deployment, const Load& load) {
    constexpr double spare_ratio = 1.5;
    double own_tokens = 0;
    for (const LoadRequest& request : *load.requests) {
        const int shared_tokens = request.prefix < 0 ? 0 : (*load.prefixes)[request.prefix].tokens;
        own_tokens += (request.prompt_tokens - shared_tokens + request.output_tokens / 2.0) / load.size();
    }
    double requests = 0;
    for (const Deployment* pool : deployment.pools()) {
        double most_running = 1;
        for (const Replica& replica : pool->replicas) {
            const double slots = 1.0 * replica.scheduler.max_sequences * pool->layout.pp;
            // Windowed layers free their blocks, so the pool's own blocks bound this, and not `kv_cache_tokens`.
            const double cache_tokens = 1.0 * replica.scheduler.kv_blocks * replica.scheduler.block_tokens;
            most_running = std::max(most_running, std::min(slots, cache_tokens / own_tokens));
        }
        requests += spare_ratio * most_running * pool->layout.dp;
    }
    return static_cast<int>(
        std::min(std::ceil(requests), 10.0 * steady_requests_per_replica * deployment.layout.dp));
}

/// As `Load::repeated_to`, which takes a load's only prefix for one that all its requests share. In a request log
/// it is one request's own, and a later round must not find it in the cache.
Load repeated_afresh(const Deployment& deployment, Load load, int count) {
    if (load.prefixes && load.prefixes->size() == 1 && deployment.setup->settings[setting::prefix_len] == 0)
        load.prefixes = std::make_shared<const std::vector<Prefix>>(2, load.prefixes->front());
    return load.repeated_to(count);
}

/// About the longest that a request takes once it has its first token. A run's last requests end within this.
double drain_s(const Load& load, const Metrics& run) {
    const int tokens = std::ranges::max(*load.requests, {}, &LoadRequest::output_tokens).output_tokens;
    return tokens * run.percentile_ms(Latency::tpot, tail_percentile) / ms_per_second;
}

double taken_per_s(const Load& load, const Metrics& run) {
    return run.request_throughput() / load.accepted_share;
}

/// A flood fills a pipeline's batches evenly. Requests that come one by one can crowd into one batch and stay
/// there, which leaves the other stages idle. So a flood overstates the capacity by at most this factor.
int most_stages(const Deployment& deployment) {
    return std::max(deployment.layout.pp, deployment.pools().front()->layout.pp);
}

/// Lowers the flood's capacity to what a pipeline completes when requests come a little faster than that.
double paced_capacity_per_s(const Deployment& deployment, const Load& load, const SimulationOptions& options,
                            double capacity_per_s) {
    constexpr double overload = 1.05;  // also the least shortfall that counts, as two runs differ by chance
    constexpr int most_rounds = 3;
    const Load longer = repeated_afresh(deployment, load, 2 * load.size());
    for (int round = 0; round < most_rounds; ++round) {
        const auto duration_s = [&](const Load& sent) {
            const Simulation run = simulate(deployment, sent.at_rate(overload * capacity_per_s),
                                            {.plays_contention = options.plays_contention});
            return run.figures ? run.figures->metrics.duration_s : 0;
        };
        const double extra_s = duration_s(longer) - duration_s(load);
        const double extra_requests = (longer.size() - load.size()) / load.accepted_share;
        if (extra_s * capacity_per_s <= overload * extra_requests) break;
        capacity_per_s = extra_requests / extra_s;
    }
    return capacity_per_s;
}

/// A flood would open every conversation at once, and push their histories out of the cache. So they are sent at
/// their own pace, for long enough that as many are open as ever will be.
double conversations_taken_per_s(const Deployment& deployment, const Load& load, double rate_per_s) {
    double longest_pauses_s = 0;
    double pauses_s = 0;
    for (const LoadRequest& request : *load.requests) {
        pauses_s = request.turn == 0 ? 0 : pauses_s + request.think_s;
        longest_pauses_s = std::max(longest_pauses_s, pauses_s);
    }
    constexpr double lifetimes = 10;
    constexpr double most_requests = 200'000;
    const auto count = static_cast<int>(std::min(most_requests, lifetimes * longest_pauses_s * rate_per_s));
    const Load shorter = repeated_afresh(deployment, steady_load(deployment, load), count);
    const Load longer = repeated_afresh(deployment, shorter, 3 * shorter.size());
    const auto duration_s = [&](const Load& sent) {
        const Simulation run = simulate(deployment, sent, {});
        return run.figures ? run.figures->metrics.duration_s : 0;
    };
    return (longer.size() - shorter.size()) / load.accepted_share / (duration_s(longer) - duration_s(shorter));
}

/// A burst that ends in time could be followed by another, so it proves the capacity from below. It costs far less
/// than the steady load does on many replicas, or than the two floods that find the capacity itself.
bool a_burst_shows_headroom(const Deployment& deployment, const Load& load, double rate_per_s) {
    // Under a queue that never empties, preemptions can cost more than in a burst.
    constexpr double margin = 1.25;
    constexpr int growth = 4;
    constexpr int fewest_requests = 64;  // fewer would save less than starting a simulation costs
    const int steady_count = steady_requests_per_replica * deployment.layout.dp;
    for (int count = std::max(load.size(), fewest_requests); count < steady_count; count *= growth) {
        const Simulation burst =
            simulate(deployment, repeated_afresh(deployment, load, count).at_rate(all_at_once), {});
        if (burst.figures &&
            taken_per_s(load, burst.figures->metrics) >= margin * most_stages(deployment) * rate_per_s)
            return true;
    }
    return false;
}

/// Sends the steady load as fast as it is taken: all at once, or from enough clients to keep every queue filled.
Simulation flood(const Deployment& deployment, const Load& load, const SimulationOptions& options) {
    Load flooding = steady_load(deployment, load).at_rate(all_at_once);
    if (routes_by_state(deployment)) {
        const int concurrency = saturating_concurrency(deployment, load);
        flooding = repeated_afresh(deployment, flooding, 2 * concurrency);
        flooding.max_concurrency = concurrency;
    }
    return simulate(deployment, flooding, {.plays_contention = options.plays_contention});
}

/// Taking the difference of two floods leaves out the end of each, when only the longest requests still run. The
/// floods grow until that end is a small part of them, because until then those requests have not built up to their
/// share of the batch.
double settled_capacity_per_s(const Deployment& deployment, const Load& load, const SimulationOptions& options,
                              Metrics flooded) {
    const int most_requests = std::max(100'000, 20 * steady_requests_per_replica * deployment.layout.dp);
    constexpr double settled_ratio = 1.2;
    constexpr double negligible_share = 0.01;
    double capacity_per_s = flooded.request_throughput();
    while (flooded.completed <= most_requests) {
        // Behind such a router, the slowest replica also has its queue left to serve.
        const double end_s =
            drain_s(load, flooded) + (routes_by_state(deployment)
                                          ? flooded.percentile_ms(Latency::ttft, tail_percentile) / ms_per_second
                                          : 0);
        if (end_s < negligible_share * flooded.duration_s) break;
        const Metrics longer = flood(deployment, repeated_afresh(deployment, load, 3 * flooded.completed), options)
                                   .figures.value()
                                   .metrics;
        const double extra_s = longer.duration_s - flooded.duration_s;
        capacity_per_s = std::max(extra_s > 0 ? (longer.completed - flooded.completed) / extra_s : 0,
                                  longer.request_throughput());
        if (capacity_per_s < settled_ratio * longer.request_throughput()) break;
        flooded = longer;
    }
    capacity_per_s /= load.accepted_share;
    if (most_stages(deployment) == 1) return capacity_per_s;
    return paced_capacity_per_s(deployment, repeated_afresh(deployment, load, flooded.completed), options,
                                capacity_per_s);
}

}  // namespace

Load steady_load(const Deployment& deployment, const Load& load) {
    return repeated_afresh(deployment, load, steady_requests_per_replica * deployment.layout.dp);
}

double measure_capacity_per_s(const Deployment& deployment, const Load& load, const SimulationOptions& options) {
    return settled_capacity_per_s(deployment, load, options,
                                  flood(deployment, load, options).figures.value().metrics);
}

std::optional<double> offered_per_s(const Load& load, const Settings& settings) {
    const bool is_closed_loop = load.max_concurrency && !settings.has(setting::request_rate);
    return is_closed_loop || load.requests_per_s == all_at_once ? std::nullopt : std::optional(load.requests_per_s);
}

Finding overload_finding(double offered_per_s, double capacity_per_s) {
    // Enough digits to tell the two apart, and never an exponent.
    const auto digits =
        static_cast<int>(std::ceil(-std::log10(std::min(offered_per_s - capacity_per_s, capacity_per_s / 100))));
    const auto shown = [&](double rate) { return fmt::format("{:.{}f}", rate, std::clamp(digits, 0, 9)); };
    return {"overloaded", Severity::error,
            fmt::format("This layout can sustain at most {} requests per second, but {} arrive, so its queue keeps "
                        "growing",
                        shown(capacity_per_s), shown(offered_per_s)),
            "use more GPUs, or lower the request rate"};
}

void mark_overloaded(Simulation& run, const Finding& overload) {
    run.findings.insert(run.findings.begin(), overload);
    run.verdict = std::max(run.verdict, Verdict::misses_targets);
}

std::optional<Finding> find_overload(const Deployment& deployment, const Load& load, const Figures& figures) {
    const Metrics& run = figures.metrics;
    const std::optional<double> rate_per_s = offered_per_s(load, deployment.setup->settings);
    if (!rate_per_s) return std::nullopt;
    // A run that ends as its next round would begin has kept up, to within less than the capacity is known.
    constexpr double precision = 1.005;
    if (taken_per_s(load, run) * precision >= *rate_per_s) return std::nullopt;

    if (load.has_conversations()) {
        constexpr double chance_share = 0.05;  // two runs end differently by chance
        const double taken = conversations_taken_per_s(deployment, load, *rate_per_s);
        if (taken < 0 || taken >= (1 - chance_share) * *rate_per_s) return std::nullopt;
        return overload_finding(*rate_per_s, taken);
    }

    // Evenly sent, a long run that takes twice as long as its sending was a flood in all but name.
    constexpr double short_drain_share = 0.02;
    const bool was_flooded = load.is_poisson && !load.max_concurrency && !routes_by_state(deployment) &&
                             2 * taken_per_s(load, run) < *rate_per_s &&
                             load.size() >= steady_requests_per_replica * deployment.layout.dp &&
                             drain_s(load, run) < short_drain_share * run.duration_s;
    if (was_flooded) return overload_finding(*rate_per_s, taken_per_s(load, run));

    // A prefill pool that always had a queue has shown its capacity, which spares floods of many times the load.
    const auto prefill_overload = [&](const Figures& shown) -> std::optional<Finding> {
        constexpr double margin = 1.25;  // nearer than this, the verdict needs the floods' precision
        const double capacity_per_s = shown.saturated_prompts_per_s.value_or(all_at_once) / load.accepted_share;
        if (shown.metrics.completed < steady_requests_per_replica || *rate_per_s < margin * capacity_per_s)
            return std::nullopt;
        return overload_finding(*rate_per_s, capacity_per_s);
    };
    if (auto overload = prefill_overload(figures)) return overload;

    // A long run that fell so far behind leaves little hope of that, and its burst would cost as much as the flood.
    const bool is_far_behind = 2 * taken_per_s(load, run) < *rate_per_s &&
                               2 * load.size() >= steady_requests_per_replica * deployment.layout.dp;
    if (!is_far_behind && a_burst_shows_headroom(deployment, load, *rate_per_s)) return std::nullopt;
    const Simulation flooded = flood(deployment, load, {});
    // With --no-check, a fault that the load itself never met may stop the flood.
    if (!flooded.figures || taken_per_s(load, flooded.figures->metrics) >= most_stages(deployment) * *rate_per_s)
        return std::nullopt;
    if (auto overload = prefill_overload(*flooded.figures)) return overload;
    const double capacity_per_s = settled_capacity_per_s(deployment, load, {}, flooded.figures->metrics);
    return *rate_per_s > capacity_per_s ? std::optional(overload_finding(*rate_per_s, capacity_per_s))
                                        : std::nullopt;
}

}  // namespace rankcast
