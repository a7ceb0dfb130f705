#include "engine/serve/incident.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

using Cause = Alarm::Cause;
using Health = RankState::Health;

Standstill standstill_around(int global_rank, const Job& job, const std::vector<RankReport>& rank_reports) {
    const Assignment& assignment = job.pool_of(global_rank).assignment;
    const int ranks = assignment.layout.dp_group_ranks();
    Standstill standstill{(global_rank - assignment.first_rank) / ranks * assignment.layout.dp_group_replicas()};
    const int first = assignment.global_rank(standstill.replica, 0);
    for (int rank = first; rank < first + ranks; ++rank) standstill.ranks.push_back(rank_reports[rank].state);
    for (const int rank : rank_reports.front().unanswered) {
        if (rank >= first && rank < first + ranks) standstill.unanswered.push_back(rank - first);
    }
    return standstill;
}

std::vector<int> ranks_that_are(Health health, const std::vector<RankReport>& rank_reports) {
    std::vector<int> ranks;
    for (int rank = 0; rank < std::ssize(rank_reports); ++rank) {
        if (rank_reports[rank].state.health == health) ranks.push_back(rank);
    }
    return ranks;
}

std::string name_processes(const std::vector<int>& ranks, const std::vector<MpiWorld::Process>& processes) {
    std::vector<std::string> names;
    names.reserve(ranks.size());
    for (const int rank : ranks)
        names.push_back(
            fmt::format("rank {} (process {} on {})", rank, processes[rank].pid, printable(processes[rank].host)));
    return fmt::format("{}", fmt::join(names, ", "));
}

/// A holder may rightly wait for its reader. A reader begins only when its holder is there, so it never waits long.
std::optional<Finding> explain_stuck_transfer(const Job& job, const std::vector<RankReport>& rank_reports) {
    std::vector<int> senders;
    std::vector<int> receivers;
    for (int rank = 0; rank < std::ssize(rank_reports); ++rank) {
        if (rank_reports[rank].is_moving_kv)
            (job.pool_of(rank).role == PoolRole::prefill ? senders : receivers).push_back(rank);
    }
    if (receivers.empty()) return std::nullopt;
    const auto named = [](const std::vector<int>& ranks) {
        return ranks.empty() ? "no rank" : (ranks.size() == 1 ? "rank " : "ranks ") + number_ranges(ranks);
    };
    Finding finding{
        "kv-transfer-stuck", Severity::error,
        fmt::format("A transfer of KV cache between the pools did not end in {:g} s. Sending: {}. Receiving: {}.",
                    job.options.watchdog_s, named(senders), named(receivers)),
        "check the link between those ranks; on GPUs, NCCL_DEBUG=INFO shows it and --comm mpi avoids NCCL",
        receivers};
    append(finding.ranks, senders);
    return finding;
}

RunResult judge(const Job& job, const std::vector<RankReport>& rank_reports,
                const std::vector<MpiWorld::Process>& processes) {
    const Alarm& alarm =
        std::max_element(rank_reports.begin(), rank_reports.end(), [](const auto& a, const auto& b) {
            return a.alarm.cause < b.alarm.cause;
        })->alarm;
    const auto incident = [&](Verdict verdict, const std::string& id, const std::vector<int>& culprits,
                              const std::string& what, const std::string& fix) {
        const int rank = culprits.empty() ? alarm.rank : culprits.front();
        return RunResult{
            verdict,
            {{id, Severity::error, what, fix, culprits,
              describe_waits(standstill_around(rank, job, rank_reports), job.pool_of(rank).assignment)}},
            culprits};
    };
    const Assignment& assignment = job.pool_of(alarm.rank).assignment;
    if (alarm.cause == Cause::no_tokens) return {Verdict::fails, {explain_missing_tokens(assignment)}};
    if (alarm.cause == Cause::failed) {
        return incident(
            Verdict::fails, alarm.fault.id, {alarm.rank},
            fmt::format("An error stopped {}: {}", name_processes({alarm.rank}, processes), alarm.fault.message),
            alarm.fault.fix);
    }
    if (const std::vector<int> dead = ranks_that_are(Health::dead, rank_reports); !dead.empty()) {
        return incident(Verdict::deadlock, "rank-died", dead,
                        fmt::format("The run stopped because {} died.", name_processes(dead, processes)),
                        "look in that host's system log for what ended it, such as the out-of-memory killer");
    }
    const std::vector<int> silent = ranks_that_are(Health::silent, rank_reports);
    if (!silent.empty() && alarm.cause != Cause::interrupted) {
        return incident(
            Verdict::deadlock, "rank-silent", silent,
            fmt::format("The run stopped because {} is not responding.", name_processes(silent, processes)),
            "check whether it is frozen, swapping or gone; if one kernel takes this long, raise --watchdog");
    }
    if (alarm.cause == Cause::interrupted || alarm.cause == Cause::terminated)
        return incident(Verdict::fails, "interrupted", silent, "The run was interrupted.", "start it again");
    if (alarm.cause == Cause::lost_peer)
        return incident(Verdict::fails, alarm.fault.id, {}, alarm.fault.message, alarm.fault.fix);
    if (alarm.cause == Cause::silent) {
        return incident(Verdict::deadlock, "rank-silent", {alarm.rank},
                        fmt::format("The run stopped because {} did not respond for {:g} s.",
                                    name_processes({alarm.rank}, processes), job.options.watchdog_s),
                        "if one kernel takes this long, raise --watchdog");
    }
    if (const std::optional<Finding>& stalled = rank_reports.front().stalled_hand_over)
        return {Verdict::deadlock, {*stalled}};
    if (const std::optional<Finding> stuck = explain_stuck_transfer(job, rank_reports);
        stuck && std::ranges::any_of(stuck->ranks,
                                     [&](int rank) { return job.replica_of(rank) == job.replica_of(alarm.rank); }))
        return {Verdict::deadlock, {*stuck}, stuck->ranks};
    const Standstill standstill = standstill_around(alarm.rank, job, rank_reports);
    return {Verdict::deadlock, {explain_hang(standstill, assignment)}, find_culprits(standstill, assignment)};
}

}  // namespace

void write_operation_trace(const Job& job, const std::vector<std::vector<LoggedOp>>& logs, RunResult& result) {
    std::error_code no_folder;
    const std::string path = job.options.trace_file.value_or(std::filesystem::temp_directory_path(no_folder) /
                                                             fmt::format("rankcast-trace-{}.jsonl", getpid()));
    std::vector<TracedPool> pools;
    for (const PoolJob* pool : job.pools()) pools.push_back({pool->layout(), pool->exchanges_all_to_all});
    try {
        write_text_file(path, as_operation_trace(logs, pools, result.verdict >= Verdict::deadlock));
        result.trace_file = path;
    } catch (const InputError& error) {
        // The explanation, or the tokens, matter more than the trace.
        result.findings.push_back(
            {"trace-not-written", Severity::warning, error.what(), "give another --trace-output"});
    }
}

RunResult explain_incident(const Job& job, const std::vector<RankReport>& rank_reports,
                           const std::vector<MpiWorld::Process>& processes) {
    RunResult result = judge(job, rank_reports, processes);
    std::vector<std::vector<LoggedOp>> logs;
    logs.reserve(rank_reports.size());
    for (const RankReport& rank_report : rank_reports) logs.push_back(rank_report.operations);
    write_operation_trace(job, logs, result);
    return result;
}

}  // namespace rankcast
