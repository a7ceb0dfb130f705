#include "plan/pool_split.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "base/limits.hpp"
#include "plan/layout_screen.hpp"
#include "plan/rate_search.hpp"
#include "plan/search_jobs.hpp"
#include "plan/whole_simulation.hpp"
#include "sim/screen/kv_transfer_times.hpp"

namespace rankcast {
namespace {

/// Single DP groups that leave room for another: the shallowest pipeline of each TP, and the coupled layouts. Of
/// too many, those are kept that complete most for each GPU.
std::vector<Layout> units_of(const std::vector<PlannedLayout>& ranked, std::int64_t gpus) {
    constexpr std::size_t most_units = 12;
    std::vector<const PlannedLayout*> running;
    for (const PlannedLayout& planned : ranked) {
        if (planned.verdict <= Verdict::misses_targets && planned.capacity_per_s > 0 &&
            planned.layout.dp_group_ranks() < gpus)
            running.push_back(&planned);
    }
    std::ranges::stable_sort(running, {}, [](const PlannedLayout* planned) { return planned->layout.pp; });
    std::set<std::tuple<int, int, bool>> seen;
    std::erase_if(running, [&](const PlannedLayout* planned) {
        const Layout& layout = planned->layout;
        return !seen.emplace(layout.tp, layout.dp_group_replicas(), layout.expert_parallel).second;
    });
    std::ranges::stable_sort(running, std::greater(), [](const PlannedLayout* planned) {
        return planned->capacity_per_s / static_cast<double>(planned->layout.gpus());
    });
    std::vector<Layout> units(std::min(running.size(), most_units));
    for (std::size_t index = 0; index < units.size(); ++index)
        units[index] = with_dp_groups(running[index]->layout, 1);
    return units;
}

/// The question for a pool that has only one of the jobs. `waited_s` of a request's time go by in the other.
PlanRequest request_for(PoolRole role, PlanRequest request, double waited_s) {
    request.load.pool_role = role;
    std::map<Latency, double>& limits_ms = request.targets.limits_ms;
    if (role == PoolRole::prefill) limits_ms.erase(Latency::tpot);
    for (auto& [latency, limit_ms] : limits_ms) limit_ms -= latency == Latency::tpot ? 0 : waited_s * ms_per_second;
    return request;
}

/// One DP group in one role, with the limits that suit it there.
struct PoolUnit {
    Layout layout;
    PoolRole role = PoolRole::prefill;
    BatchLimits limits;
    double rate_per_s = 0;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(layout, role, limits, rate_per_s);
    }
};

/// Round-robin routing evens out bursts, so it is timed as one of so many `copies`.
PoolUnit screen_unit(const PlanRequest& request, PoolUnit unit, int copies) {
    const auto setup = std::make_shared<Setup>(*request.setup);
    setup->role = unit.role;
    const PlanRequest own = request_for(unit.role, request, setup->engine.costs.pool_hand_over_us * seconds_per_us);
    const Deployment pool = deploy(setup, with_dp_groups(unit.layout, copies), longest_held_tokens(own.load));
    if (!pool.starts()) return unit;
    StepTables tables;
    const ScoredLimits best = LayoutScreen(own, pool, tables).tune_for_rate().chosen;
    unit.limits = best.limits;
    unit.rate_per_s = best.score / copies;
    return unit;
}

/// Each pool has spares of its own, since a replica of either may be lost.
int most_copies(const Layout& unit, std::int64_t gpus, int spares) {
    return static_cast<int>(std::min<std::int64_t>(gpus / unit.gpus(), limits::replicas_in_pool / unit.dp)) -
           spares;
}

/// Every pair of pools of those units within `gpus`, at the rate of its slower one.
void add_splits(const PoolUnit& prefill, const PoolUnit& decode, std::int64_t gpus, int spares,
                std::vector<PlannedLayout>& splits) {
    for (int prefills = 1; prefills <= most_copies(prefill.layout, gpus, spares); ++prefills) {
        const int most_decodes =
            most_copies(decode.layout, gpus - (prefills + spares) * prefill.layout.gpus(), spares);
        for (int decodes = 1; decodes <= most_decodes; ++decodes) {
            // Much more of the faster pool would add GPUs and no requests.
            if ((decodes - 1) * decode.rate_per_s >= screen_doubt * prefills * prefill.rate_per_s) break;
            if ((prefills - 1) * prefill.rate_per_s >= screen_doubt * decodes * decode.rate_per_s) continue;
            PlannedLayout& split =
                splits.emplace_back(PlannedLayout{with_dp_groups(decode.layout, decodes), spares});
            split.limits = decode.limits;
            split.prefill = with_dp_groups(prefill.layout, prefills);
            split.prefill_limits = prefill.limits;
            split.max_request_rate = std::min(prefills * prefill.rate_per_s, decodes * decode.rate_per_s);
        }
    }
}

/// For a given rate, the fewest GPUs that reach it come first. Otherwise the highest rate does.
void rank_splits(std::vector<PlannedLayout>& splits, std::optional<double> given_per_s) {
    std::ranges::stable_sort(splits, {}, [&](const PlannedLayout& split) {
        const bool is_enough = given_per_s && split.max_request_rate >= *given_per_s;
        return std::tuple(!is_enough, is_enough ? split.gpus() : 0, -split.max_request_rate, split.gpus());
    });
}

/// The first few, and for a given rate also the smaller ones that come nearest to it.
std::vector<PlannedLayout> shortlist(std::vector<PlannedLayout> splits, std::optional<double> given_per_s) {
    constexpr std::size_t most_of_each = 5;
    rank_splits(splits, given_per_s);
    std::vector<PlannedLayout> chosen;
    for (const PlannedLayout& split : splits) {
        const bool is_smaller = given_per_s && !chosen.empty() && split.gpus() < chosen.front().gpus();
        if (chosen.size() < (is_smaller ? 2 : 1) * most_of_each) chosen.push_back(split);
    }
    return chosen;
}

PlannedLayout proven(const PlanRequest& request, PlannedLayout split, const PlannedLayout& combined) {
    const Exploration checked = check_deployment(split.started(request), request.checks).exploration;
    if (!split.take_check(checked)) return split;
    // Each run of two pools is dear, and the rate of those that cannot win need not be known closely.
    constexpr double loose_precision = 1.05;
    const bool may_win = request.load_is_given || split.max_request_rate * least_gain >= combined.max_request_rate;
    split = simulate_whole(request, split, may_win ? rate_precision : loose_precision);
    split.findings = checked.findings;
    return split;
}

/// Simulates the first. It goes on to the next if that failed, or if the choice between them could matter.
std::optional<PlannedLayout> best_proven(const PlanRequest& request, const std::vector<PlannedLayout>& splits,
                                         const PlannedLayout& combined, SearchControl& control) {
    constexpr std::size_t most_proven = 3;
    std::optional<PlannedLayout> best;
    for (std::size_t place = 0; place < std::min(splits.size(), most_proven); ++place) {
        const double to_beat_per_s = best ? std::max(best->max_request_rate, combined.max_request_rate) : 0;
        if (best && (request.load_is_given || splits[place].max_request_rate <= to_beat_per_s * screen_doubt))
            break;
        for (const PlannedLayout& split : control.map<PlannedLayout>(
                 "simulating the best pools", 1,
                 [&](std::size_t /*index*/) { return proven(request, splits[place], combined); })) {
            if (split.verdict == Verdict::ok && (!best || is_better(split, *best, request))) best = split;
        }
    }
    return best;
}

}  // namespace

