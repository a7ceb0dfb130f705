#pragma once

#include <vector>

#include "check/traces/script.hpp"

namespace rankcast {

/// Another thread of the same rank. Until it is past `last_position` it can still run a statement whose order with
/// this one matters, and which no signal makes wait for this one.
struct Rival {
    int thread = 0;
    int last_position = 0;
};

/// By rank, then by the statement's position. A rank with one thread has no entries.
using Rivals = std::vector<std::vector<std::vector<Rival>>>;

/// With `orders_all_launches` the order of any two launches matters, whatever their streams.
Rivals find_rivals(const OperationTrace& trace, bool orders_all_launches);

}  // namespace rankcast
