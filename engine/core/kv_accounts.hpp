#pragma once

#include <span>
#include <vector>

#include "engine/core/checkpoints.hpp"
#include "engine/core/host_tier.hpp"

namespace rankcast {

/// What sequences need of the KV cache, hold in it and have been promised, whichever engine batches them. It alone
/// knows how sliding windows, states and shared prefixes change those numbers.
class KvAccounts {
public:
    explicit KvAccounts(const SchedulerConfig& config);

    int free_blocks() const { return pool_.free_blocks(); }
    /// The cached blocks that the request starts with. The last of its `known_tokens` is always computed, for its
    /// logits.
    CacheHit find_cached(const Request& request, int known_tokens) const;
    int tokens_in(const CacheHit& hit) const { return static_cast<int>(hit.blocks.size()) * config_.block_tokens; }
    /// Those that would be left, once `taken_blocks` more had been taken. Needs `only_grows`.
    int tokens_left_in(const CacheHit& hit, int taken_blocks) const {
        return pool_.count_surviving(hit.blocks, taken_blocks) * config_.block_tokens;
    }
    /// The blocks that host memory has after the first `cached_tokens`, but for that of the last known token.
    int blocks_on_host(const Request& request, int known_tokens, int cached_tokens) const {
        return host_ ? host_->count(request, cached_tokens / config_.block_tokens,
                                    (known_tokens - 1) / config_.block_tokens)
                     : 0;
    }
    /// Whether the two requests' tokens match to the end of that block. Needs a prefix cache.
    bool match_through(const Request& one, const Request& other, int block) const {
        return pool_.key_of(one, block) == pool_.key_of(other, block);
    }
    /// As `Checkpoints` describes these.
    bool is_being_written(const CacheHit& hit) const { return checkpoints_ && checkpoints_->is_being_written(hit); }
    int cut_chunk(const Request& request, int known_tokens, int junction, int position, int tokens) const {
        return checkpoints_ ? checkpoints_->cut_chunk(request, known_tokens, junction, position, tokens) : tokens;
    }
    /// Whether it could start with more than `tokens` of those, going by the next block alone.
    bool is_cached_past(const Request& request, int known_tokens, int tokens) const;

    /// The blocks that it must take from the free ones to hold its first `tokens`, if it starts from `hit` with
    /// a chunk of at most `chunk_tokens`.
    int blocks_to_take(const Request& request, const CacheHit& hit, int tokens, int chunk_tokens) const;
    /// Whether the request could reach its end beside `sequences`, were they all to reach theirs.
    bool can_reserve(const Request& request, std::span<const Sequence> sequences) const;
    /// A quick test for the same, which may fail where sequences share blocks.
    bool can_reserve_unshared(const Request& request) const {
        return reserved_blocks_ + config_.peak_blocks(request) <= config_.usable_blocks();
    }
    void reserve(const Request& request) { reserved_blocks_ += config_.peak_blocks(request); }
    void cancel_reservation(const Request& request) { reserved_blocks_ -= config_.peak_blocks(request); }

    /// Starts a sequence that holds no blocks from the end of `hit`.
    void start_from(const CacheHit& hit, Sequence& sequence);
    /// Whether a sequence's needs only ever rise, so that one with room in its last block need not `grow`.
    bool only_grows() const { return only_grows_; }
    static bool only_grows(const SchedulerConfig& config) {
        return !config.drops_blocks_outside_window && !config.has_unlike_layers() &&
               config.checkpointed() == Checkpointed::nothing;
    }
    /// Gives the sequence the blocks to compute `tokens` from `position`. False if too few are free.
    bool grow(Sequence& sequence, int position, int tokens) {
        return (only_grows_ || fit_window_and_states(sequence, position, tokens)) &&
               pool_.grow(sequence.table, config_.blocks_for(position + tokens));
    }
    /// Lets later requests share what the sequence has computed of its prefix, from `position` on.
    void publish(Sequence& sequence, int position) {
        if (position < sequence.request.prefix_tokens()) publish_prefix(sequence, position);
    }
    /// A batch has been formed.
    void end_batch() {
        if (checkpoints_) checkpoints_->end_batch(pool_);
    }
    /// `may_return` if the request or its conversation may yet ask for its own tokens.
    void release(Sequence& sequence, bool may_return);
    /// The blocks that `release` would free.
    int blocks_held_alone(const Sequence& sequence) const {
        return pool_.count_unshared(sequence.table) + sequence.side_table.end() + checkpoint_blocks(sequence, 0);
    }

    /// What another replica must send to fill the sequence's blocks, of which the first were cached here.
    int blocks_to_receive(const Sequence& sequence, int cached_blocks) const;
    /// How many more blocks of tokens each of so many sequences can count on, if all grow alike.
    int spare_blocks_each(int sequences) const;
    /// Whether decodes give blocks back beside cached ones, so that what is evicted depends on their order.
    bool frees_checkpoints() const { return config_.checkpoint_lanes() > 0; }
    /// Whether computing the token at `position` takes a block or gives one back.
    bool changes_blocks(const Sequence& sequence, int position) const;
    /// At least how many times all `sequences` that hold blocks can be given one more token, before a step finds
    /// `blocks` free. Needs `frees_checkpoints`.
    int decodes_before_free(int blocks, std::span<const Sequence> sequences) const;
    /// The fewest that `blocks_to_take` could come to, whatever is evicted.
    int least_blocks_to_take(const Request& request, int known_tokens, int tokens) const;

    bool operator==(const KvAccounts&) const = default;

private:
    bool fit_window_and_states(Sequence& sequence, int position, int tokens);
    void publish_prefix(Sequence& sequence, int position);
    int checkpoint_blocks(const Sequence& sequence, int first_index) const;

    SchedulerConfig config_;
    KvBlockPool pool_;
    std::optional<Checkpoints> checkpoints_;
    std::optional<HostTier> host_;
    bool only_grows_;
    std::int64_t reserved_blocks_ = 0;
};

}  // namespace rankcast
