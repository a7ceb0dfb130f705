#include "plan/alternatives.hpp"

#include <fmt/format.h>

#include "plan/layout_screen.hpp"
#include "plan/pool_split.hpp"
#include "plan/search_jobs.hpp"

namespace rankcast {
namespace {

/// The layout's verdict and highest rate by the screen, with the limits that it has.
PlannedLayout screened_under(const PlanRequest& request, PlannedLayout planned) {
    const Deployment deployment = planned.deployment(request);
    // None of the changes bears on the protocol, whose check is the dearest.
    if (!planned.take_check(check_deployment(deployment, request.checks.hazards, std::nullopt).exploration))
        return planned;
    if (planned.prefill) {
        planned = screen_pools(request, planned);
    } else {
        StepTables tables;
        planned.max_request_rate = LayoutScreen(request, deployment, tables).max_rate_per_s({});
    }
    if (planned.max_request_rate == 0) planned.verdict = Verdict::misses_targets;
    return planned;
}

}  // namespace

std::vector<Alternative> weigh_alternatives(const PlannedLayout& best, const PlanRequest& request,
                                            const Settings& settings, const RequestReader& read_request,
                                            SearchControl& control) {
    const Setup& setup = *request.setup;
    std::vector<Alternative> candidates;
    std::vector<PlanRequest> requests{request};
    const auto consider = [&](const Alternative& candidate, const Settings& changed) {
        candidates.push_back(candidate);
        requests.push_back(read_request(changed));
    };
    if (setup.model.weights.bits >= 16)
        consider({"fp8-weights", "FP8 weights", "--weight-dtype fp8"},
                 settings.with(setting::weight_dtype, {"fp8"}));
    if (setup.kv_dtype() != KvDtype::fp8)
        consider({"fp8-kv-cache", "an FP8 KV cache", "--kv-cache-dtype fp8"},
                 settings.with(setting::kv_cache_dtype, {"fp8"}));
    if (setup.model.prediction_heads > 0 && !setup.speculation && !settings.has(setting::num_speculative_tokens))
        consider({"mtp",
                  fmt::format("the model's MTP heads, if {:g}% of drafts are accepted",
                              100 * settings[setting::acceptance_rate]),
                  "--speculative-method mtp"},
                 settings.with(setting::speculative_method, {"mtp"}));
    if (candidates.empty()) return {};

    // The first is the winner itself, so that a gain compares two searches of one kind.
    const auto screened =
        control.map<PlannedLayout>("weighing alternatives", requests.size(),
                                   [&](std::size_t index) { return screened_under(requests[index], best); });
    if (screened.size() < requests.size()) return {};
    std::vector<Alternative> alternatives;
    for (std::size_t index = 0; index < candidates.size() && screened.front().max_request_rate > 0; ++index) {
        const PlannedLayout& changed = screened[index + 1];
        if (changed.verdict != Verdict::ok && changed.verdict != Verdict::misses_targets) continue;
        Alternative& alternative = alternatives.emplace_back(candidates[index]);
        alternative.verdict = changed.reported_verdict();
        alternative.gain = changed.max_request_rate / screened.front().max_request_rate - 1;
        alternative.max_request_rate = best.max_request_rate * (1 + alternative.gain);
    }
    return alternatives;
}

}  // namespace rankcast