PlannedLayout screen_pools(const PlanRequest& request, PlannedLayout split) {
    split.max_request_rate = split.capacity_per_s = 0;
    const Deployment decode_pool = split.deployment(request);
    if (!decode_pool.starts()) return split;
    const Load& load = request.load;
    const KvTransferTimes transfers(decode_pool);
    const double hand_over_s = request.setup->engine.costs.pool_hand_over_us * seconds_per_us +
                               transfers.of_prompt_s(load.longest_prompt_tokens());

    StepTables decode_tables;
    const PlanRequest decoding = request_for(PoolRole::decode, request, hand_over_s);
    LayoutScreen decode(decoding, decode_pool, decode_tables);
    const double decode_per_s = decode.max_rate_per_s({});
    if (decode_per_s == 0) return split;
    // A request's first token comes from the decode pool, a step after that has asked for its KV.
    const Metrics decoded = decode.figures_at({}, decode_per_s / screen_doubt).metrics;
    const double first_token_ms =
        decoded.percentile_ms(Latency::ttft, median_percentile) + decoded.latencies.at(Latency::tpot).mean_ms;

    StepTables prefill_tables;
    PlanRequest prefilling = request_for(PoolRole::prefill, request, hand_over_s + first_token_ms / ms_per_second);
    if (prefilling.targets.limits_ms.contains(Latency::e2el))
        prefilling.targets.limits_ms[Latency::e2el] = request.targets.limits_ms.at(Latency::e2el) / 2;
    LayoutScreen prefill(prefilling, *decode_pool.prefill, prefill_tables);
    const double transfers_per_s = transfers.most_per_s(load);
    split.capacity_per_s = std::min({prefill.capacity_per_s({}), decode.capacity_per_s({}), transfers_per_s});
    // A prefill pool that falls behind shows it at once, as a queue.
    split.trusted_per_s = std::min(prefill.capacity_per_s({}) / rate_precision,
                                   trusted_share * std::min(decode.capacity_per_s({}), transfers_per_s));
    split.max_request_rate = std::min({prefill.max_rate_per_s({}), decode_per_s, transfers_per_s});
    return split;
}

