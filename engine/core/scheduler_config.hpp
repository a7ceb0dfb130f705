#pragma once

#include <algorithm>
#include <array>
#include <string_view>

#include "base/units.hpp"
#include "engine/core/checkpoint_rules.hpp"
#include "engine/core/prompt_hold.hpp"
#include "loads/request.hpp"
#include "models/model.hpp"

namespace rankcast {

/// When a request may start.
enum class Admission {
    preempt,          ///< once its prompt fits; others are evicted later if need be
    no_evict,         ///< once its whole output fits beside the whole outputs of the others
    first_chunk,      ///< once the first chunk of its prompt fits
    expected_output,  ///< once its output fits beside a share of what the others have yet to generate
    projected_peak,   ///< once the cache holds them all to their ends, counting what each frees as it ends
};
inline constexpr std::array<std::string_view, 5> admission_names{"preempt", "no-evict", "first-chunk",
                                                                 "expected-output", "projected-peak"};

/// Whose way of forming batches to follow. Each has a file in policies/.
enum class PolicyKind { vllm_v1, vllm_v0, sglang, trtllm };
inline constexpr std::array<std::string_view, 4> policy_names{"vllm-v1", "vllm-v0", "sglang", "trtllm"};

/// All that decides a replica's batches, but its requests.
struct SchedulerConfig {
    int max_sequences = 1;  ///< in a batch
    int token_budget = 1;   ///< of a batch
    int kv_blocks = 0;      ///< with `unused_blocks`, as the engine counts them
    Admission admission = Admission::preempt;
    bool chunked_prefill = true;
    PolicyKind policy = PolicyKind::vllm_v1;
    int pipeline_depth = 1;  ///< the batches that the workers can have at once: one for each stage
    int window_tokens = 0;   ///< the model's sliding window; 0 if it has none
    bool drops_blocks_outside_window = false;
    bool caches_prefixes = false;
    bool is_asynchronous = false;  ///< one more batch is formed, before the tokens that it needs are back
    int draft_tokens = 0;          ///< that a decode verifies in each step
    /// In a model with unlike layers, a block is that of the layers that keep every token. The others draw on the
    /// same pool: windowed layers take this many blocks for each one in their window, and states a fixed number.
    double windowed_block_ratio = 0;
    int state_blocks = 0;
    int block_tokens = 16;  ///< in a KV block, which is also the unit in which prompts share a prefix
    int unused_blocks = 0;  ///< that the engine keeps back from requests
    /// A freed block that no request could match is reused at once, and does not push a cached one out.
    bool reuses_uncached_blocks_first = true;
    /// If not 0, a pipeline shares a light backlog of prompts out among its stages, in batches of at least so many.
    int least_split_prefill_tokens = 0;
    int selected_tokens = 0;      ///< that the model's sparse attention reads at most; 0 if it has none
    CheckpointRules checkpoints;  ///< if it caches prefixes
    PromptHoldRules prompt_hold;
    int host_blocks = 0;            ///< of the prefix cache's second tier. It needs a cache of plain layers.
    bool offloads_answers = false;  ///< to that tier, and not only prompts

    void follow_window_of(const Model& model) {
        window_tokens = model.window_tokens;
        selected_tokens = model.indexer.selected_tokens;
        drops_blocks_outside_window = model.every_layer_is_windowed();
    }
    /// Up to which a batch's header counts its `windowed` work; 0 if the model has no such limit.
    int attended_tokens() const { return selected_tokens > 0 ? selected_tokens : window_tokens; }

    /// In all the batches in flight together, as the policy reads `max_sequences`.
    int most_running_sequences() const;

    int usable_blocks() const { return std::max(0, kv_blocks - unused_blocks); }
    int blocks_for(int tokens) const { return divide_rounding_up(tokens, block_tokens); }
    bool has_unlike_layers() const { return windowed_block_ratio > 0 || state_blocks > 0; }
    /// What those other layers hold while a sequence computes the last `chunk_tokens` of its `tokens`, without the
    /// blocks of those that are checkpointed.
    int side_blocks(int tokens, int chunk_tokens) const;

    Checkpointed checkpointed() const { return caches_prefixes ? checkpoints.layers : Checkpointed::nothing; }
    /// Whether `side_blocks` counts windows.
    bool has_counted_windows() const { return windowed_block_ratio > 0 && checkpointed() != Checkpointed::windows; }
    bool cuts_chunks_at_blocks() const {
        return checkpointed() == Checkpointed::states && !checkpoints.at_every_block;
    }
    /// How far behind its own a token reads in the checkpointed layers. A state is that of the token before.
    int checkpoint_reach_tokens() const { return checkpointed() == Checkpointed::windows ? window_tokens - 1 : 1; }
    /// The blocks of the shared pool that they take for each of the other layers'.
    double checkpoint_lanes() const;
    /// For how many of the other layers' blocks they hold theirs at once, on the way to `tokens`.
    int peak_checkpoint_indices(int tokens) const;
    int peak_checkpoint_blocks(int tokens) const;

    /// The most blocks that a sequence holds on its way to `tokens`.
    int peak_blocks(int tokens) const;
    /// The last output token is never fed back, so it needs no room.
    int peak_blocks(const Request& request) const { return peak_blocks(request.total_tokens() - 1); }

    /// Whether the cache, with nothing else in it, can take a sequence to `tokens`.
    bool can_hold_alone(int tokens) const { return peak_blocks(tokens) <= usable_blocks(); }

    bool operator==(const SchedulerConfig&) const = default;
};

}  // namespace rankcast
