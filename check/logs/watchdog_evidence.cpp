#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "check/explorer/wait_graph.hpp"
#include "check/logs/watchdog_groups.hpp"

namespace rankcast {
namespace {

/// Ranks' numbers can be compared only within one group. Those that one split makes share a name, and without a
/// GUID so may any others, unless each rank has its own number in it.
bool is_one_group(const WatchedGroup& group) {
    std::set<int> members;
    return std::all_of(group.by_rank.begin(), group.by_rank.end(), [&](const auto& entry) {
        const auto& [rank, logged] = entry;
        return members.insert(logged.member).second && (group.has_guid || logged.member == rank);
    });
}

std::vector<int> ranks_in_transfers(const WatchedGroup& group) {
    std::vector<int> ranks;
    for (const auto& [rank, logged] : group.by_rank) {
        if (logged.call && !logged.call->collective) ranks.push_back(rank);
    }
    return ranks;
}

std::vector<RankProgress> progress_of(const WatchedGroup& group) {
    std::vector<RankProgress> rows;
    for (const auto& [rank, logged] : group.by_rank) {
        RankProgress& row = rows.emplace_back(RankProgress{group.name, rank, logged.enqueued, logged.completed});
        if (!logged.has_timed_out || !logged.call) continue;
        const TorchCall& call = *logged.call;
        row.timed_out = {call.seq, call.op, call.count < 0 ? std::nullopt : std::optional(call.count)};
    }
    return rows;
}

/// One collective in which ranks are stuck.
struct StuckCollective {
    struct Caller {
        int rank;
        CommCall call;
    };

    std::vector<Caller> callers;
    std::vector<int> absent;  ///< known not to have made it

