#pragma once

#include <cstdint>
#include <vector>

namespace rankcast {

using BlockId = std::int32_t;
inline constexpr int block_tokens = 16;

constexpr int blocks_for(int tokens) {
    return (tokens + block_tokens - 1) / block_tokens;
}

/// A sequence's KV blocks. Token `t` lies in `blocks[t / block_tokens - dropped]`.
struct BlockTable {
    std::vector<BlockId> blocks;
    int dropped = 0;  ///< leading blocks given back because they left the sliding window

    int end() const { return dropped + static_cast<int>(blocks.size()); }
    bool operator==(const BlockTable&) const = default;
};

/// The paged KV cache's blocks. Its memory grows with the most blocks ever in use, not with its size.
class KvBlockPool {
public:
    explicit KvBlockPool(int total_blocks) : total_blocks_(total_blocks) {}

    int free_blocks() const { return total_blocks_ - first_unused_ + static_cast<int>(returned_.size()); }

    /// Extends `table` to hold `tokens`, or changes nothing and returns false.
    bool grow(BlockTable& table, int tokens) { return blocks_for(tokens) <= table.end() || take(table, tokens); }

    /// Gives back the blocks that lie wholly before `token`.
    void drop_before(BlockTable& table, int token);

    void release(BlockTable& table);

    bool operator==(const KvBlockPool&) const = default;

private:
    bool take(BlockTable& table, int tokens);

    int total_blocks_;
    BlockId first_unused_ = 0;
    std::vector<BlockId> returned_;
};

}  // namespace rankcast
