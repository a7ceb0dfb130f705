#include "sim/screen/quick_scheduler.hpp"

#include <cmath>

namespace rankcast {
namespace {

/// Of what the running sequences will yet take, the share that must be free for another to start.
double reserved_share(Admission admission) {
    switch (admission) {
        case Admission::no_evict:
            return 1;
        case Admission::projected_peak:
        case Admission::expected_output:
            return 0.4;
        default:
            return 0;
    }
}

}  // namespace

QuickScheduler::QuickScheduler(const SchedulerConfig& config, const Setup& setup, const LoadShare& share)
    : config_(config),
      decoding_config_(config),
      share_(share),
      requests_(*share.load.requests),
      prompts_go_alone_(config.policy == PolicyKind::sglang ||
                        (config.policy == PolicyKind::vllm_v0 && !config.chunked_prefill)),
      most_running_(config.most_running_sequences()),
      most_in_batch_(std::max(
          1, config.policy == PolicyKind::vllm_v1 ? most_running_ : most_running_ / config.pipeline_depth)),
      free_blocks_(config.usable_blocks()) {
    decoding_config_.token_budget = 1;
    most_in_batch_ = std::clamp(config.token_budget / (1 + config.draft_tokens), 1, most_in_batch_);
    if (!setup.speculation) return;
    double mean_square = 1;
    for (int draft = 1; draft <= config.draft_tokens; ++draft) {
        const double chance = std::pow(setup.speculation->acceptance_rate, draft);
        tokens_per_step_ += chance;
        mean_square += (2 * draft + 1) * chance;
    }
    step_variance_ = std::max(0.0, mean_square - tokens_per_step_ * tokens_per_step_);
}

int QuickScheduler::output_tokens(RequestId id) const {
    return share_.load.pool_role == PoolRole::prefill ? 1 : requests_[id].output_tokens;
}

/// A prefix that every request has is held only once.
double QuickScheduler::blocks_for(RequestId id, int tokens) const {
    const bool is_shared = !share_.cached_tokens.empty() && share_.load.prefixes->size() == 1;
    const double blocks = config_.has_unlike_layers() || config_.drops_blocks_outside_window
                              ? decoding_config_.peak_blocks(tokens)
                              : 1.0 * tokens / config_.block_tokens + 0.5;
    return is_shared ? std::max(1.0, blocks - 1.0 * share_.cached_tokens[id] / config_.block_tokens) : blocks;
}

int QuickScheduler::cached_tokens(const Waiting& waiting) const {
    if (share_.load.pool_role == PoolRole::decode && waiting.evicted_at_blocks < 0) return waiting.known_tokens - 1;
    if (!config_.caches_prefixes) return 0;
    double tokens = share_.cached_tokens.empty() ? 0 : share_.cached_tokens[waiting.id];
    if (waiting.evicted_at_blocks >= 0) {
        // The cache was full, so each block that was taken since was one of its own.
        const double lost_blocks = taken_blocks_ - waiting.evicted_at_blocks;
        tokens = std::max(tokens, waiting.known_tokens - lost_blocks * config_.block_tokens);
    }
    return std::min(static_cast<int>(tokens), waiting.known_tokens - 1) / config_.block_tokens *
           config_.block_tokens;
}

void QuickScheduler::add(const Request& request) {
    waiting_.push_back({request.id, request.prompt_tokens});
    waiting_tokens_ += request.prompt_tokens;
}

bool QuickScheduler::has_room_for(const Waiting& waiting, int leaving) const {
    if (running_ + leaving >= most_running_) return false;
    const double share = reserved_share(config_.admission);
    const int tokens =
        share == 0 ? waiting.known_tokens : requests_[waiting.id].prompt_tokens + output_tokens(waiting.id);
    return running_ == 0 || blocks_for(waiting.id, tokens) + share * promised_blocks_ <= free_blocks_;
}

void QuickScheduler::take_blocks(double blocks) {
    free_blocks_ -= blocks;
    promised_blocks_ -= blocks;
    taken_blocks_ += blocks;
}

BatchHeader QuickScheduler::decode_header(const DecodeSet& decodes, double steps_on) const {
    DecodeSet::Size size = decodes.size();
    size.add(decodes.growth(), steps_on);
    const int count = decodes.count();
    BatchHeader header{BatchHeader::Kind::serve, count * (1 + config_.draft_tokens), count, count, count};
    header.drafts = count * config_.draft_tokens;
    if (count == 0) return header;
    header.full.decode_context_tokens = static_cast<std::int64_t>(size.context_tokens);
    header.windowed.decode_context_tokens = static_cast<std::int64_t>(size.windowed_tokens);
    return header;
}

/// False if it had to preempt.
bool QuickScheduler::add_decodes(QuickBatch& batch) {
    DecodeSet& decodes = batch.decodes;
    decodes.fill_from(ready_, most_in_batch_);
    bool has_room = true;
    while (decodes.growth().blocks > free_blocks_ && decodes.count() > 0 && running_ > 1 &&
           config_.admission != Admission::no_evict) {
        const DecodeSet::Member victim = decodes.take_newest();
        const LoadRequest& request = requests_[victim.id];
        const int known_tokens = std::clamp(static_cast<int>(victim.now().context_tokens),
                                            request.prompt_tokens + 1, request.total_tokens() - 1);
        waiting_.insert(config_.policy == PolicyKind::sglang ? waiting_.end() : waiting_.begin(),
                        {victim.id, known_tokens, taken_blocks_});
        waiting_tokens_ += known_tokens;
        free_blocks_ += victim.now().blocks;
        promised_blocks_ -= victim.at_end.blocks - victim.now().blocks;
        --running_;
        ++counts_.preemptions;
        has_room = false;
    }
    take_blocks(decodes.growth().blocks);
    batch.header = decode_header(decodes);
    return has_room;
}

/// vLLM shares a light backlog of prompts out among a pipeline's stages.
int QuickScheduler::token_budget(const BatchHeader& header) const {
    if (config_.policy != PolicyKind::vllm_v1 || config_.pipeline_depth == 1 || !config_.chunked_prefill ||
        config_.least_split_prefill_tokens == 0 || config_.cuts_chunks_at_blocks())
        return config_.token_budget;
    const std::int64_t share = std::max<std::int64_t>(
        config_.least_split_prefill_tokens,
        divide_rounding_up<std::int64_t>(prompt_tokens_left_ + waiting_tokens_, config_.pipeline_depth));
    return static_cast<int>(
        std::min<std::int64_t>(config_.token_budget, share + std::max(header.tokens, running_)));
}

void QuickScheduler::add_prompts(QuickBatch& batch, int leaving) {
    BatchHeader& header = batch.header;
    for (const int budget = token_budget(header); header.tokens < budget && header.sequences < most_in_batch_;) {
        if (prompt_tokens_left_ == 0) {
            if (waiting_.empty() || !has_room_for(waiting_.front(), leaving)) return;
            const Waiting next = waiting_.front();
            const int cached = cached_tokens(next);
            const int owed_tokens = next.known_tokens - cached;
            if (!config_.chunked_prefill && owed_tokens > budget - header.tokens && owed_tokens <= budget) return;
            waiting_.pop_front();
            waiting_tokens_ -= next.known_tokens;
            prompt_ = {next.id, next.known_tokens};
            prompt_tokens_left_ = owed_tokens;
            ++running_;
            promised_blocks_ += blocks_for(next.id, requests_[next.id].prompt_tokens + output_tokens(next.id));
            take_blocks(blocks_for(next.id, next.known_tokens));
            if (next.evicted_at_blocks < 0) counts_.cached_prompt_tokens += cached;
        }
        const int tokens = std::min(prompt_tokens_left_, budget - header.tokens);
        const BatchEntry entry{.position = prompt_.known_tokens - prompt_tokens_left_,
                               .tokens = tokens,
                               .samples = tokens == prompt_tokens_left_,
                               .is_decode = share_.load.pool_role == PoolRole::decode && prompt_tokens_left_ == 1};
        entry.count_in(header, config_.attended_tokens());
        prompt_tokens_left_ -= tokens;
        if (entry.samples) batch.ending_prompts.push_back(prompt_);
    }
}

void QuickScheduler::form(QuickBatch& batch, bool is_ahead) {
    const int leaving = is_ahead ? just_ended_ : 0;
    const bool has_prompts = prompt_tokens_left_ > 0 || !waiting_.empty();
    batch.header = {.kind = BatchHeader::Kind::serve};
    if (prompts_go_alone_ && share_.load.pool_role != PoolRole::decode) {
        if (has_prompts) add_prompts(batch, leaving);
        if (batch.header.is_empty()) add_decodes(batch);
    } else if ((ready_.count() == 0 || add_decodes(batch) || batch.header.is_empty()) && has_prompts) {
        add_prompts(batch, leaving);
    }
}

/// With drafts, the steps that so many tokens take are a sum of many draws, and so nearly normal.
int QuickScheduler::decode_steps(RequestId id, int tokens) const {
    if (config_.draft_tokens == 0) return tokens;
    const double mean = tokens / tokens_per_step_;
    const double deviations = 2 * (uniform_at(id, 0) + uniform_at(id, 1) + uniform_at(id, 2) - 1.5);
    const double steps = mean + deviations * std::sqrt(mean * step_variance_) / tokens_per_step_;
    return std::clamp(static_cast<int>(std::ceil(steps)), 1, tokens);
}

void QuickScheduler::start_decoding(const QuickBatch::Prompt& prompt, int tokens_left) {
    const int steps = decode_steps(prompt.id, tokens_left);
    const auto size_at = [&](int context_tokens, int held_tokens) {
        return DecodeSet::Size{1.0 * context_tokens, 1.0 * std::min(context_tokens, config_.attended_tokens()),
                               blocks_for(prompt.id, held_tokens)};
    };
    const int total_tokens = requests_[prompt.id].total_tokens();
    DecodeSet::Member member{prompt.id, steps, size_at(total_tokens, total_tokens)};
    member.growth.add(member.at_end, 1.0 / steps);
    member.growth.add(size_at(prompt.known_tokens + 1, prompt.known_tokens), -1.0 / steps);
    ready_.add(member);
}

void QuickScheduler::end(double blocks) {
    free_blocks_ += blocks;
    --running_;
    ++just_ended_;
}

void QuickScheduler::finish(QuickBatch& batch, std::vector<Delivery>& deliveries) {
    just_ended_ = 0;
    const auto deliver_last = [&](RequestId id) { deliveries.push_back({id, false, true, output_tokens(id) - 2}); };
    if (DecodeSet& decodes = batch.decodes; decodes.count() > 0) {
        decodes.run(1);
        while (decodes.count() > 0 && decodes.steps_left() == 0) {
            const DecodeSet::Member ended = decodes.take_first_to_end();
            deliver_last(ended.id);
            end(ended.at_end.blocks);
        }
        ready_.fill_from(decodes, std::numeric_limits<int>::max());
    }
    for (const QuickBatch::Prompt& prompt : batch.ending_prompts) {
        const int prompt_tokens = requests_[prompt.id].prompt_tokens;
        const int tokens_left = prompt_tokens + output_tokens(prompt.id) - prompt.known_tokens - 1;
        if (prompt.known_tokens == prompt_tokens) {
            deliveries.push_back({prompt.id, true, tokens_left == 0});
        } else if (tokens_left == 0) {
            deliver_last(prompt.id);
        }
        if (tokens_left > 0) {
            start_decoding(prompt, tokens_left);
            continue;
        }
        take_blocks(blocks_for(prompt.id, prompt.known_tokens + 1) - blocks_for(prompt.id, prompt.known_tokens));
        end(blocks_for(prompt.id, prompt.known_tokens + 1));
    }
    batch.ending_prompts.clear();
}

int QuickScheduler::steady_steps(const QuickBatch& batch, int batches_in_flight) const {
    if (!batch.ending_prompts.empty() || prompt_tokens_left_ > 0 || ready_.count() > 0) return 0;
    const bool is_full = batch.decodes.count() >= most_in_batch_ && batches_in_flight == config_.pipeline_depth;
    if (!waiting_.empty() && !is_full && has_room_for(waiting_.front(), 0)) return 0;
    if (batch.decodes.count() == 0) return std::numeric_limits<int>::max();
    const double growth_blocks = batch.decodes.growth().blocks * batches_in_flight;
    const int steps = batch.decodes.steps_left() - 1;
    if (steps * growth_blocks <= free_blocks_ || running_ == 1 || config_.admission == Admission::no_evict)
        return steps;
    return free_blocks_ > 0 ? static_cast<int>(free_blocks_ / growth_blocks) : 0;
}

void QuickScheduler::repeat(QuickBatch& batch, int steps) {
    batch.decodes.run(steps);
    take_blocks(batch.decodes.growth().blocks * steps);
}

}  // namespace rankcast