    std::vector<int> calling_ranks() const {
        std::vector<int> ranks;
        ranks.reserve(callers.size());
        for (const Caller& caller : callers) ranks.push_back(caller.rank);
        return ranks;
    }
};

std::map<std::int64_t, StuckCollective> stuck_collectives(const WatchedGroup& group) {
    std::map<std::int64_t, StuckCollective> by_seq;
    for (const auto& [rank, logged] : group.by_rank) {
        if (!logged.call || !logged.call->collective) continue;
        by_seq[logged.call->seq].callers.push_back(
            {rank, {.kind = *logged.call->collective, .origin = logged.origin, .count = logged.call->count}});
    }
    for (const auto& [rank, logged] : group.by_rank) {
        if (!logged.enqueued && !logged.begun) continue;
        const std::int64_t reached = std::max({logged.enqueued.value_or(0), logged.begun.value_or(0),
                                               logged.failed_seq.value_or(0), logged.call ? logged.call->seq : 0});
        const auto next = by_seq.upper_bound(reached);
        // The counter also takes the numbers of transfers, so one that is far behind may just be one of those.
        if (next != by_seq.end() && (logged.begun || next->first - 1 == reached))
            next->second.absent.push_back(rank);
    }
    return by_seq;
}

/// Each collective gets a communicator of its own, as other ranks may be known to be in or out of each.
void record(const WatchedGroup& group, const StuckCollective& stuck, int least_size, LogEvidence& evidence) {
    CommGroup members{group.name.empty() ? "unnamed group" : group.name, stuck.calling_ranks()};
    append(members.ranks, stuck.absent);
    const int unlogged_members = least_size - static_cast<int>(members.ranks.size());
    const int communicator = evidence.add_communicator(std::move(members), unlogged_members);
    // A desync report gives no sizes, and a call without one is not known to differ from those with one.
    std::map<CallKind, std::map<std::int64_t, int>> sizes;
    for (const auto& [rank, call] : stuck.callers) {
        if (call.count != CommCall::unrecorded) ++sizes[call.kind][call.count];
    }
    for (auto [rank, call] : stuck.callers) {
        const std::map<std::int64_t, int>& known = sizes[call.kind];
        if (call.count == CommCall::unrecorded && known.size() == 1) call.count = known.begin()->first;
        if (call.count == CommCall::unrecorded && known.size() > 1) {
            std::erase(evidence.recording.world.communicators[communicator].ranks, rank);
            ++evidence.unlogged_members[communicator];
            continue;
        }
        call.communicator = communicator;
        evidence.recording.operations[rank].push_back(
            {.call = call, .stream = evidence.recording.names.number_of(group.name)});
    }
}

void note_unexplained_collective(const WatchedGroup& group, std::int64_t seq, const StuckCollective& stuck,
                                 LogEvidence& evidence) {
    std::vector<int> past;
    for (const auto& [rank, logged] : group.by_rank) {
        if (logged.completed >= seq || (logged.call && logged.call->collective && logged.call->seq > seq))
            past.push_back(rank);
    }
    const std::string callers = name_ranks(stuck.calling_ranks());
    const std::string call = fmt::format("collective {}{}", with_commas(seq), on_group(group.name));
    if (!past.empty()) {
        return evidence.add_gap(
            "log-lacks-calls",
            fmt::format("The job stopped with {} in {} and {} past it. The log does not show that call on {}, so "
                        "the cause may be mismatched calls, or a fault in a GPU or the network",
                        callers, call, name_ranks(past), name_ranks(past)),
            flight_recorder_fix, stuck.calling_ranks());
    }
    if (!stuck.absent.empty()) return;
    evidence.add_gap(
        "log-lacks-ranks",
        fmt::format("The job stopped with {} in {}, and the log shows no rank that skipped that call. It does not "
                    "give the group's size, and a rank that never made the call prints no timeout",
                    callers, call),
        fmt::format("give the logs of every node; or set TORCH_NCCL_DESYNC_DEBUG=1; or {}", flight_recorder_fix),
        stuck.calling_ranks());
}

void add_group(const WatchedGroup& group, bool is_one_run, int hidden_repeats, LogEvidence& evidence) {
    int size = 0;
    for (const auto& [rank, logged] : group.by_rank) {
        evidence.recording.has_record[rank] = true;
        if (logged.has_work_pending()) evidence.maybe_blocked.insert(rank);
        size = std::max(size, logged.member + 1);
    }
    const std::vector<int> transferring = ranks_in_transfers(group);
    const bool lines_up = is_one_run && (is_one_group(group) || group.by_rank.size() == 1);
    evidence.progress.add_group(progress_of(group), lines_up && transferring.empty());
    if (!is_one_run) return;
    if (!transferring.empty()) {
        evidence.add_gap("log-lacks-peers",
                         fmt::format("The job stopped with {} in a send, a recv or a coalesced call{}, and the log "
                                     "does not name the peers",
                                     name_ranks(transferring), on_group(group.name)),
                         flight_recorder_fix, transferring);
    }
    if (!lines_up) {
        return evidence.add_gap(
            "log-lacks-groups",
            fmt::format("The timeouts{} may come from several process groups, which the log does not tell apart",
                        on_group(group.name)),
            flight_recorder_fix);
    }
    const std::map<std::int64_t, StuckCollective> by_seq = stuck_collectives(group);
    size = std::max(size, static_cast<int>(group.by_rank.size()) + hidden_repeats);
    for (const auto& [seq, stuck] : by_seq) record(group, stuck, size, evidence);
    if (!by_seq.empty())
        note_unexplained_collective(group, by_seq.begin()->first, by_seq.begin()->second, evidence);
}

/// The ranks that did not time out are where to look, though nothing proves that the others wait for them.
void note_ranks_without_timeout(const WatchedGroups& groups, LogEvidence& evidence) {
    if (!groups.is_one_run || evidence.maybe_blocked.empty()) return;
    std::vector<int> silent;
    std::vector<int> idle;
    for (int rank = 0; rank < evidence.recording.world.ranks; ++rank) {
        if (!evidence.maybe_blocked.contains(rank))
            (evidence.recording.has_record[rank] ? idle : silent).push_back(rank);
    }
    if (!idle.empty()) {
        evidence.add_gap(
            "log-lacks-members",
            fmt::format(
                "The log shows no pending call on {}, and does not say whether the calls that timed out needed {}",
                name_ranks(idle), name_ranks(idle)),
            fmt::format("if they did, check the last log lines and the stack traces of {}", name_ranks(idle)),
            idle);
    }
    if (silent.empty()) return;
    evidence.add_gap("records-missing",
                     fmt::format("There is no watchdog message from {}. Either the call was never made there, or "
                                 "those lines are missing from this log",
                                 name_ranks(silent)),
                     fmt::format("if the log is complete, check the last log lines and the stack traces of {}",
                                 name_ranks(silent)),
                     silent);
}

void add_bare_timeouts(const WatchdogLines& lines, const Origins& origins, LogEvidence& evidence) {
    if (lines.bare_timeouts.empty() && !lines.has_nameless_timeout) return;
    std::map<std::string, std::set<int>> by_group;
    std::set<int> ranks;
    for (const BareTimeout& timeout : lines.bare_timeouts) {
        if (!timeout.rank) continue;
        by_group[timeout.group].insert(*timeout.rank);
        ranks.insert(*timeout.rank);
    }
    for (const auto& [group, members] : by_group) {
        for (const int rank : members)
            evidence.progress.rows.push_back({.group = group, .rank = rank, .timed_out = RankProgress::TimedOut{}});
    }
    evidence.maybe_blocked.insert(ranks.begin(), ranks.end());
    std::string where = ranks.empty() ? "" : " on " + name_ranks({ranks.begin(), ranks.end()});
    if (ranks.empty() && !lines.bare_timeouts.empty()) {
        const BareTimeout& first = lines.bare_timeouts.front();
        where = fmt::format(" on group rank {} of process group {} ({})", first.member, in_quotes(first.group),
                            origins.label(first.origin));
    }
    evidence.add_gap(
        "log-lacks-calls",
        fmt::format("A call timed out{}. PyTorch's nccl2 back end does not log which call it was", where),
        "check the folder of flight-recorder dumps, which nccl2 writes on a timeout; or run the job with "
        "TORCH_DIST_USE_NCCL2=0, whose timeouts name the call",
        {ranks.begin(), ranks.end()});
}

}  // namespace

LogEvidence evidence_from_watchdog(const WatchdogLines& lines, const Origins& origins) {
    LogEvidence evidence;
    const WatchedGroups groups = sort_into_groups(lines, origins, evidence);
    int ranks = 0;
    for (const auto& [id, group] : groups.by_id) ranks = std::max(ranks, group.by_rank.rbegin()->first + 1);
    evidence.set_ranks(ranks);
    evidence.recording.origins = origins;
    evidence.recording.has_stopped = true;
    evidence.recording.has_types = false;
    // A log does not give the order of a rank's calls on different groups. One order for all adds no wait.
    for (const auto& [id, group] : groups.by_id)
        add_group(group, groups.is_one_run, lines.hidden_repeats, evidence);

    note_ranks_without_timeout(groups, evidence);
    add_bare_timeouts(lines, origins, evidence);
    return evidence;
}

}  // namespace rankcast