std::optional<PlannedLayout> plan_pools(const PlanRequest& request, const std::vector<PlannedLayout>& ranked,
                                        SearchControl& control) {
    const PlannedLayout& combined = ranked.front();
    const std::optional<double> given_per_s = request.load_is_given && !request.load.max_concurrency
                                                  ? std::optional(request.load.requests_per_s)
                                                  : std::nullopt;
    // A closed loop states no rate to size the pools by, so they get the GPUs of the best combined layout.
    const bool has_size = request.load_is_given && combined.verdict == Verdict::ok;
    const std::int64_t gpus = has_size && !given_per_s ? combined.gpus() : std::ssize(request.setup->gpus);
    const std::vector<Layout> shapes = units_of(ranked, gpus);
    const auto units = control.map<PoolUnit>("screening pools", 2 * shapes.size(), [&](std::size_t index) {
        const Layout& shape = shapes[index / 2];
        const int copies = std::max(1, most_copies(shape, (has_size ? combined.gpus() : gpus) / 2, 0));
        return screen_unit(request, {shape, index % 2 == 0 ? PoolRole::prefill : PoolRole::decode}, copies);
    });

    std::vector<PlannedLayout> splits;
    for (const PoolUnit& prefill : units) {
        for (const PoolUnit& decode : units) {
            if (prefill.role == PoolRole::prefill && decode.role == PoolRole::decode && prefill.rate_per_s > 0 &&
                decode.rate_per_s > 0)
                add_splits(prefill, decode, gpus, request.spare_groups, splits);
        }
    }
    splits = shortlist(std::move(splits), given_per_s);
    splits = control.map<PlannedLayout>("screening pools", splits.size(),
                                        [&](std::size_t index) { return screen_pools(request, splits[index]); });
    std::erase_if(splits, [&](const PlannedLayout& split) {
        return split.max_request_rate == 0 || split.max_request_rate * screen_doubt < given_per_s.value_or(0);
    });
    rank_splits(splits, given_per_s);
    return best_proven(request, splits, combined, control);
}

}  // namespace rankcast
