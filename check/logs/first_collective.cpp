#include "check/logs/first_collective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "check/explorer/wait_graph.hpp"
#include "check/logs/signatures.hpp"

namespace rankcast {
namespace {

/// The ranks that timed out in their first collective. None if any rank is known to be elsewhere.
std::vector<int> ranks_timed_out_in_first(const JobProgress& progress) {
    std::set<int> stuck;
    std::set<int> known;
    for (const RankProgress& row : progress.rows) {
        known.insert(row.rank);
        if (row.last_completed > 0) return {};
        if (!row.timed_out || !row.timed_out->seq) continue;
        if (row.timed_out->seq > 1 || row.timed_out->op == "send" || row.timed_out->op == "recv") return {};
        stuck.insert(row.rank);
    }
    return stuck == known ? std::vector(stuck.begin(), stuck.end()) : std::vector<int>();
}

std::string what_is_stuck(const std::vector<int>& ranks, const HangLog& log) {
    if (ranks.empty()) return "The log ends at the ranks' first all-reduce, unless it was cut short";
    const int size = std::max({2, ranks.back() + 1, log.nccl.largest_communicator()});
    if (std::ssize(ranks) + log.watchdog.hidden_repeats >= size)
        return "Every rank timed out in its first collective";
    return fmt::format(
        "The first collective timed out on {}, and the log does not show whether the others were in it",
        name_ranks(ranks));
}

/// Whether each member of NCCL's only communicator has logged one all-reduce, and nothing else.
bool ends_at_first_all_reduce(const NcclLines& nccl) {
    if (nccl.calls.empty() || std::ssize(nccl.calls) != nccl.handles[nccl.calls.front().handle].size) return false;
    std::set<int> handles;
    return nccl.calls.size() > 1 && std::ranges::all_of(nccl.calls, [&](const NcclCall& made) {
               return made.call.kind == CallKind::all_reduce && handles.insert(made.handle).second;
           });
}

}  // namespace

std::optional<Finding> first_collective_finding(const HangLog& log, const JobProgress& progress,
                                                bool is_in_set_up) {
    const std::vector<int> ranks = ranks_timed_out_in_first(progress);
    const NcclLines& nccl = log.nccl;
    if (ranks.empty() && !(nccl.p2p_origin && (is_in_set_up || ends_at_first_all_reduce(nccl))))
        return std::nullopt;
    const bool is_without_p2p = !nccl.p2p_origin && nccl.has_other_transport;
    const Signature& signature = signature_named(is_without_p2p ? "first-collective-stuck" : "pcie-acs");
    const std::string path =
        nccl.p2p_origin
            ? fmt::format("NCCL connected the GPUs peer-to-peer ({}).", log.origins.label(*nccl.p2p_origin))
        : is_without_p2p ? "NCCL's lines show no peer-to-peer connection."
                         : "The log does not show whether NCCL went peer-to-peer. NCCL_DEBUG=INFO prints that.";
    return Finding{signature.id,
                   Severity::warning,
                   fmt::format("{}. {}. See {}", what_is_stuck(ranks, log), signature.message, signature.source),
                   signature.fix_for(LoggingEngine::any),
                   ranks,
                   "\n  " + path};
}

}  // namespace rankcast
