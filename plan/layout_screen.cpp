#include "plan/layout_screen.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "plan/capacity.hpp"
#include "plan/rate_search.hpp"

namespace rankcast {
namespace {

/// About the most requests that a flooded replica has running.
double flooded_concurrency(const SchedulerConfig& limits, const LoadShare& share) {
    const Load& load = share.load;
    const double cached_tokens = std::accumulate(share.cached_tokens.begin(), share.cached_tokens.end(), 0.0);
    const double prompt_tokens = std::max(1.0, load.mean_prompt_tokens() - cached_tokens / load.size());
    const double steps = load.pool_role == PoolRole::prefill ? 1 : load.mean_output_tokens();
    const double blocks = limits.blocks_for(static_cast<int>(prompt_tokens + steps / 2));
    const double by_budget = 1.0 * limits.token_budget * limits.pipeline_depth * steps / (prompt_tokens + steps);
    const bool has_mixed_batches = limits.policy != PolicyKind::sglang && load.pool_role != PoolRole::decode;
    return std::min({1.0 * limits.most_running_sequences(), limits.usable_blocks() / blocks,
                     has_mixed_batches ? by_budget : all_at_once});
}

Verdict bound_of(const Deployment& deployment, const PlanRequest& request) {
    const Exploration checked = check_deployment(deployment, request.checks.hazards, std::nullopt).exploration;
    return has_error(checked.findings) ? Verdict::fails : implied_verdict(checked.findings);
}

}  // namespace

int longest_held_tokens(const Load& load) {
    return load.pool_role == PoolRole::prefill ? load.longest_prompt_tokens() + 1 : load.longest_request_tokens();
}

double overshoot(const Metrics& metrics, const Targets& targets) {
    double worst = 0;
    for (const auto& [latency, limit_ms] : targets.limits_ms)
        worst = std::max(worst, metrics.percentile_ms(latency, targets.percentile) / limit_ms);
    return worst;
}

LayoutScreen::LayoutScreen(const PlanRequest& request, const Deployment& usual, StepTables& tables,
                           Evidence evidence)
    : request_(request),
      usual_(usual),
      tables_(tables),
      is_rough_(evidence == Evidence::rough),
      usual_costs_(usual),
      usual_bound_(bound_of(usual, request)),
      steady_(LoadShare::of(usual, steady_load(usual, request.load))),
      lone_(LoadShare::of(usual, lone_load(request.load))) {
    constexpr int rough_requests = 600;
    if (is_rough_) steady_ = steady_.resized_to(rough_requests * usual.layout.dp_group_replicas());
    choose_slowest_group();
}

void LayoutScreen::choose_slowest_group() {
    // A GPU that has its host to itself is faster.
    const auto kind_of = [&](int first) {
        return usual_costs_.signature(first) + (usual_.layout.gpus() > 1 ? "" : "alone");
    };
    std::map<std::string, std::vector<int>> by_kind;
    for (int first = 0; first < usual_.layout.dp; first += usual_.layout.dp_group_replicas())
        by_kind[kind_of(first)].push_back(first);
    kind_ = kind_of(0);
    if (by_kind.size() == 1 || is_rough_) return;

    double least_per_s = all_at_once;
    double mean_per_s = 0;
    for (const auto& [kind, firsts] : by_kind) {
        const double own_per_s =
            measure_capacity_per_s({usual_, firsts.front(), table_for(usual_, firsts.front(), kind)});
        mean_per_s += own_per_s * static_cast<double>(firsts.size()) / dp_groups_of(usual_.layout);
        if (own_per_s >= least_per_s) continue;
        least_per_s = own_per_s;
        first_replica_ = firsts.front();
        kind_ = kind;
    }
    if (usual_.setup->settings[setting::routing] != Routing::round_robin)
        unevenness_gain_ = mean_per_s / least_per_s;
}

StepTable& LayoutScreen::table_for(const Deployment& deployment, int replica, const std::string& kind) {
    std::list<StepTable>& known = tables_[kind];
    const auto suitable =
        std::ranges::find_if(known, [&](const StepTable& table) { return table.suits(deployment, replica); });
    if (suitable != known.end()) return *suitable;
    return known.emplace_back(deployment, usual_costs_, replica);
}

LayoutScreen::Placed& LayoutScreen::placed(const BatchLimits& limits) {
    const auto [entry, is_new] = placed_.try_emplace(limits);
    Placed& own = entry->second;
    if (!is_new) return own;
    const int longest_tokens = longest_held_tokens(request_.load);
    own.deployment =
        limits.are_defaults() ? usual_ : deploy(limits.applied_to(usual_.setup), usual_.layout, longest_tokens);
    if (!own.deployment.starts()) return own;
    const SchedulerConfig& scheduler = own.deployment.replicas[first_replica_].scheduler;
    if (limits.token_budget && !scheduler.chunked_prefill && scheduler.token_budget < longest_tokens) return own;
    // No gain is worth limits that put the start in doubt.
    if (!limits.are_defaults() && bound_of(own.deployment, request_) > usual_bound_) return own;
    own.steps = &table_for(own.deployment, first_replica_, kind_);
    return own;
}

QuickGroup LayoutScreen::group(const BatchLimits& limits) {
    Placed& own = placed(limits);
    return {own.deployment, first_replica_, *own.steps};
}

/// By Little's law, if the target for the time between tokens is met.
double LayoutScreen::most_running_at(double rate_per_s) const {
    const auto target = request_.targets.limits_ms.find(Latency::tpot);
    if (target == request_.targets.limits_ms.end()) return all_at_once;
    return rate_per_s / usual_.layout.dp * lone_.load.mean_output_tokens() * target->second / ms_per_second;
}

LoadShare LayoutScreen::steady_at(double rate_per_s) const {
    if (is_rough_) {
        constexpr double lifetimes = 3;
        constexpr double fewest_requests = 60;
        const double enough = std::max(fewest_requests, lifetimes * most_running_at(rate_per_s));
        return steady_
            .resized_to(
                static_cast<int>(std::min<double>(steady_.load.size(), enough * usual_.layout.dp_group_replicas())))
            .at_rate(rate_per_s);
    }
    if (!usual_.layout.is_coupled()) return steady_.at_rate(rate_per_s);
    return steady_
        .resized_to(requests_to_settle(steady_.load, rate_per_s / dp_groups_of(usual_.layout), request_.targets))
        .at_rate(rate_per_s);
}

double LayoutScreen::measure_capacity_per_s(const QuickGroup& quick) const {
    const Layout& layout = usual_.layout;
    const SchedulerConfig& limits = quick.deployment.replicas[quick.first_replica].scheduler;
    const double waves = is_rough_ ? 3 : 6;
    constexpr double most_requests = 30'000;
    const double settling =
        layout.dp_group_replicas() * std::min(waves * flooded_concurrency(limits, steady_), most_requests);
    // Each third of the run must have the load's own mix of lengths.
    constexpr int fewest_requests = 150;
    const int mixing =
        is_rough_ || steady_.load.has_one_length() ? 0 : std::min(steady_.load.size(), 3 * request_.load.size());
    const LoadShare sent = steady_.resized_to(std::max({static_cast<int>(settling), mixing, fewest_requests}));
    const auto taken_per_s = [&](double rate_per_s) {
        return quick.throughput_per_s(sent.at_rate(rate_per_s)) * dp_groups_of(layout) /
               request_.load.accepted_share;
    };
    double capacity_per_s = taken_per_s(all_at_once);
    // Requests that come one by one can fill a pipeline's batches unevenly.
    constexpr double overload = 1.05;
    const int rounds = layout.pp == 1 || is_rough_ ? 0 : 3;
    for (int round = 0; round < rounds; ++round) {
        const double paced_per_s = taken_per_s(overload * capacity_per_s);
        if (paced_per_s * overload >= capacity_per_s) break;
        capacity_per_s = paced_per_s;
    }
    return capacity_per_s;
}

double LayoutScreen::capacity_per_s(const BatchLimits& limits) {
    std::optional<double>& known = placed(limits).capacity_per_s;
    if (!known) known = assumed_capacity_per_s_ ? *assumed_capacity_per_s_ : measure_capacity_per_s(group(limits));
    return *known;
}

double LayoutScreen::max_rate_per_s(const BatchLimits& limits, double to_beat_per_s) {
    if (placed(limits).steps == nullptr) return 0;
    const QuickGroup quick = group(limits);
    const auto is_met = [&](double rate_per_s) { return quick.meets(request_.targets, steady_at(rate_per_s)); };
    // One run, which stops as soon as it must fail, rules most limits out.
    if (to_beat_per_s > 0 && !is_met(to_beat_per_s)) return 0;
    if (to_beat_per_s == 0 && !quick.meets(request_.targets, lone_)) return 0;
    const double highest_per_s =
        assumed_capacity_per_s_ && expected_per_s_ > 0 ? expected_per_s_ : capacity_per_s(limits);
    if (highest_per_s < to_beat_per_s) return 0;
    const auto is_met_anew = [&](double rate_per_s) { return rate_per_s <= to_beat_per_s || is_met(rate_per_s); };
    // With nothing to go by, it comes down from the capacity in long steps.
    constexpr double rough_precision = 1.2;
    double first_per_s = request_.targets.limits_ms.empty() ? highest_per_s
                         : to_beat_per_s > 0                ? to_beat_per_s * least_gain
                                                            : expected_per_s_;
    if (first_per_s == 0) {
        const RateBracket found = search_rates(highest_per_s, highest_per_s, is_met, rough_precision);
        if (is_rough_ || found.met_per_s == 0 || found.missed_per_s == all_at_once) return found.met_per_s;
        to_beat_per_s = found.met_per_s;
        first_per_s = std::sqrt(found.met_per_s * found.missed_per_s);
    }
    const double found_per_s =
        search_rates(first_per_s, highest_per_s, is_met_anew, is_rough_ ? rough_precision : rate_precision)
            .met_per_s;
    return std::max(to_beat_per_s, found_per_s);
}

/// Under a target for the time between tokens, the best budget is usually the largest whose steps keep to it.
LimitsHint LayoutScreen::hint() {
    const SchedulerConfig& usual = usual_scheduler();
    LimitsHint hint{
        usual.token_budget, [this](const ScoredLimits& best) {
            SchedulerConfig unbounded = placed(best.limits).deployment.replicas[first_replica_].scheduler;
            unbounded.max_sequences = std::numeric_limits<int>::max() / unbounded.pipeline_depth;
            return static_cast<int>(std::min(flooded_concurrency(unbounded, steady_),
                                             best.score > 0 ? most_running_at(best.score) : all_at_once));
        }};
    const auto target = request_.targets.limits_ms.find(Latency::tpot);
    if (target == request_.targets.limits_ms.end() || !usual.chunked_prefill || usual.policy == PolicyKind::sglang)
        return hint;
    const auto step_ms = [&](int tokens) {
        BatchHeader header{.kind = BatchHeader::Kind::serve};
        BatchEntry{.tokens = tokens}.count_in(header, usual.attended_tokens());
        if (usual_.layout.is_coupled()) header.most_tokens = header.all_tokens = tokens;
        return group({}).steps.spent(header).total_s() * ms_per_second;
    };
    while (hint.token_budget >= 2 * least_token_budget && step_ms(hint.token_budget) > target->second)
        hint.token_budget = static_cast<int>(std::bit_floor(static_cast<unsigned>(hint.token_budget - 1)));
    return hint;
}

/// A full batch sets the time between tokens, whatever the rate. If that is just past its target, the screen's own
/// error may be all that keeps those limits from a far higher rate.
bool LayoutScreen::is_nearly_better(const BatchLimits& limits, double rate_per_s) {
    const double higher_per_s = rate_per_s * least_gain;
    if (placed(limits).steps == nullptr || capacity_per_s(limits) < higher_per_s) return false;
    Targets looser = request_.targets;
    for (auto& [latency, limit_ms] : looser.limits_ms) limit_ms *= screen_doubt;
    return group(limits).meets(looser, steady_at(higher_per_s));
}

LayoutScreen::Tuned LayoutScreen::tune_for_rate() {
    const auto rate_per_s = [&](const BatchLimits& limits, double to_beat) {
        return max_rate_per_s(limits, to_beat);
    };
    ScoredLimits best;
    if (is_rough_) {
        best.limits = limits_with_budget(*usual_.setup, usual_scheduler(), hint().token_budget);
        best.score = rate_per_s(best.limits, 0);
    } else {
        best = best_limits(*usual_.setup, usual_scheduler(), hint(), rate_per_s);
    }
    if (best.limits.are_defaults() || (is_rough_ && best.score > 0)) return {best};
    const double usual_per_s = rate_per_s({}, best.score / screen_doubt);
    if (usual_per_s > 0 && usual_per_s * least_limits_gain >= best.score) return {{{}, usual_per_s}, {best.limits}};
    Tuned tuned{best};
    BatchLimits wider = best.limits;
    if (wider.max_sequences && !is_rough_) {
        wider.max_sequences =
            std::min(2 * *wider.max_sequences, wider.token_budget.value_or(usual_scheduler().token_budget));
        if (wider != best.limits && is_nearly_better(wider, best.score)) tuned.runners_up.push_back(wider);
    }
    if (usual_per_s > 0) tuned.runners_up.emplace_back();
    return tuned;
}

BatchLimits LayoutScreen::tune_for_closed_loop() {
    const auto score = [&](const BatchLimits& limits, double /*to_beat*/) {
        if (placed(limits).steps == nullptr) return 0.0;
        const Metrics metrics = figures_of_steady_load(limits).metrics;
        const double worst = std::max(overshoot(metrics, request_.targets),
                                      overshoot(figures_of(limits, request_.load).metrics, request_.targets));
        // Any that meets the targets scores above all that miss them.
        constexpr double met_scale = 1e6;
        return worst > 1 ? 1 / worst : 1 + met_scale * metrics.request_throughput();
    };
    if (is_rough_) {
        const BatchLimits hinted = limits_with_budget(*usual_.setup, usual_scheduler(), hint().token_budget);
        return placed(hinted).steps != nullptr ? hinted : BatchLimits();
    }
    LimitsHint closed = hint();
    closed.most_running = [&](const ScoredLimits& /*best*/) {
        return divide_rounding_up(request_.load.max_concurrency.value(), usual_.layout.dp);
    };
    return best_limits(*usual_.setup, usual_scheduler(), closed, score).limits;
}

Figures LayoutScreen::figures_at(const BatchLimits& limits, double rate_per_s) {
    return group(limits).figures(steady_at(rate_per_s), request_.targets, request_.percentiles);
}

Figures LayoutScreen::figures_of_steady_load(const BatchLimits& limits) {
    return group(limits).figures(steady_, request_.targets, request_.percentiles);
}

Figures LayoutScreen::figures_of(const BatchLimits& limits, const Load& load) {
    Figures figures = group(limits).figures(LoadShare::of(usual_, load), request_.targets, request_.percentiles);
    // The other groups serve the rest of it meanwhile.
    figures.metrics.completed = load.size();
    figures.metrics.output_tokens = std::llround(load.mean_output_tokens() * load.size());
    return figures;
}

}  // namespace rankcast
