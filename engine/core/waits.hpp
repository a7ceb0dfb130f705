#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/core/assignment.hpp"
#include "engine/core/worker.hpp"

namespace rankcast {

/// The ranks of a replica that share `communicator` with `rank`: `size` of them, from `first`.
struct RankRange {
    int first = 0;
    int size = 0;
};
RankRange members_of(Communicator communicator, int rank, const Layout& layout);

/// The ranks that `rank` cannot go on without, in a replica where nothing can move.
std::vector<int> ranks_awaited(int rank, std::span<const Worker> workers, const Layout& layout);

/// Says who waits for whom in a replica where nothing can move. `unanswered` are the driven ranks that the
/// front end waits for. It only describes a hang that an executor has met.
Finding explain_hang(std::span<const Worker> workers, const std::vector<int>& unanswered,
                     const Assignment& assignment, int replica);

/// The front end took its tokens from a rank that samples none.
Finding explain_missing_tokens(const Assignment& assignment);

}  // namespace rankcast
