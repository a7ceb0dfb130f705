#pragma once

#include "engine/core/prefix_cache.hpp"

namespace rankcast {

/// The prefix cache's second tier, in host memory. Like vLLM's and SGLang's it is written through: it takes a copy
/// of every block, even of those that stay on the GPU, and evicts the least recently used.
class HostTier {
public:
    HostTier(int blocks, int block_tokens) : total_blocks_(blocks), cache_(block_tokens) {}

    /// Keeps the request's first blocks, or as many of them as it could ever hold.
    void store(const Request& request, int blocks);
    /// How many of the request's blocks it has in a row, from `first` up to `end`.
    int count(const Request& request, int first, int end) const {
        return static_cast<int>(cache_.find(request, first, end).size());
    }

    bool operator==(const HostTier&) const = default;

private:
    int total_blocks_;
    BlockId first_unused_ = 0;
    PrefixCache cache_;
};

}  // namespace rankcast
