#include "check/traces/explain_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"
#include "check/traces/narration.hpp"
#include "check/traces/signal_waits.hpp"

namespace rankcast {
namespace {

/// A fault before its events are told.
struct Diagnosis {
    Verdict verdict = Verdict::deadlock;
    Finding finding;
    std::vector<int> culprits;
    std::vector<Wait> waits;
};

std::string blocked_state(const CommCall& call, const Recording& recording) {
    return "blocked in " + describe_call(call, recording);
}

std::string mismatched_state(const CommCall& call, const Recording& recording) {
    return "in " + describe_call(call, recording);
}

std::string unblocked_state(int rank, const TraceRun& run, const OperationTrace& trace) {
    const Recording& recording = trace.recording;
    if (!recording.has_record[rank]) return recording.is_dump ? "left no dump" : "no lines in the trace";
    if (recording.is_dump && recording.last_pending[rank]) {
        return fmt::format("last seen in {}, which all its peers also called",
                           describe_call(recording.last_pending[rank].value(), recording));
    }
    if (recording.is_dump) return "no pending call that would unblock the other ranks";
    if (!run.has_ended(rank)) return "stuck in an infinite loop";
    const Script::Statement* last = run.statement_of(rank);
    if (last == nullptr) return "no more operations";
    const std::string state = run.is_cut_off(rank) ? "not recorded past this point" : "exited";
    return recording.has_sources ? fmt::format("{} ({})", state, recording.origins.label(last->origin)) : state;
}

/// Ranks that meet in one call may have come to it from different lines.
std::vector<Wait> split_by_source(const std::vector<Wait>& waits, const std::vector<RankCall>& calls,
                                  std::string (*state_in)(const CommCall&, const Recording&),
                                  const Recording& recording) {
    std::map<std::tuple<int, int, CallKind>, CommCall> by_rank_and_meeting;
    for (const auto& [rank, call] : calls)
        by_rank_and_meeting.try_emplace({rank, call.communicator, call.kind}, call);
    std::vector<Wait> split;
    for (const Wait& wait : waits) {
        if (!wait.call) {
            split.push_back(wait);
            continue;
        }
        std::map<int, std::size_t> by_origin;
        for (const int rank : wait.ranks) {
            const CommCall& call = rank == wait.ranks.front()
                                       ? *wait.call
                                       : by_rank_and_meeting.at({rank, wait.call->communicator, wait.call->kind});
            const auto [entry, is_new] = by_origin.try_emplace(call.origin, split.size());
            const std::string state = state_in(call, recording);
            if (is_new)
                split.push_back({{}, wait.awaited, state, call.is_transfer() ? wait.brief_state : state, call});
            split[entry->second].ranks.push_back(rank);
        }
    }
    return split;
}

bool has_finished(const TraceRun& run, int rank) {
    return run.has_ended(rank) && run.matcher().queue(rank).is_idle();
}

/// The ranks whose unrecorded calls might yet end this hang. None can if it needs a rank that has left for good.
std::vector<int> awaited_beyond_cut(const TraceRun& run, const std::vector<Wait>& waits) {
    std::set<int> ranks;
    for (const Wait& wait : waits) {
        for (const int rank : wait.awaited) {
            if (run.is_cut_off(rank)) {
                ranks.insert(rank);
            } else if (wait.call && has_finished(run, rank)) {
                return {};
            }
        }
    }
    return {ranks.begin(), ranks.end()};
}

std::vector<Wait> waits_at(const TraceRun& run, const OperationTrace& trace) {
    const Recording& recording = trace.recording;
    std::vector<Wait> waits =
        waits_of(run.matcher().waiting_calls(), recording.world, [&](const RankCall& made, Wait& wait) {
            wait.state = blocked_state(made.call, recording);
            wait.brief_state = "blocked in " + describe_call_briefly(made, recording);
            if (recording.has_sources) wait.brief_state += " (" + recording.origins.label(made.call.origin) + ")";
        });
    add_signal_waits(run, trace, waits);
    std::vector<bool> is_awaited(recording.world.ranks);
    std::vector<bool> is_blocked(recording.world.ranks);
    for (const Wait& wait : waits) {
        for (const int rank : wait.awaited) is_awaited[rank] = true;
        for (const int rank : wait.ranks) is_blocked[rank] = true;
    }
    for (int rank = 0; rank < recording.world.ranks; ++rank) {
        if (!is_blocked[rank] && (is_awaited[rank] || !run.has_ended(rank)))
            add_resting_rank(rank, unblocked_state(rank, run, trace), waits);
    }
    return waits;
}

Diagnosis diagnose_refusal(const TraceRun& run, const OperationTrace& trace) {
    Diagnosis diagnosis{Verdict::fails};
    for (int rank = 0; rank < std::ssize(trace.scripts); ++rank) {
        if (run.refused_statement(rank) != nullptr) diagnosis.culprits.push_back(rank);
    }
    const int first = diagnosis.culprits.front();
    const Script::Statement& statement = *run.refused_statement(first);
    const std::string where = trace.recording.origins.label(statement.origin);
    std::erase_if(diagnosis.culprits,
                  [&](int rank) { return run.refused_statement(rank)->verb != statement.verb; });
    const std::string who = name_ranks(diagnosis.culprits, trace.recording.helpers);
    if (statement.verb == Script::Verb::sync_in_capture) {
        diagnosis.finding = {
            "sync-in-capture", Severity::error,
            fmt::format("CUDA graph capture fails on {}, because the CPU synchronizes with the GPU ({}).", who,
                        where),
            "move the synchronization, or whatever reads a result on the CPU, out of the capture"};
    } else {
        const int communicator = trace.scripts[first].calls_of(statement)[0].communicator;
        diagnosis.finding = {
            "creation-in-capture", Severity::error,
            fmt::format(
                "CUDA graph capture fails on {}, because the first use of {} ({}) would create that communicator.",
                who, in_quotes(trace.recording.world.communicators[communicator].name), where),
            "create the communicator, or run one operation on it, before the capture"};
    }
    add_resting_rank(first, "stopped by an error in graph capture", diagnosis.waits);
    diagnosis.waits.front().ranks = diagnosis.culprits;
    return diagnosis;
}

Diagnosis diagnose_mismatch(const TraceRun& run, const Recording& recording) {
    const std::vector<RankCall> calls = run.matcher().mismatched_calls();
    const Disagreement disagreement(calls,
                                    [&](const RankCall& made) { return mismatched_state(made.call, recording); });
    const CommCall& first = calls.front().call;
    return {Verdict::mismatch,
            {"mismatch", Severity::error,
             fmt::format(
                 "Mismatched calls on {}: they differ in {} because of {}. This can hang, crash or corrupt data.",
                 in_quotes(recording.world.communicators[first.communicator].name), disagreement.aspect,
                 name_ranks(disagreement.culprits, recording.helpers)),
             disagreement.differs_in_kind
                 ? "look for a call that only some ranks make, on this communicator and before this point"
                 : fmt::format("make the ranks agree on the {} before the call", disagreement.aspect)},
            disagreement.culprits,
            disagreement.sides};
}

bool has_launching_threads(const OperationTrace& trace, int rank) {
    return std::ranges::count_if(trace.scripts[rank].threads,
                                 [&](int thread) { return trace.threads[thread].last_launch >= 0; }) > 1;
}

std::string hang_fix(const TraceRun& run, const Diagnosis& diagnosis, const OperationTrace& trace) {
    const Recording& recording = trace.recording;
    const auto awaits_culprit = [&](const Wait& wait) {
        return wait.call && std::ranges::find_first_of(wait.awaited, diagnosis.culprits) != wait.awaited.end();
    };
    if (std::ranges::none_of(diagnosis.waits, awaits_culprit) && !trace.signals.empty())
        return "send what is waited for on every path, also when the sender stops early or has nothing to do";
    const auto has_ended = [&](int rank) { return has_finished(run, rank); };
    if (std::any_of(diagnosis.culprits.begin(), diagnosis.culprits.end(), has_ended)) {
        return recording.has_stopped ? fmt::format(
                                           "check the logs and stack traces of {} for a crash, a held lock, a "
                                           "network fault or a branch that skips the call",
                                           name_ranks(diagnosis.culprits))
                                     : "make the call on every rank; if a branch or an early exit skips it, all "
                                       "ranks must take that together";
    }
    std::vector<RankCall> calls = run.matcher().waiting_calls();
    std::erase_if(calls, [&](const RankCall& made) {
        return !std::binary_search(diagnosis.culprits.begin(), diagnosis.culprits.end(), made.rank);
    });
    if (calls.empty() && !trace.signals.empty())
        return "have it make the call before it waits, or send it what it waits for before the others make theirs";
    if (std::ranges::any_of(diagnosis.culprits, [&](int rank) { return has_launching_threads(trace, rank); }))
        return "make a rank's calls from one thread, or join one thread before another makes its calls";
    const auto is_with_itself = [](const RankCall& made) {
        return made.call.is_transfer() && made.call.peer == made.rank;
    };
    if (std::any_of(calls.begin(), calls.end(), is_with_itself))
        return "a rank waits for itself: check that a group rank is not used as a global rank, or the reverse";
    if (std::all_of(calls.begin(), calls.end(), [](const RankCall& made) { return made.call.is_transfer(); }))
        return "put each rank's sends and receives in one group, or have every other rank receive first";
    if (std::any_of(calls.begin(), calls.end(),
                    [](const auto& made) { return made.call.kind == CallKind::create; }))
        return "create the communicator on all of its ranks before its first use";
    return "issue operations in the same order on every rank, across all communicators";
}

Diagnosis diagnose_hang(const TraceRun& run, const OperationTrace& trace, bool spins, AvoidedBy avoided_by) {
    Diagnosis diagnosis{.waits = waits_at(run, trace)};
    const std::vector<int> cut =
        awaited_beyond_cut(run, trace.signals.empty() ? diagnosis.waits : waits_behind_calls(diagnosis.waits));
    if (!cut.empty()) return {Verdict::unknown, cut_off_finding(cut, trace.recording.helpers), {}, diagnosis.waits};
    diagnosis.culprits = trace.signals.empty()
                             ? find_wait_culprits(diagnosis.waits)
                             : find_culprits_among_signals(diagnosis.waits, trace.recording.helpers.first);
    const auto is_cut_off = [&](int rank) { return run.is_cut_off(rank); };
    if (!std::all_of(diagnosis.culprits.begin(), diagnosis.culprits.end(), is_cut_off))
        std::erase_if(diagnosis.culprits, is_cut_off);
    const auto has_record = [&](int rank) { return trace.recording.has_record[rank]; };
    // The watchdog hears from every rank that lives, and one of those with no more to do is only waiting for work.
    if (trace.recording.has_stopped && !trace.recording.is_dump &&
        !std::all_of(diagnosis.culprits.begin(), diagnosis.culprits.end(), has_record)) {
        std::erase_if(diagnosis.culprits, has_record);
    }
    if (spins) {
        diagnosis.culprits.clear();
        for (const Wait& wait : diagnosis.waits) {
            if (wait.awaited.empty() && !run.has_ended(wait.ranks.front())) append(diagnosis.culprits, wait.ranks);
        }
        if (diagnosis.culprits.empty()) diagnosis.culprits = diagnosis.waits.front().ranks;
    }
    const std::string blame = name_ranks(diagnosis.culprits, trace.recording.helpers);
    Finding& finding = diagnosis.finding;
    finding.fix =
        spins ? "give the loop an exit condition that is the same on every rank" : hang_fix(run, diagnosis, trace);
    // A send that is still pending was not buffered. Whether kernels overlapped is not on record.
    if (avoided_by == AvoidedBy::nothing ||
        (trace.recording.has_stopped && avoided_by != AvoidedBy::kernel_order)) {
        finding.id = spins ? "no-progress" : "deadlock";
        finding.message =
            fmt::format(spins ? fmt::runtime("The job never finishes, because of an infinite loop on {}.")
                              : fmt::runtime("The job hangs because of {}."),
                        blame);
        return diagnosis;
    }
    diagnosis.verdict = Verdict::unsafe;
    if (avoided_by == AvoidedBy::kernel_order) {
        finding.id = "needs-kernel-order";
        finding.message = fmt::format(
            "The job can hang if a GPU runs one kernel at a time, depending on which stream's kernel starts first "
            "on {}.",
            blame);
        finding.fix =
            "order the streams alike on every rank with an event or a sync; or, from NCCL 2.26, launch in the same "
            "order everywhere and set NCCL_LAUNCH_ORDER_IMPLICIT=1";
    } else {
        finding.id = "needs-buffering";
        finding.message = fmt::format(
            "The job hangs on {} unless sends are buffered, which NCCL does not guarantee.{}", blame,
            avoided_by == AvoidedBy::buffering ? "" : " It may hang even then: the search reached its limit.");
    }
    return diagnosis;
}

}  // namespace

Finding cut_off_finding(const std::vector<int>& ranks, const Helpers& helpers) {
    return {
        "cut-off", Severity::warning,
        fmt::format(
            "The trace ends too early: whether the job hangs depends on what follows the last recorded call of {}.",
            name_ranks(ranks, helpers)),
        "record every rank until it exits", ranks};
}

void explain_trace_fault(const OperationTrace& trace, const RunConditions& conditions, const SearchResult& found,
                         AvoidedBy avoided_by, Exploration& result) {
    const std::optional<ChoicePath> shortest =
        found.path.empty() ? found.path : shortest_path(TraceRun(trace, conditions), found);
    std::vector<CommEvent> journal;
    TraceRun run(trace, conditions, &journal);
    follow(run, shortest.value_or(found.path));

    Diagnosis diagnosis = found.worst == Ending::refused ? diagnose_refusal(run, trace)
                          : found.worst == Ending::mismatched
                              ? diagnose_mismatch(run, trace.recording)
                              : diagnose_hang(run, trace, found.worst == Ending::spins, avoided_by);
    if (trace.recording.has_sources) {
        const bool is_mismatch = diagnosis.verdict == Verdict::mismatch;
        diagnosis.waits = split_by_source(
            diagnosis.waits, is_mismatch ? run.matcher().mismatched_calls() : run.matcher().waiting_calls(),
            is_mismatch ? mismatched_state : blocked_state, trace.recording);
    }
    result.verdict = diagnosis.verdict;
    result.culprit_ranks = diagnosis.culprits;
    result.explanation = {narrate(journal, diagnosis.waits, trace.recording), shortest.has_value()};
    // A dump shows what was pending, and not how it came about.
    if (trace.recording.is_dump) result.explanation = {.is_replayed = false};
    result.explanation.helpers = trace.recording.helpers;
    result.explanation.set_waits(diagnosis.waits, diagnosis.culprits);
    if (!diagnosis.culprits.empty()) diagnosis.finding.ranks = diagnosis.culprits;
    diagnosis.finding.details = result.explanation.lines();
    result.findings.insert(result.findings.begin(), diagnosis.finding);
}

}  // namespace rankcast
