#include "engine/core/host_tier.hpp"

#include <algorithm>

namespace rankcast {

void HostTier::store(const Request& request, int blocks) {
    // A request's blocks leave from its end, so those that are here come first.
    std::vector<BlockId> held = cache_.find(request, 0, std::min(blocks, total_blocks_));
    for (const BlockId block : held) cache_.use(block);
    for (auto index = static_cast<int>(held.size()); index < std::min(blocks, total_blocks_); ++index) {
        const bool is_full = first_unused_ == total_blocks_;
        if (!is_full) cache_.add_block();
        held.push_back(is_full ? cache_.evict() : first_unused_++);
        cache_.publish(request, index, held.back());
    }
    std::for_each(held.rbegin(), held.rend(), [&](BlockId block) { cache_.leave(block); });
}

}  // namespace rankcast
