#pragma once

#include "engine/core/kv_blocks.hpp"

namespace rankcast {

/// A block of the `Checkpointed` layers. They may need several for the same tokens, each in a lane from 1 up.
struct SideBlock {
    int index = 0;  ///< of the sequence's block that it goes with
    int lane = 0;
    BlockId id = no_block;

    bool operator==(const SideBlock&) const = default;
};

/// What `Checkpoints` keeps for a sequence. Each place counts blocks from its first token.
struct SequenceCheckpoints {
    std::vector<SideBlock> blocks;  ///< in a shared pool, by index
    int end = 0;                    ///< of those that it has been given
    int hit = 0;                    ///< that it started from
    int junction = 0;               ///< see `CacheHit`
    int last = 0;                   ///< checkpoint that it has published or started from

    bool operator==(const SequenceCheckpoints&) const = default;
};

/// A request that has been admitted.
struct Sequence {
    Request request;
    int computed_tokens = 0;  ///< advanced when scheduled, so that a prompt's chunks can follow each other
    int generated_tokens = 0;
    int cacheable_tokens = 0;  ///< of the computed: those whose values the front end knew when it last looked
    int entries_in_flight = 0;
    int tokens_in_flight = 0;
    int tokens_due = 0;          ///< those entries that sample
    int newest_batch = 0;        ///< the tag of the last batch that it was in
    bool is_prefilling = false;  ///< since it was admitted or resumed, no batch has been formed that samples for it
    bool is_loading = false;     ///< from host memory. It then waits again, and finds those blocks cached.
    bool was_preempted = false;  ///< before that load
    bool has_ended = false;
    BlockTable table;
    BlockTable side_table;  ///< see `SchedulerConfig::side_blocks`
    SequenceCheckpoints checkpoints;

    int known_tokens() const { return request.prompt_tokens + generated_tokens; }
    /// The last output token is never fed back.
    int tokens_left_to_compute() const { return request.total_tokens() - 1 - computed_tokens; }
    /// Whether all that it owes is the token that it last sampled, or the one after a prompt computed elsewhere.
    bool is_decoding() const {
        return !is_prefilling || (computed_tokens + 1 == known_tokens() && generated_tokens > 0);
    }
    bool operator==(const Sequence&) const = default;
};

}  // namespace rankcast
