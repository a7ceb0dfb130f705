#pragma once

#include <vector>

#include "deployment/deployment.hpp"

namespace rankcast {

/// The requests that round-robin routing gives to the first `kept` of `replicas`, at their own times. Its rate
/// still counts the requests of all the replicas. A load that repeats can deal a replica the same few lengths again
/// and again, so unless requests share tokens, each takes the lengths of one that is dealt in the same round.
Load dealt_to_first(const Load& load, int kept, int replicas);

/// What one DP group gets of a deployment's load, which must have no conversations.
struct LoadShare {
    Load load;
    std::vector<int> cached_tokens;  ///< of each request's prefix; empty if no prefix is cached

    static LoadShare of(const Deployment& deployment, const Load& load);

    /// Its first requests, or all of them over and over. Each round finds as much cached as the first.
    LoadShare resized_to(int count) const;
    LoadShare at_rate(double rate_per_s) const { return {load.at_rate(rate_per_s), cached_tokens}; }
};

}  // namespace rankcast
