#include "check/logs/mismatch_majority.hpp"

#include <algorithm>

namespace rankcast {

void drop_culprits_without_majority(int members, Exploration& found) {
    const std::vector<Wait>& sides = found.explanation.waits;
    if (sides.front().call.value().is_transfer()) return;
    int unrecorded = members;
    std::vector<int> sizes{0, 0};
    for (const Wait& side : sides) unrecorded -= sizes.emplace_back(static_cast<int>(side.ranks.size()));
    std::sort(sizes.rbegin(), sizes.rend());
    if (unrecorded <= 0 || sizes[0] - sizes[1] > unrecorded) return;
    found.culprit_ranks.clear();
    found.explanation.chain.clear();
    Finding& finding = found.findings.front();
    finding.ranks.clear();
    finding.details = found.explanation.lines();
    finding.message =
        "The ranks make mismatched calls, which can hang, crash or corrupt data. Too few ranks are on record to "
        "tell which ones are wrong.";
}

}  // namespace rankcast
