#include "check/logs/check_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <tuple>

#include "base/text.hpp"
#include "check/logs/first_collective.hpp"
#include "check/logs/log_evidence.hpp"
#include "check/logs/mismatch_majority.hpp"
#include "check/logs/server_findings.hpp"

namespace rankcast {
namespace {

bool is_fault(const Exploration& exploration) {
    return exploration.verdict > Verdict::unknown;
}

bool has_rank(const std::vector<int>& ascending, int rank) {
    return std::binary_search(ascending.begin(), ascending.end(), rank);
}

/// Leaves out the calls that a partner has not logged. A fault in the rest is there wherever the log was cut.
/// Returns how many it took from each rank.
std::vector<std::int64_t> drop_unanswered_calls(Recording& recording) {
    using Turn = std::tuple<int, int, int, CallKind>;  // communicator, rank, and of a transfer its peer and kind
    const auto turn_of = [](int rank, const CommCall& call) {
        return call.is_transfer() ? Turn{call.communicator, rank, call.peer, call.kind}
                                  : Turn{call.communicator, rank, -1, CallKind::barrier};
    };
    std::map<Turn, std::int64_t> logged;
    for (int rank = 0; rank < recording.world.ranks; ++rank) {
        for (const RecordedOp& op : recording.operations[rank]) {
            if (op.action == RecordedOp::Action::call) ++logged[turn_of(rank, op.call)];
        }
    }
    std::vector<std::int64_t> by_all;
    for (const CommGroup& group : recording.world.communicators) {
        const CommCall collective{.communicator = static_cast<int>(by_all.size())};
        std::int64_t& fewest = by_all.emplace_back(std::numeric_limits<std::int64_t>::max());
        for (const int rank : group.ranks) fewest = std::min(fewest, logged[turn_of(rank, collective)]);
    }
    std::vector<std::int64_t> dropped;
    for (int rank = 0; rank < recording.world.ranks; ++rank) {
        std::map<Turn, std::int64_t> seen;
        std::vector<RecordedOp> kept;
        for (const RecordedOp& op : recording.operations[rank]) {
            const CommCall& call = op.call;
            const CallKind answer = call.kind == CallKind::send ? CallKind::recv : CallKind::send;
            if (op.action != RecordedOp::Action::call ||
                ++seen[turn_of(rank, call)] <= (call.is_transfer()
                                                    ? logged[{call.communicator, call.peer, rank, answer}]
                                                    : by_all[call.communicator])) {
                kept.push_back(op);
            }
        }
        dropped.push_back(std::ssize(recording.operations[rank]) - std::ssize(kept));
        recording.operations[rank] = std::move(kept);
    }
    return dropped;
}

/// A rank that others wait for is not the cause if it may be waiting itself.
void drop_culprits_that_may_be_blocked(const LogEvidence& evidence, Exploration& found) {
    std::vector<Wait> waits;
    std::vector<int> cleared;
    std::vector<int> idle;
    for (const Wait& wait : found.explanation.waits) {
        if (!wait.awaited.empty()) {
            waits.push_back(wait);
            continue;
        }
        for (const int rank : wait.ranks) (evidence.maybe_blocked.contains(rank) ? cleared : idle).push_back(rank);
    }
    if (cleared.empty() && idle.empty()) return;
    std::sort(cleared.begin(), cleared.end());
    std::sort(idle.begin(), idle.end());
    for (const int rank : idle) add_resting_rank(rank, "never made the call", waits);
    for (const int rank : cleared) add_resting_rank(rank, "never made the call, but may itself be waiting", waits);
    if (found.verdict == Verdict::unsafe) {
        if (!cleared.empty()) found.culprit_ranks.clear();
        found.findings.front().ranks = found.culprit_ranks;
        return;
    }
    std::erase_if(found.culprit_ranks, [&](int rank) { return has_rank(cleared, rank); });
    found.explanation.chain.clear();
    found.explanation.set_waits(waits, found.culprit_ranks);
    const std::string blame = name_ranks(found.culprit_ranks);
    found.findings.front() = {"deadlock",
                              Severity::error,
                              fmt::format("The job hangs because of {}.", blame),
                              fmt::format("check the logs and stack traces of {} for a crash, a held lock, slow "
                                          "work or a branch that skips the call",
                                          blame),
                              found.culprit_ranks,
                              found.explanation.lines()};
}

class LogChecker {
public:
    LogChecker(const HangLog& log, const NcclSettings& settings, const SearchOptions& options)
        : log_(log), settings_(settings), options_(options) {}

