#include "check/logs/first_collective.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "check/explorer/wait_graph.hpp"
#include "check/logs/signatures.hpp"

namespace rankcast {
namespace {

/// The ranks that timed out in the first collective of a group, if all that the log knows of did.
std::vector<int> ranks_timed_out_in_first(const HangLog& log, const JobProgress& progress) {
    std::set<int> stuck;
    std::set<int> known;
    for (const RankProgress& row : progress.rows) {
        known.insert(row.rank);
        if (row.last_completed > 0) return {};
        if (!row.timed_out || !row.timed_out->seq) continue;
        if (row.timed_out->seq > 1 || row.timed_out->op == "send" || row.timed_out->op == "recv") return {};
        stuck.insert(row.rank);
    }
    if (stuck.empty()) return {};
    int size = *known.rbegin() + 1;
    for (const NcclHandle& handle : log.nccl.handles) size = std::max(size, handle.size);
    const std::int64_t seen = std::ssize(stuck) + log.watchdog.hidden_repeats;
    return seen > 1 && seen >= size ? std::vector(stuck.begin(), stuck.end()) : std::vector<int>();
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
    const std::vector<int> ranks = ranks_timed_out_in_first(log, progress);
    const NcclLines& nccl = log.nccl;
    const bool may_be_cut = ranks.empty();
    if (may_be_cut && !(nccl.p2p_origin && (is_in_set_up || ends_at_first_all_reduce(nccl)))) return std::nullopt;
    const bool is_without_p2p = !nccl.p2p_origin && nccl.has_other_transport;
    const Signature& signature = signature_named(is_without_p2p ? "first-collective-stuck" : "pcie-acs");
    const std::string path =
        nccl.p2p_origin
            ? fmt::format("NCCL connected the GPUs peer-to-peer ({}).", log.origins.label(*nccl.p2p_origin))
        : is_without_p2p ? "NCCL's lines show no peer-to-peer connection."
                         : "The log does not show whether NCCL went peer-to-peer. NCCL_DEBUG=INFO prints that.";
    return Finding{
        signature.id,
        Severity::warning,
        fmt::format("{}. {}. See {}",
                    may_be_cut ? "The log ends at the ranks' first all-reduce, unless it was cut short"
                               : fmt::format("Each of {} timed out in its first collective", name_ranks(ranks)),
                    signature.message, signature.source),
        signature.fix_for(LoggingEngine::any),
        ranks,
        "\n  " + path};
}

}  // namespace rankcast
