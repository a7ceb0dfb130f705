#pragma once

#include <string>
#include <vector>

#include "base/finding.hpp"
#include "check/explorer/wait_graph.hpp"

namespace rankcast {

/// How ranks came to a halt.
struct Explanation {
    std::vector<std::string> events;
    bool is_shortest = true;  ///< no run gets there in fewer events
    bool is_replayed = true;  ///< from the start of the ranks' programs
    std::vector<Wait> waits;
    std::vector<int> chain;  ///< see `wait_chain`
    Helpers helpers;

    /// Takes the waits, and their chain to the first of `culprits`.
    void set_waits(const std::vector<Wait>& unfolded, const std::vector<int>& culprits);

    /// Indented lines for a finding's message, each starting with a line break.
    std::string lines() const;
};

/// What the explorer found.
struct Exploration {
    Verdict verdict = Verdict::ok;
    std::vector<Finding> findings;
    std::vector<int> culprit_ranks;
    Explanation explanation;
    std::int64_t states = 0;
    std::vector<std::string> explored;  ///< sentences, as are the next
    std::vector<std::string> assumptions;
};

/// Calls that met and differ, sorted into kinds.
struct Disagreement {
    /// `describe` gives the state of a rank in such a call.
    Disagreement(const std::vector<RankCall>& calls, const std::function<std::string(const RankCall&)>& describe);

    bool differs_in_kind;     ///< they are not the same collective
    std::string aspect;       ///< in which they differ: `count`, `dtype and root`
    std::vector<Wait> sides;  ///< each of which waits for the others
    /// All but the largest side, or all if none is the largest.
    std::vector<int> culprits;
};

Finding budget_finding(std::int64_t states);

}  // namespace rankcast
