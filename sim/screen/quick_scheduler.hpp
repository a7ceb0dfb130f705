#pragma once

#include <deque>
#include <vector>

#include "engine/core/batch.hpp"
#include "sim/screen/decode_set.hpp"
#include "sim/screen/load_share.hpp"

namespace rankcast {

struct QuickBatch {
    struct Prompt {
        RequestId id = 0;
        int known_tokens = 0;  ///< more than its prompt if it was preempted
    };

    BatchHeader header;
    DecodeSet decodes;
    std::vector<Prompt> ending_prompts;
};

/// A replica's scheduler in outline, for screening: the engine's limits, its order of prompts and decodes, and its
/// KV cache as one sum. It has no blocks of its own, no checkpoints and no prompt hold.
class QuickScheduler {
public:
    struct Counts {
        std::int64_t cached_prompt_tokens = 0;
        std::int64_t preemptions = 0;
    };

    QuickScheduler(const SchedulerConfig& config, const Setup& setup, const LoadShare& share);

    void add(const Request& request);
    /// `batch` must be empty, and stays so if nothing can run. One that `is_ahead` was formed before the last came
    /// back, so the sequences that ended in that one still count.
    void form(QuickBatch& batch, bool is_ahead);
    /// Empties `batch`. It reports only a request's first token and its last.
    void finish(QuickBatch& batch, std::vector<Delivery>& deliveries);

    /// How many more times the batches in flight, which only decode, could be formed just as they are.
    int steady_steps(const QuickBatch& batch, int batches_in_flight) const;
    void repeat(QuickBatch& batch, int steps);
    /// The header of a batch that only decodes, so many steps on.
    BatchHeader decode_header(const DecodeSet& decodes, double steps_on = 0) const;

    bool has_waiting() const { return !waiting_.empty(); }
    bool has_idle_decodes() const { return ready_.count() > 0; }
    const Counts& counts() const { return counts_; }
    double tokens_per_step() const { return tokens_per_step_; }

private:
    struct Waiting {
        RequestId id = 0;
        int known_tokens = 0;
        double evicted_at_blocks = -1;  ///< of `taken_blocks_`, if it was preempted
    };

    int output_tokens(RequestId id) const;
    double blocks_for(RequestId id, int tokens) const;
    int cached_tokens(const Waiting& waiting) const;
    bool has_room_for(const Waiting& waiting, int leaving) const;
    void take_blocks(double blocks);
    bool add_decodes(QuickBatch& batch);
    void add_prompts(QuickBatch& batch, int leaving);
    int token_budget(const BatchHeader& header) const;
    int decode_steps(RequestId id, int tokens) const;
    void start_decoding(const QuickBatch::Prompt& prompt, int tokens_left);
    void end(double blocks);

    SchedulerConfig config_;
    SchedulerConfig decoding_config_;  ///< whose `peak_blocks` are those of a sequence that has no chunk in flight
    const LoadShare& share_;
    const std::vector<LoadRequest>& requests_;
    bool prompts_go_alone_;
    int most_running_;
    int most_in_batch_;
    double tokens_per_step_ = 1;
    double step_variance_ = 0;  ///< of those tokens

    std::deque<Waiting> waiting_;
    std::int64_t waiting_tokens_ = 0;
    QuickBatch::Prompt prompt_;  ///< the one that is being computed, if `prompt_tokens_left_` is not 0
    int prompt_tokens_left_ = 0;
    DecodeSet ready_;
    int running_ = 0;
    int just_ended_ = 0;
    double free_blocks_;
    double promised_blocks_ = 0;  ///< that the running sequences will yet take
    double taken_blocks_ = 0;     ///< ever, which ages what is cached
    Counts counts_;
};

}  // namespace rankcast
