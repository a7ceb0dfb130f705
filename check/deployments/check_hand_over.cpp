#include "check/deployments/check_hand_over.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/deployments/pools_run.hpp"
#include "check/deployments/replay_fault.hpp"

namespace rankcast {
namespace {

void explain_pools_fault(FrontEndStates& states, const PoolsScenario& scenario, const SearchResult& found,
                         Exploration& result) {
    const auto run = replay_fault<PoolsRun>(states, scenario, found, result.explanation);
    Finding finding = explain_stalled_pools(std::array{&run.holder().scheduler()},
                                            std::array{&run.reader().scheduler()}, scenario.release);
    finding.details += result.explanation.lines();
    result.verdict = Verdict::deadlock;
    result.findings.push_back(finding);
}

}  // namespace

Exploration check_hand_over(const Deployment& deployment, const SearchOptions& options) {
    const PoolsScenario scenario =
        small_pools_scenario(deployment.prefill->replicas.front().scheduler, deployment.replicas.front().scheduler,
                             deployment.setup->settings[setting::kv_release]);
    FrontEndStates states;
    SearchBudget budget(options.max_states);
    const SearchResult found = search(PoolsRun(states, scenario), Ending::spins, budget);
    Exploration result{.states = found.states};
    if (found.found_fault()) {
        explain_pools_fault(states, scenario, found, result);
    } else if (found.is_out_of_budget) {
        result.verdict = Verdict::unknown;
        result.findings.push_back(budget_finding(found.states));
    }
    result.explored.push_back(fmt::format(
        "Both pools: The front ends of one replica of each and the hand-over of KV cache, through {}.{}",
        counted(found.states, "state"),
        result.verdict == Verdict::ok
            ? " That covers a full KV cache in each, an abort at any time, and the death of the prefill replica."
            : ""));
    return result;
}

}  // namespace rankcast
