#include "deployment/load_balancing.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "deployment/launch/line_values.hpp"

namespace rankcast {
namespace {

int count_or(const Setup& setup, const std::string& flag, int engines_default) {
    return std::max(0, line_count(setup, flag).value_or(engines_default));
}

}  // namespace

bool balances_experts(const Setup& setup) {
    const Settings& settings = setup.settings;
    // SGLang's own line can have copies with no balancer, and those are of its first experts.
    const bool is_implied =
        settings[setting::num_redundant_experts] > 0 && !settings.is_from_launch(setting::num_redundant_experts);
    return settings.find(setting::enable_eplb).value_or(is_implied);
}

std::optional<OverlapThresholds> overlap_thresholds(const Setup& setup, const Split& split) {
    if (!setup.settings[setting::enable_dbo] || split.replicas == 1 || setup.model.experts == 0)
        return std::nullopt;
    if (setup.engine.name == "sglang") return OverlapThresholds{2, 2};
    return OverlapThresholds{std::max(2, count_or(setup, "dbo-decode-token-threshold", 32)),
                             std::max(2, count_or(setup, "dbo-prefill-token-threshold", 512))};
}

PromptHoldRules prompt_hold_rules(const Setup& setup, const Layout& layout, int token_budget) {
    if (setup.role != PoolRole::whole) return {};
    if (layout.is_coupled()) {
        if (line_is_on(setup, "enable-prefill-delayer"))
            return {.balance_steps = count_or(setup, "prefill-delayer-max-delay-passes", 30)};
        if (!line_is_on(setup, "attention-dp-config.enable-balance")) return {};
        return {.balance_steps = std::max(1, count_or(setup, "attention-dp-config.timeout-iters", 50)),
                .batching_steps = count_or(setup, "attention-dp-config.batching-wait-iters", 10)};
    }
    const double ratio = line_number(setup, "batch-wait-max-tokens-ratio", 1).value_or(0);
    if (ratio == 0) return {};
    return {.batching_steps = count_or(setup, "batch-wait-timeout-iters", 0),
            .enough_tokens = static_cast<int>(std::ceil(ratio * token_budget))};
}

std::vector<Finding> overlap_warnings(const Setup& setup, const Layout& layout) {
    std::vector<Finding> warnings;
    if (setup.settings[setting::enable_dbo] && !overlap_thresholds(setup, layout.split()))
        warnings.push_back({"batch-overlap-not-modelled", Severity::warning,
                            "Two batches are overlapped only where DP replicas exchange tokens for their experts, "
                            "so rankcast assumes one batch per step here",
                            "benchmark the real server, or compare layouts without this feature"});
    if (line_is_on(setup, "enable-prefill-delayer") && !layout.is_coupled())
        warnings.push_back({"scheduling-not-modelled", Severity::warning,
                            "The prefill delayer is modelled only under DP attention, so rankcast starts each "
                            "prompt as soon as it fits",
                            "fit a profile to the real server's results with `rankcast calibrate`"});
    return warnings;
}

}  // namespace rankcast