    RecordCheck check() {
        LogEvidence watchdog = evidence_from_watchdog(log_.watchdog, log_.origins);
        Exploration found = judge(watchdog, true);
        collect_notes(watchdog);
        if (!is_fault(found) && !log_.nccl.handles.empty()) {
            LogEvidence nccl = evidence_from_nccl(log_.nccl, log_.origins);
            nccl.maybe_blocked.merge(watchdog.maybe_blocked);
            found = judge(nccl, false);
            if (!log_.nccl.calls.empty() || !has_time_out()) collect_notes(nccl);
        }
        add_servers_lines(found);
        warn_of_lost_lines(found.findings);
        found.states = states_;
        found.explored = explored_;
        found.assumptions = assumptions_;
        return {std::move(found), std::move(progress_)};
    }

private:
    bool has_time_out() const { return log_.watchdog.has_timeout(); }

    /// A rank that died leaves the others waiting, so its error comes before the hang that the calls show.
    void add_servers_lines(Exploration& found) {
        ServerDiagnosis server = diagnose_server(log_.server, log_.origins);
        progress_.processes = server.processes;
        if (!server.findings.empty())
            explored_.push_back(
                fmt::format("{}, for errors and steps of a start-up.", counted(log_.lines, "line")));
        if (server.has_failed() && (!is_fault(found) || is_cause_of_hang(server, found))) {
            if (is_fault(found)) {
                server.culprit_ranks =
                    server.findings.front().ranks.empty() ? found.culprit_ranks : server.findings.front().ranks;
            }
            progress_.first_error = server.first_error;
            assumptions_ = {"All lines come from one job."};
            if (server.compares_clocks)
                assumptions_.emplace_back("The files and containers have the same clock and time zone.");
            found = {.verdict = Verdict::fails, .findings = server.findings, .culprit_ranks = server.culprit_ranks};
            return;
        }
        // Where PyTorch has timed out, it is no news that the engine's lines show nothing.
        if (has_time_out() || is_fault(found)) {
            std::erase_if(server.findings, [](const Finding& finding) { return finding.id.starts_with("log-"); });
            for (Finding& finding : server.findings) finding.severity = Severity::warning;
        }
        if (is_fault(found)) return append(found.findings, server.findings);
        found = {.verdict = Verdict::unknown};
        if (!server.is_healthy || has_time_out()) {
            if (std::optional<Finding> stuck =
                    first_collective_finding(log_, progress_, server.stops_in_nccl_set_up))
                found.findings.push_back(std::move(*stuck));
        }
        append(found.findings, server.findings);
        if (server.is_healthy && !has_time_out() && log_.nccl.calls.empty()) gaps_.clear();
        if (found.findings.empty()) note_missing_lines();
        append(found.findings, gaps_);
    }

    static bool is_cause_of_hang(const ServerDiagnosis& server, const Exploration& found) {
        const std::vector<int>& failed = server.findings.front().ranks;
        const auto is_culprit = [&](int rank) { return has_rank(found.culprit_ranks, rank); };
        return found.verdict == Verdict::deadlock && server.may_cause_hang &&
               std::ranges::all_of(failed, is_culprit);
    }

    Exploration explore(Recording recording) {
        const auto is_empty = [](const std::vector<RecordedOp>& operations) { return operations.empty(); };
        if (std::all_of(recording.operations.begin(), recording.operations.end(), is_empty)) return {};
        Exploration found = check_trace(compile_trace(std::move(recording)), settings_, options_);
        states_ += found.states;
        return found;
    }

    /// `proves_hang` is whether the evidence shows by itself that the ranks came no further.
    Exploration judge(LogEvidence& evidence, bool proves_hang) {
        Exploration found = explore(evidence.recording);
        if (!found.explored.empty()) explored_.push_back(found.explored.front());
        if (is_fault(found) && found.verdict != Verdict::mismatch) {
            const std::vector<int> awaited = found.culprit_ranks;
            drop_culprits_that_may_be_blocked(evidence, found);
            Recording answered = evidence.recording;
            const std::vector<std::int64_t> unanswered = drop_unanswered_calls(answered);
            if (found.culprit_ranks.empty() || !(proves_hang || timed_out_among(unanswered))) {
                note_unproven_wait(evidence, awaited);
                found = explore(std::move(answered));
            } else if (!proves_hang) {
                evidence.assumptions.emplace_back(
                    "No NCCL line was lost in an output buffer when the job was ended.");
            }
        }
        if (found.verdict == Verdict::mismatch) {
            const int communicator = found.explanation.waits.front().call.value().communicator;
            const auto logged = static_cast<int>(evidence.recording.world.communicators[communicator].ranks.size());
            drop_culprits_without_majority(logged + evidence.unlogged_members[communicator], found);
        }
        if (found.verdict == Verdict::unknown) gaps_.push_back(found.findings.front());
        return found;
    }

