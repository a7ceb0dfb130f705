#include "check/deployments/explain_replica.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "check/deployments/replay_fault.hpp"

namespace rankcast {
namespace {

std::vector<Wait> waits_at(const ServingRun& run, const ReplicaStates& states) {
    const std::vector<Worker>& workers = run.workers().workers();
    const std::vector<RankCall> waiting = run.workers().matcher().waiting_calls();
    std::vector<Wait> waits = waits_of(waiting, states.world(), [&](const RankCall& made, Wait& wait) {
        wait.state = wait.brief_state = describe_activity(RankState::of(workers[made.rank]));
    });
    const std::vector<int> unanswered = run.unanswered_ranks();
    if (!unanswered.empty())
        waits.insert(waits.begin(),
                     {{front_end_rank}, unanswered, "waits for the result of its oldest batch", "front end"});

    Wait idle{{}, {front_end_rank}, "idle until it is called", "idle until they are called"};
    std::vector<Wait> resting;
    for (int rank = 0; rank < std::ssize(workers); ++rank) {
        if (workers[rank].op().kind == OpKind::wait) {
            idle.ranks.push_back(rank);
        } else if (run.workers().matcher().queue(rank).is_idle()) {
            add_resting_rank(rank, describe_activity(RankState::of(workers[rank])), resting);
        }
    }
    if (!idle.ranks.empty()) waits.push_back(idle);
    if (run.all_front_ends_are_at(FrontEndOp::done))
        waits.push_back({{front_end_rank}, {}, "has ended", "front end"});
    append(waits, resting);
    return waits;
}

std::vector<int> culprits_of_hang(const ServingRun& run, const Assignment& assignment) {
    Standstill standstill{0, {}, run.unanswered_ranks()};
    for (const Worker& worker : run.workers().workers()) standstill.ranks.push_back(RankState::of(worker));
    std::vector<int> culprits = find_culprits(standstill, assignment);
    std::erase_if(culprits, [&](int rank) { return rank < 0 || rank >= std::ssize(standstill.ranks); });
    if (!culprits.empty()) return culprits;
    // No rank waits for another, so the fault lies between the front end and these.
    if (!standstill.unanswered.empty()) return standstill.unanswered;
    for (int rank = 0; rank < std::ssize(standstill.ranks); ++rank) {
        if (standstill.ranks[rank].op.kind != OpKind::done) culprits.push_back(rank);
    }
    return culprits;
}

Finding diagnose(const ServingRun& run, const ReplicaStates& states, Ending ending, Exploration& result) {
    const char* same_operations = "make every rank issue the same operations in the same order";
    if (ending == Ending::crashed) {
        result.verdict = Verdict::fails;
        result.culprit_ranks = {states.assignment().driven_ranks.back()};
        return explain_missing_tokens(states.assignment());
    }
    if (ending == Ending::mismatched) {
        if (const RankCall first = run.workers().matcher().mismatched_calls().front();
            first.call.tag == ReplicaWorkers::sent_before_input) {
            result.verdict = Verdict::mismatch;
            result.culprit_ranks = {first.rank};
            return {"send-before-receive", Severity::error,
                    fmt::format("The next stage gets stale values, because rank {} sends before it has received.",
                                first.rank),
                    "receive from the previous stage, compute, and then send"};
        }
        const Disagreement disagreement(run.workers().matcher().mismatched_calls(), [&](const RankCall& made) {
            return fmt::format("in {} of {}{}", name_in(call_kind_names, made.call.kind),
                               counted(made.call.count, "value"),
                               made.call.tag == ReplicaWorkers::captured ? ", under graph capture" : "");
        });
        result.verdict = Verdict::mismatch;
        result.culprit_ranks = disagreement.culprits;
        result.explanation.set_waits(disagreement.sides, disagreement.culprits);
        return {"mismatch", Severity::error,
                fmt::format("Calls that meet differ in {} because of {}, so they hang, crash or corrupt data.",
                            disagreement.aspect, name_ranks(disagreement.culprits)),
                same_operations};
    }
    if (run.workers().motion() == ReplicaWorkers::Motion::undecided) {
        result.verdict = Verdict::unknown;
        return {"search-budget", Severity::warning,
                "The check gave up, because the ranks keep running and never wait for the next batch.",
                "look for a loop in the ranks that goes on after they are told to stop"};
    }
    result.verdict = Verdict::deadlock;
    if (ending == Ending::spins) {
        return {"no-progress", Severity::error, "The replica loops forever without generating a token.",
                "make each round of the serving loop either finish a batch or wait"};
    }
    result.culprit_ranks = culprits_of_hang(run, states.assignment());
    result.explanation.set_waits(waits_at(run, states), result.culprit_ranks);
    return {"deadlock", Severity::error,
            result.culprit_ranks.empty()
                ? "The replica shuts down before it has answered every request."
                : fmt::format("No rank can go on because of {}.", name_ranks(result.culprit_ranks)),
            same_operations};
}

}  // namespace

void explain_replica_fault(ReplicaStates& states, const ServingScenario& scenario, const SearchResult& found,
                           Exploration& result) {
    const auto run = replay_fault<ServingRun>(states, scenario, found, result.explanation);
    Finding finding = diagnose(run, states, found.worst, result);
    add_irregular_roles(states.assignment(), 0, finding);
    finding.ranks = result.culprit_ranks;
    finding.details += result.explanation.lines();
    result.findings.push_back(finding);
}

}  // namespace rankcast
