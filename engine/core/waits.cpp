#include "engine/core/waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"

namespace rankcast {
namespace {

std::string rank_list(std::vector<int> global_ranks) {
    std::sort(global_ranks.begin(), global_ranks.end());
    return (global_ranks.size() == 1 ? "rank " : "ranks ") + number_ranges(global_ranks);
}

std::string rank_list(std::vector<int> ranks, const Assignment& assignment, int replica) {
    for (int& rank : ranks) rank = assignment.global_rank(replica, rank);
    return rank_list(std::move(ranks));
}

std::vector<int> ranks_awaited(int rank, const std::vector<RankState>& ranks, const Layout& layout) {
    const Op& op = ranks[rank].op;
    std::vector<int> absent;
    if (ranks[rank].health != RankState::Health::alive) return absent;
    if (op.kind == OpKind::send || op.kind == OpKind::receive) {
        // A faulty program may name a stage past either end.
        const int peer = op.kind == OpKind::send ? rank + layout.tp : rank - layout.tp;
        if (peer >= 0 && peer < std::ssize(ranks)) absent.push_back(peer);
        return absent;
    }
    if (op.kind != OpKind::collective) return absent;
    const RankRange members = members_of(op.communicator, rank, layout);
    for (int member = 0; member < members.size; ++member) {
        if (ranks[members[member]] != ranks[rank]) absent.push_back(members[member]);
    }
    return absent;
}

}  // namespace

RankRange members_of(Communicator communicator, int rank, const Layout& layout) {
    const int replica_ranks = layout.replica_ranks();
    if (communicator == Communicator::replica) return {rank - rank % replica_ranks, replica_ranks};
    if (communicator == Communicator::experts)
        return {rank - rank % layout.dp_group_ranks() + rank % replica_ranks, layout.dp_group_replicas(),
                replica_ranks};
    return {rank - rank % layout.tp, layout.tp};
}

std::string describe_activity(const RankState& state) {
    if (state.health == RankState::Health::dead) return "its process has ended";
    if (state.health == RankState::Health::silent) return "does not answer";
    const Op& op = state.op;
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
        finding.details += fmt::format("\n  The front end calls {} as {} in place of {}.",
                                       rank_list(driven_followers, assignment, replica),
                                       driven_followers.size() == 1 ? "a stage driver" : "stage drivers",
                                       rank_list(undriven_drivers, assignment, replica));
        fixes.emplace_back("choose stage drivers by rank (--driver-selection by-rank)");
    }
    if (!not_pulling.empty()) {
        finding.details +=
            fmt::format("\n  Nothing iterates the output stream on {}, so no decode step runs there.",
                        rank_list(not_pulling, assignment, replica));
        fixes.emplace_back("iterate the stream on every rank and print on one (--stream-consumers all)");
    }
    if (assignment.coupling.value_or(DummyPasses::always) != DummyPasses::always) {
        finding.details +=
            assignment.coupling == DummyPasses::never
                ? "\n  A replica with no batch runs no dummy pass."
                : "\n  A replica whose requests cannot run yet runs neither a real nor a dummy pass.";
        fixes.emplace_back("run a dummy pass whenever the model does not run (--dummy-passes always)");
    }
    if (!fixes.empty()) finding.fix = fmt::format("{}", fmt::join(fixes, "; "));
}

std::string describe_waits(const Standstill& standstill, const Assignment& assignment) {
    const auto listed = [&](const std::vector<int>& ranks) {
        return rank_list(ranks, assignment, standstill.replica);
    };
    std::vector<std::string> states;
    std::map<std::string, std::vector<int>> ranks_by_state;
    for (int rank = 0; rank < std::ssize(standstill.ranks); ++rank) {
        std::string state = describe_activity(standstill.ranks[rank]);
        const std::vector<int> awaited = ranks_awaited(rank, standstill.ranks, assignment.layout);
        if (!awaited.empty()) state += ", waiting for " + listed(awaited);
        if (!ranks_by_state.contains(state)) states.push_back(state);
        ranks_by_state[state].push_back(rank);
    }
    std::string lines =
        standstill.unanswered.empty() ? "" : "\n  front end: waiting for " + listed(standstill.unanswered);
    for (const std::string& state : states)
        lines += fmt::format("\n  {}: {}", listed(ranks_by_state[state]), state);
    return lines;
}

std::vector<int> find_culprits(const Standstill& standstill, const Assignment& assignment) {
    // The first of these that has any rank in it: those that are gone; those that are awaited but have left;
    // in a cycle, those that went on to the next batch and left a partner in this one; any that are awaited.
    std::array<std::set<int>, 4> suspects;
    const std::vector<RankState>& ranks = standstill.ranks;
    const auto awaits_batch = [&](int rank) { return ranks[rank].op.communicator == Communicator::control; };
    for (int rank = 0; rank < std::ssize(ranks); ++rank) {
        if (ranks[rank].health != RankState::Health::alive) suspects[0].insert(rank);
        for (const int awaited : ranks_awaited(rank, ranks, assignment.layout)) {
            if (ranks[awaited].op.kind == OpKind::done) suspects[1].insert(awaited);
            // A coupled replica that idles is not called, though its followers wait at the broadcast.
            if (ranks[rank].op.communicator == Communicator::experts) suspects[2].insert(awaited);
            if (awaits_batch(awaited) && !awaits_batch(rank)) suspects[2].insert(awaited);
            suspects[3].insert(awaited);
        }
    }
    std::vector<int> culprits;
    for (const int rank :
         *std::find_if(suspects.begin(), suspects.end() - 1, [](const auto& set) { return !set.empty(); })) {
        culprits.push_back(assignment.global_rank(standstill.replica, rank));
    }
    return culprits;
}

Finding explain_hang(const Standstill& standstill, const Assignment& assignment) {
    const std::vector<int> culprits = find_culprits(standstill, assignment);
    const std::string blame = culprits.empty() ? "" : " because of " + rank_list(culprits);
    Finding finding{"deadlock",
                    Severity::error,
                    fmt::format("No rank can go on{}.", blame),
                    "make every rank issue the same operations in the same order",
                    culprits,
                    describe_waits(standstill, assignment)};
    add_irregular_roles(assignment, standstill.replica, finding);
    return finding;
}

Finding explain_missing_tokens(const Assignment& assignment) {
    const int last = assignment.driven_ranks.back();
    return {"result-from-wrong-rank", Severity::error,
            fmt::format("The front end reads the sampled tokens from its last driver, rank {} of stage {}, but "
                        "that rank returned none",
                        assignment.global_rank(0, last), assignment.roles[last].stage),
            assignment.roles[last].pulls_stream
                ? "choose stage drivers by rank (--driver-selection by-rank)"
                : "iterate the stream on every rank and print on one (--stream-consumers all)"};
}

}  // namespace rankcast