    /// Hosts run ahead of their GPUs. A rank with more calls pending than unanswered is stuck in one that all made,
    /// and those that are behind it may be too.
    bool timed_out_among(const std::vector<std::int64_t>& unanswered) const {
        return log_.nccl.unread.empty() &&
               std::any_of(progress_.rows.begin(), progress_.rows.end(), [&](const RankProgress& row) {
                   return row.timed_out && row.timed_out->seq && row.last_enqueued &&
                          row.rank < std::ssize(unanswered) &&
                          std::max<std::int64_t>(0, *row.last_enqueued - *row.timed_out->seq) <
                              unanswered[row.rank];
               });
    }

    void note_unproven_wait(LogEvidence& evidence, const std::vector<int>& awaited) const {
        const std::string who = name_ranks(awaited);
        if (has_time_out()) {
            return evidence.add_gap("log-lacks-cause",
                                    fmt::format("Other ranks made a call that {} did not, but an earlier call that "
                                                "the log does not show may have blocked {}",
                                                who, who),
                                    flight_recorder_fix, awaited);
        }
        evidence.add_gap("log-lacks-end",
                         fmt::format("The log ends with other ranks waiting for {}. If the job hung at that point, "
                                     "that is the cause, but a truncated log looks the same",
                                     who),
                         fmt::format("if the log is complete, check the stack traces of {}; to be sure, let "
                                     "PyTorch's watchdog time out and include its messages",
                                     who),
                         awaited);
    }

    void collect_notes(const LogEvidence& evidence) {
        append(gaps_, evidence.gaps);
        append(progress_.rows, evidence.progress.rows);
        append(progress_.differences, evidence.progress.differences);
        if (!evidence.progress.rows.empty() || !evidence.unlogged_members.empty())
            append(assumptions_, evidence.assumptions);
    }

    /// An `unknown` always says what is missing.
    void note_missing_lines() {
        if (log_.nccl.calls.empty() && !has_time_out() && !log_.nccl.has_hidden_repeats) {
            gaps_.push_back(
                {"log-lacks-calls", Severity::warning,
                 "The log has no watchdog timeout that names a call, and no NCCL INFO line for a collective",
                 fmt::format("{}; or {}", flight_recorder_fix, nccl_debug_fix)});
        }
        if (!gaps_.empty() || log_.nccl.has_hidden_repeats) return;
        gaps_.push_back(
            {"log-lacks-cause", Severity::warning,
             "Every call in the log is matched on the other ranks, but the log shows only that they were enqueued, "
             "and not which completed",
             fmt::format("look at the network and at GPU errors in dmesg; or {}", flight_recorder_fix)});
    }

    void warn_of_lost_lines(std::vector<Finding>& findings) const {
        if (log_.nccl.has_hidden_repeats || log_.watchdog.hidden_repeats > 0) {
            findings.push_back(
                {"log-deduplicated", Severity::warning,
                 "Ray left out lines that differ only in their numbers, so ranks or calls are missing",
                 "run the job with RAY_DEDUP_LOGS=0, or give the workers' own files from Ray's logs folder"});
        }
        if (!log_.watchdog.impossible.empty()) {
            findings.push_back({"log-counter-impossible", Severity::warning,
                                fmt::format("PyTorch's counters at {} cannot be true, and are ignored",
                                            log_.origins.place(log_.watchdog.impossible.front())),
                                flight_recorder_fix});
        }
        const auto warn = [&](const std::vector<int>& origins, const char* consequence) {
            if (origins.empty()) return;
            findings.push_back(
                {"log-lines-unread", Severity::warning,
                 fmt::format("Some lines are truncated, garbled or in an unknown format: {}{}. {}",
                             log_.origins.place(origins.front()),
                             origins.size() > 1 ? fmt::format(" and {} more", origins.size() - 1) : "",
                             consequence),
                 "give the log as the job wrote it, best with a file for each rank"});
        };
        warn(log_.watchdog.unread, "Those watchdog messages are ignored");
        warn(log_.nccl.unread, "NCCL's calls after that point are ignored");
    }

    const HangLog& log_;
    NcclSettings settings_;
    SearchOptions options_;
    std::int64_t states_ = 0;
    JobProgress progress_;
    std::vector<Finding> gaps_;
    std::vector<std::string> explored_{fmt::format(
        "{} of PyTorch's watchdog, {} and {} logged by NCCL, in {}.",
        counted(std::ssize(log_.watchdog.messages) + std::ssize(log_.watchdog.bare_timeouts), "message"),
        counted(std::ssize(log_.watchdog.reports), "desync report"), counted(std::ssize(log_.nccl.calls), "call"),
        counted(log_.files, "file"))};
    std::vector<std::string> assumptions_{"All lines come from one run of one job."};
};

}  // namespace

RecordCheck check_log(const HangLog& log, const NcclSettings& settings, const SearchOptions& options) {
    return LogChecker(log, settings, options).check();
}

}  // namespace rankcast
