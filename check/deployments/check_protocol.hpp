#pragma once

#include "check/explorer/explanation.hpp"
#include "check/explorer/search.hpp"
#include "deployment/deployment.hpp"

namespace rankcast {

/// Of coupled replicas, two get requests and one more stands for all that idle.
inline constexpr int most_explored_replicas = 3;

/// What `--worker-ranks any` tried.
struct OrderCounts {
    std::int64_t tried = 0;
    std::int64_t with_wrong_roles = 0;
    std::int64_t failing = 0;
    bool are_all = true;  ///< if not, they are a sample, or those before the budget ended
};

struct ProtocolCheck {
    Exploration exploration;
    std::optional<OrderCounts> orders;
};

/// Explores a DP group's front ends and workers, which run `programs`. DP groups are alike and share no operation,
/// so one speaks for all. The deployment must have been placed.
ProtocolCheck check_protocol(const Deployment& deployment, const std::vector<Program>& programs,
                             const SearchOptions& options);

}  // namespace rankcast
