#pragma once

#include "check/explorer/explanation.hpp"

namespace rankcast {

/// The smaller side of a mismatch is the odd one only if the group's members whose calls are not on record could
/// not outvote it. A transfer has no members but its two ends.
void drop_culprits_without_majority(int members, Exploration& found);

}  // namespace rankcast
