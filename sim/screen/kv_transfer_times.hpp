#pragma once

#include "sim/cost/kv_transfer.hpp"

namespace rankcast {

/// What the KV transfers between two pools take, if each has the route between their first replicas to itself.
class KvTransferTimes {
public:
    explicit KvTransferTimes(const Deployment& pools)
        : route_(kv_transfer_cost(pools, 0, 0)),
          block_tokens_(pools.replicas.front().scheduler.block_tokens),
          readers_(pools.layout.dp) {}

    double of_prompt_s(double tokens) const {
        const double blocks = tokens / block_tokens_;
        return route_.one_way(blocks, blocks * route_.traffic().flows.front().share).total_s();
    }

    /// A decode replica reads one request's KV at a time.
    double most_per_s(const Load& load) const {
        return readers_ / of_prompt_s(load.mean_prompt_tokens()) / load.accepted_share;
    }

private:
    TrafficCost route_;
    int block_tokens_;
    int readers_;
};

}  // namespace rankcast
