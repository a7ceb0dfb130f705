#include "check/readers/flight_blame.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"
#include "check/logs/mismatch_majority.hpp"

namespace rankcast {
namespace {

std::vector<int> ranks_of_finding(const std::vector<Finding>& findings, std::string_view id) {
    const auto found = std::ranges::find(findings, id, &Finding::id);
    return found == findings.end() ? std::vector<int>() : found->ranks;
}

/// A mismatch may have been moved to a communicator of only the ranks that recorded it, under the same name.
int members_of_mismatched_group(const Recording& recording, const Exploration& found) {
    const Wait& side = found.explanation.waits.front();
    const CommGroup& met = recording.world.communicators[side.call.value().communicator];
    const auto whole = std::ranges::find_if(recording.world.communicators, [&](const CommGroup& group) {
        return group.name == met.name && std::ranges::binary_search(group.ranks, side.ranks.front());
    });
    return static_cast<int>(whole->ranks.size());
}

void keep_proven_culprits(const std::vector<int>& absent, const std::vector<int>& unfollowed, Exploration& found) {
    std::set<int> doubted(absent.begin(), absent.end());
    doubted.insert(unfollowed.begin(), unfollowed.end());
    // A receive that we left out could have ended a cycle of waits.
    for (const Wait& wait : found.explanation.waits) {
        if (!unfollowed.empty() && !wait.awaited.empty()) doubted.insert(wait.ranks.begin(), wait.ranks.end());
    }
    const std::vector<int> awaited = found.culprit_ranks;
    if (std::erase_if(found.culprit_ranks, [&](int rank) { return doubted.contains(rank); }) == 0) return;
    const std::vector<Wait> waits = found.explanation.waits;
    found.explanation.chain.clear();
    found.explanation.set_waits(waits, found.culprit_ranks);
    Finding& finding = found.findings.front();
    const bool has_culprit = !found.culprit_ranks.empty();
    const std::string who = name_ranks(has_culprit ? found.culprit_ranks : awaited);
    if (has_culprit) {
        finding.message = fmt::format("The job hangs because of {}.", who);
        finding.fix = fmt::format(
            "check the logs and stack traces of {} for a crash, a held lock or a branch that skips the call", who);
        finding.ranks = found.culprit_ranks;
    } else {
        found.verdict = Verdict::unknown;
        finding = {"dumps-lack-cause", Severity::warning,
                   fmt::format("The waits lead to {}, and the dumps do not show what is pending there.", who),
                   fmt::format("gather the dumps of every node; if {} wrote none, check the logs there", who),
                   awaited};
    }
    finding.details = found.explanation.lines();
}

}  // namespace

Exploration check_flight_dumps(Recording recording, const NcclSettings& settings, const SearchOptions& options) {
    const OperationTrace trace = compile_trace(std::move(recording));
    Exploration found = check_trace(trace, settings, options);
    const std::vector<int> absent = ranks_of_finding(found.findings, "records-missing");
    const std::vector<int> unfollowed = ranks_of_finding(found.findings, unfollowed_calls_id);
    if (absent.empty() && unfollowed.empty()) return found;
    if (found.verdict == Verdict::ok) {
        found.verdict = Verdict::unknown;
        std::erase_if(found.findings, [](const Finding& finding) { return finding.id == "stall-unexplained"; });
    } else if (found.verdict == Verdict::mismatch) {
        drop_culprits_without_majority(members_of_mismatched_group(trace.recording, found), found);
    } else if (found.verdict > Verdict::unknown) {
        keep_proven_culprits(absent, unfollowed, found);
    }
    return found;
}

}  // namespace rankcast
