#pragma once

#include <functional>
#include <limits>
#include <string>
#include <vector>

#include "check/explorer/comm_call.hpp"

namespace rankcast {

/// Stands among ranks for a replica's front end.
inline constexpr int front_end_rank = -1;

/// Ranks in one state. A rank whose group has several calls under way is in several.
struct Wait {
    std::vector<int> ranks;  ///< ascending, as is the next
    std::vector<int> awaited;
    std::string state;
    std::string brief_state;       ///< without what tells it from the same wait elsewhere; it folds a long list
    std::optional<CommCall> call;  ///< of the first rank, if the ranks are in one
};

/// A job's processes that are not ranks. They take the numbers after the last rank's.
struct Helpers {
    int first = std::numeric_limits<int>::max();
    std::vector<std::string> names;
};

/// `rank 3`, `ranks 0-3, 6`, `process 'EngineCore'` or `the front end`, cut short if it is long.
std::string name_ranks(const std::vector<int>& ascending, const Helpers& helpers = {});

/// Sorts calls that look for partners into waits, with no states yet, and has `describe` fill them in.
std::vector<Wait> waits_of(const std::vector<RankCall>& waiting, const CommWorld& world,
                           const std::function<void(const RankCall&, Wait&)>& describe);

/// Puts `rank` in the last of `waits` that has this state and waits for nobody, or in a new one.
void add_resting_rank(int rank, const std::string& state, std::vector<Wait>& waits);

/// The ranks at which all waiting ends: those that are awaited and wait for nobody, and in a cycle with no way out
/// those that are not where most are.
std::vector<int> find_wait_culprits(const std::vector<Wait>& waits);

/// Ranks that each wait for the next: a shortest cycle through `culprit`, which then comes first and last, or else
/// a longest chain that ends at it.
std::vector<int> wait_chain(const std::vector<Wait>& waits, int culprit);

/// Merges waits of the same brief state, if there are too many to read.
std::vector<Wait> folded(std::vector<Wait> waits);

}  // namespace rankcast
