#include "engine/core/kv_accounts.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace rankcast {

KvAccounts::KvAccounts(const SchedulerConfig& config) : config_(config), pool_(config) {
    if (config.checkpointed() != Checkpointed::nothing) checkpoints_.emplace(config);
    if (config.caches_prefixes && config.host_blocks > 0) host_.emplace(config.host_blocks, config.block_tokens);
    only_grows_ = only_grows(config);
}

CacheHit KvAccounts::find_cached(const Request& request, int known_tokens) const {
    CacheHit hit{pool_.find(request, 0, (known_tokens - 1) / config_.block_tokens)};
    if (checkpoints_) checkpoints_->find(request, hit, pool_);
    return hit;
}

bool KvAccounts::is_cached_past(const Request& request, int known_tokens, int tokens) const {
    const int next = tokens / config_.block_tokens;
    return !pool_.find(request, next, std::min(next + 1, (known_tokens - 1) / config_.block_tokens)).empty();
}

int KvAccounts::blocks_to_take(const Request& request, const CacheHit& hit, int tokens, int chunk_tokens) const {
    const int blocks =
        config_.peak_blocks(tokens) - (config_.drops_blocks_outside_window ? 0 : pool_.count_in_use(hit.blocks));
    if (!checkpoints_) return blocks;
    const int chunk_end = std::min(tokens, tokens_in(hit) + std::min(chunk_tokens, config_.token_budget));
    return blocks - config_.peak_checkpoint_blocks(tokens) +
           checkpoints_->blocks_to_take(request, hit, tokens, chunk_end, pool_);
}

int KvAccounts::least_blocks_to_take(const Request& request, int known_tokens, int tokens) const {
    const std::vector<BlockId> matched = pool_.find(request, 0, (known_tokens - 1) / config_.block_tokens);
    if (matched.empty()) return blocks_to_take(request, {}, tokens, 1);
    const int state_blocks = config_.cuts_chunks_at_blocks() ? static_cast<int>(config_.checkpoint_lanes()) : 0;
    return config_.blocks_for(tokens) - pool_.count_in_use(matched) + state_blocks;
}

bool KvAccounts::can_reserve(const Request& request, std::span<const Sequence> sequences) const {
    if (can_reserve_unshared(request)) return true;
    if (!config_.caches_prefixes || config_.drops_blocks_outside_window || frees_checkpoints()) return false;
    // That sum has a shared block once for each of its users. What they have yet to take has no such fault.
    std::int64_t needed = reserved_blocks_ + config_.peak_blocks(request);
    for (const Sequence& sequence : sequences)
        needed -= static_cast<int>(sequence.table.blocks.size()) + sequence.side_table.end();
    return needed - pool_.count_in_use(find_cached(request, request.prompt_tokens).blocks) <= pool_.free_blocks();
}

void KvAccounts::start_from(const CacheHit& hit, Sequence& sequence) {
    const int position = tokens_in(hit);
    const int first_needed = config_.drops_blocks_outside_window ? position + 1 - config_.window_tokens : 0;
    pool_.share(sequence.table, hit.blocks, std::max(0, first_needed) / config_.block_tokens);
    if (checkpoints_) checkpoints_->start_from(hit, sequence, pool_);
    sequence.computed_tokens = sequence.cacheable_tokens = position;
}

bool KvAccounts::fit_window_and_states(Sequence& sequence, int position, int tokens) {
    if (config_.drops_blocks_outside_window) {
        // Drafts that are still being verified may be taken back.
        const int settled = config_.draft_tokens > 0 ? std::min(position, sequence.known_tokens()) : position;
        pool_.drop_before(sequence.table, (settled + 1 - config_.window_tokens) / config_.block_tokens);
    }
    if (!config_.has_unlike_layers() && !checkpoints_) return true;
    const int side_blocks = config_.side_blocks(position + tokens, tokens);
    pool_.shrink(sequence.side_table, side_blocks);
    if (checkpoints_) {
        checkpoints_->drop_passed(sequence, position, pool_);
        // All or none, since a block that is taken evicts what it held.
        const int other_blocks = side_blocks - sequence.side_table.end() +
                                 std::max(0, config_.blocks_for(position + tokens) - sequence.table.end());
        if (other_blocks + checkpoints_->blocks_to_grow(sequence, position, tokens) > free_blocks()) return false;
        checkpoints_->grow(sequence, position, tokens, pool_);
    }
    return pool_.grow(sequence.side_table, side_blocks);
}

