#include "engine/core/kv_blocks.hpp"

#include <algorithm>

namespace rankcast {

bool KvBlockPool::take(BlockTable& table, int tokens) {
    const int needed = blocks_for(tokens) - table.end();
    if (needed > free_blocks()) return false;
    const int reused = std::min(needed, static_cast<int>(returned_.size()));
    table.blocks.insert(table.blocks.end(), returned_.end() - reused, returned_.end());
    returned_.resize(returned_.size() - reused);
    for (int taken = reused; taken < needed; ++taken) table.blocks.push_back(first_unused_++);
    return true;
}

void KvBlockPool::drop_before(BlockTable& table, int token) {
    const int dropped = token / block_tokens;
    if (dropped <= table.dropped) return;
    const auto end = table.blocks.begin() + (std::min(dropped, table.end()) - table.dropped);
    returned_.insert(returned_.end(), table.blocks.begin(), end);
    table.blocks.erase(table.blocks.begin(), end);
    table.dropped = dropped;
}

void KvBlockPool::release(BlockTable& table) {
    returned_.insert(returned_.end(), table.blocks.begin(), table.blocks.end());
    table.blocks.clear();
    table.dropped = 0;
}

}  // namespace rankcast
