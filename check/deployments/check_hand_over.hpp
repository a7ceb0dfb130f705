#pragma once

#include "check/explorer/explanation.hpp"
#include "check/explorer/search.hpp"
#include "deployment/deployment.hpp"

namespace rankcast {

/// Explores a replica of each pool, and the hand-over of KV between them. Both pools must have been placed.
Exploration check_hand_over(const Deployment& deployment, const SearchOptions& options);

}  // namespace rankcast