void KvAccounts::publish_prefix(Sequence& sequence, int position) {
    const int tokens = std::min(sequence.computed_tokens, sequence.request.prefix_tokens());
    pool_.publish(sequence.table, sequence.request, position / config_.block_tokens, tokens / config_.block_tokens);
    if (checkpoints_) checkpoints_->publish(sequence, tokens, pool_);
}

void KvAccounts::release(Sequence& sequence, bool may_return) {
    const int cached_end = sequence.cacheable_tokens / config_.block_tokens;
    // Nobody else can ask for its own tokens while it runs, so they need not be published before now.
    if (may_return) {
        pool_.publish(sequence.table, sequence.request, sequence.request.prefix_tokens() / config_.block_tokens,
                      cached_end);
    }
    // Until now the GPU had them, so it makes no difference that the engines copy them earlier.
    if (host_) {
        const int prompt_blocks = sequence.request.prompt_tokens / config_.block_tokens;
        host_->store(sequence.request, config_.offloads_answers ? cached_end : std::min(cached_end, prompt_blocks));
    }
    if (checkpoints_) checkpoints_->release(sequence, pool_);
    pool_.release(sequence.side_table, 0);
    pool_.release(sequence.table, cached_end);
    sequence.cacheable_tokens = 0;
}

int KvAccounts::checkpoint_blocks(const Sequence& sequence, int first_index) const {
    if (!frees_checkpoints()) return 0;
    return static_cast<int>(std::ranges::count_if(
        sequence.checkpoints.blocks, [&](const SideBlock& block) { return block.index >= first_index; }));
}

int KvAccounts::blocks_to_receive(const Sequence& sequence, int cached_blocks) const {
    const int drafts_states = config_.state_blocks / (1 + config_.draft_tokens) * config_.draft_tokens;
    return sequence.table.end() - std::max(cached_blocks, sequence.table.dropped) + sequence.side_table.end() -
           drafts_states + checkpoint_blocks(sequence, cached_blocks);
}

int KvAccounts::spare_blocks_each(int sequences) const {
    const double state_lanes = config_.checkpointed() == Checkpointed::states ? config_.checkpoint_lanes() : 0;
    return pool_.free_blocks() / sequences /
           (1 + static_cast<int>(std::ceil(config_.windowed_block_ratio + state_lanes)));
}

bool KvAccounts::changes_blocks(const Sequence& sequence, int position) const {
    const std::vector<SideBlock>& held = sequence.checkpoints.blocks;
    return position >= sequence.table.end() * config_.block_tokens || config_.has_counted_windows() ||
           (checkpoints_ && !held.empty() && position >= checkpoints_->position_that_drops(sequence, held.front()));
}

int KvAccounts::decodes_before_free(int blocks, std::span<const Sequence> sequences) const {
    if (!checkpoints_ || config_.has_counted_windows() || blocks <= free_blocks()) return 0;
    // Within the tokens of one block, each takes its next and gives back only what it holds now.
    std::array<int, 256> changes{};  // of the free blocks, by decode
    const int most_decodes = std::min<int>(config_.block_tokens, changes.size());
    const int least_taken = 1 + static_cast<int>(config_.checkpoint_lanes());
    for (const Sequence& sequence : sequences) {
        const int end_tokens = sequence.table.end() * config_.block_tokens;
        if (end_tokens == 0) continue;
        const auto note = [&](int position, int change) {
            const int decode = std::max(0, position - sequence.computed_tokens);
            if (decode < most_decodes) changes[decode] += change;
        };
        if (end_tokens < sequence.request.total_tokens() - 1) note(end_tokens, -least_taken);
        for (const SideBlock& block : sequence.checkpoints.blocks) {
            if (block.index * config_.block_tokens + config_.checkpoint_reach_tokens() > sequence.computed_tokens)
                break;
            note(checkpoints_->position_that_drops(sequence, block), 1);
        }
    }
    for (int decode = 0, free = free_blocks(); decode < most_decodes; ++decode) {
        if ((free += changes[decode]) >= blocks) return decode;
    }
    return most_decodes;
}

}  // namespace rankcast
