#include "engine/core/waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace rankcast {
namespace {

std::string rank_list(std::vector<int> ranks, const Assignment& assignment, int replica) {
    for (int& rank : ranks) rank = assignment.global_rank(replica, rank);
    std::sort(ranks.begin(), ranks.end());
    return (ranks.size() == 1 ? "rank " : "ranks ") + number_ranges(ranks);
}

std::string activity(const Op& op) {
    switch (op.kind) {
        case OpKind::collective:
            return op.collective == Collective::broadcast
                       ? "blocked in the broadcast of the next batch"
                       : "blocked in " + name_in(collective_names, op.collective);
        case OpKind::send:
            return "blocked in send to the next stage";
        case OpKind::receive:
            return "blocked in receive from the previous stage";
        case OpKind::wait:
            return "idle until the front end calls";
        case OpKind::done:
            return "left the serving loop";
        default:
            return "computing";
    }
}

/// Adds what is irregular about the ranks' roles, which is where to look for the cause.
void add_irregular_roles(const Assignment& assignment, int replica, Finding& finding) {
    std::vector<int> undriven_drivers;
    std::vector<int> driven_followers;
    std::vector<int> not_pulling;
    for (int rank = 0; rank < std::ssize(assignment.roles); ++rank) {
        const Role& role = assignment.roles[rank];
        if (role.is_driver != assignment.is_driven(rank))
            (role.is_driver ? undriven_drivers : driven_followers).push_back(rank);
        if (!role.pulls_stream) not_pulling.push_back(rank);
    }
    std::vector<std::string> fixes;
    if (!undriven_drivers.empty()) {
        finding.message += fmt::format("\n  The front end calls {} as a stage driver in place of {}.",
                                       rank_list(driven_followers, assignment, replica),
                                       rank_list(undriven_drivers, assignment, replica));
        fixes.emplace_back("choose stage drivers by rank (--driver-selection by-rank)");
    }
    if (!not_pulling.empty()) {
        finding.message += fmt::format("\n  The stream is not pulled on {}, so no decode step runs there.",
                                       rank_list(not_pulling, assignment, replica));
        fixes.emplace_back("iterate the stream on every rank and print on one (--stream-consumers all)");
    }
    if (!fixes.empty()) finding.fix = fmt::format("{}", fmt::join(fixes, "; "));
}

}  // namespace

RankRange members_of(Communicator communicator, int rank, const Layout& layout) {
    if (communicator == Communicator::replica) return {0, layout.replica_ranks()};
    return {rank - rank % layout.tp, layout.tp};
}

std::vector<int> ranks_awaited(int rank, std::span<const Worker> workers, const Layout& layout) {
    const Op& op = workers[rank].op();
    if (op.kind == OpKind::send) return {rank + layout.tp};
    if (op.kind == OpKind::receive) return {rank - layout.tp};
    std::vector<int> absent;
    if (op.kind != OpKind::collective) return absent;
    const RankRange members = members_of(op.communicator, rank, layout);
    for (int member = members.first; member < members.first + members.size; ++member) {
        if (!operations_match(workers[rank], workers[member])) absent.push_back(member);
    }
    return absent;
}

Finding explain_hang(std::span<const Worker> workers, const std::vector<int>& unanswered,
                     const Assignment& assignment, int replica) {
    // Ranks in the same state share a line.
    std::vector<std::string> states;
    std::map<std::string, std::vector<int>> ranks_by_state;
    for (int rank = 0; rank < std::ssize(workers); ++rank) {
        std::string state = activity(workers[rank].op());
        const std::vector<int> awaited = ranks_awaited(rank, workers, assignment.layout);
        if (!awaited.empty()) state += ", waiting for " + rank_list(awaited, assignment, replica);
        if (!ranks_by_state.contains(state)) states.push_back(state);
        ranks_by_state[state].push_back(rank);
    }
    Finding finding{"deadlock", Severity::error, "No rank can go on.",
                    "make every rank issue the same operations in the same order"};
    if (!unanswered.empty())
        finding.message += "\n  front end: waiting for " + rank_list(unanswered, assignment, replica);
    for (const std::string& state : states) {
        finding.message += fmt::format("\n  {}: {}", rank_list(ranks_by_state[state], assignment, replica), state);
    }
    add_irregular_roles(assignment, replica, finding);
    return finding;
}

Finding explain_missing_tokens(const Assignment& assignment) {
    const int last = assignment.driven_ranks.back();
    return {"result-from-wrong-rank", Severity::error,
            fmt::format("The front end takes its tokens from the last driver in its list, rank {} of stage {}, "
                        "which answered with none",
                        last, assignment.roles[last].stage),
            "choose stage drivers by rank (--driver-selection by-rank), and pull the stream on every rank"};
}

}  // namespace rankcast
