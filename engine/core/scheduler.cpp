#include "engine/core/scheduler.hpp"

#include <algorithm>
#include <limits>

namespace rankcast {

bool Scheduler::schedule(Batch& batch, Events& events, std::optional<int> ripe_batch, bool holds_prompts) {
    batch.clear();
    BatchDraft draft{batch, events, config().token_budget, config().max_sequences, ripe_batch};
    draft.holds_prompts =
        holds_prompts && !queues_.running().empty() && !sequence(queues_.running().front()).is_prefilling;
    std::visit([&](auto& policy) { policy.form_batch(queues_, draft); }, policy_);
    queues_.end_batch();
    return !batch.entries.empty();
}

bool Scheduler::could_fill(int tokens) const {
    std::int64_t left = tokens - std::ssize(queues_.running()) * (1 + config().draft_tokens);
    for (auto next = queues_.waiting().begin(); left > 0 && next != queues_.waiting().end(); ++next)
        left -= queues_.known_tokens(*next);
    return left <= 0;
}

bool Scheduler::has_decode_to_form_ahead() const {
    return config().is_asynchronous && std::ranges::any_of(queues_.running(), [&](int slot) {
               return sequence(slot).tokens_due > 0 && sequence(slot).tokens_left_to_compute() > 0;
           });
}

int Scheduler::cached_tokens(const Request& request, int more_steps) const {
    const int tokens = tokens_cached_on_gpu(request, more_steps);
    return tokens + queues_.kv().blocks_on_host(request, request.prompt_tokens, tokens) * config().block_tokens;
}

int Scheduler::tokens_cached_on_gpu(const Request& request, int more_steps) const {
    const CacheHit hit = queues_.kv().find_cached(request, request.prompt_tokens);
    if (more_steps == 0 || hit.blocks.empty()) return queues_.kv().tokens_in(hit);
    int taken_blocks = 0;
    for (const int slot : queues_.running()) {
        const Sequence& running = sequence(slot);
        const int tokens = running.computed_tokens + std::min(more_steps, running.tokens_left_to_compute());
        taken_blocks += std::max(0, config().blocks_for(tokens) - running.table.end());
    }
    return queues_.kv().tokens_left_in(hit, taken_blocks);
}

AdmissionLimit Scheduler::admission_limit() const {
    if (!has_waiting()) return AdmissionLimit::none;
    return queues_.admission_limit(
        std::visit([&](const auto& policy) { return policy.most_running(config()); }, policy_));
}

int Scheduler::horizon(const Batch& batch, const Batch* ahead) const {
    const auto decodes_all = [&](const Batch& steady) {
        return steady.header.is_decode_only() && !steady.preempted &&
               steady.entries.size() == queues_.running().size();
    };
    if (!decodes_all(batch) || (config().is_asynchronous && (ahead == nullptr || !decodes_all(*ahead)))) return 1;
    const auto splits_decodes = [&](const auto& policy) {
        if constexpr (requires { policy.splits_decodes(queues_); }) return policy.splits_decodes(queues_);
        return false;
    };
    if (awaits_transfers() || std::visit(splits_decodes, policy_)) return 1;
    // With drafts, the step in which a block is given back is a matter of chance.
    const bool gives_blocks_back =
        config().drops_blocks_outside_window || config().checkpointed() != Checkpointed::nothing;
    if (config().draft_tokens > 0 && gives_blocks_back) return 1;
    const AdmissionLimit limit = admission_limit();
    if (limit == AdmissionLimit::token_budget) return 1;
    std::int64_t steps = std::numeric_limits<int>::max();
    if (limit == AdmissionLimit::kv_cache)
        steps = std::min(steps, std::int64_t{1} + queues_.decodes_while_kv_refuses());
    if (steps == 1) return 1;

    const int spare_blocks = queues_.kv().spare_blocks_each(batch.header.sequences);
    const int step_tokens = 1 + config().draft_tokens;
    const int tokens_in_flight = ahead == nullptr ? step_tokens : 2 * step_tokens;
    // Without drafts, the batch that is formed ahead may go without a sequence. With them it would have fewer.
    const int last_step_ahead = ahead != nullptr && config().draft_tokens == 0 ? 1 : 0;
    // Which cached blocks are evicted depends on the order in which others leave their windows.
    const bool must_drop_in_order = config().drops_blocks_outside_window && config().caches_prefixes;
    std::int64_t more_tokens = std::numeric_limits<int>::max() - 1;  // that any sequence may gain
    const auto allow = [&](std::int64_t tokens) { more_tokens = std::min(more_tokens, tokens); };
    for (const BatchEntry& entry : batch.entries) {
        const Sequence& running = sequence(entry.slot);
        if (running.has_ended || running.computed_tokens != entry.position + tokens_in_flight) return 1;
        allow(running.tokens_left_to_compute() + last_step_ahead);
        if (config().admission != Admission::no_evict) {
            allow((std::int64_t{running.table.end()} + spare_blocks) * config().block_tokens -
                  running.computed_tokens);
        }
        if (entry.position + 1 < config().selected_tokens) allow(config().selected_tokens - entry.position - 1);
        if (entry.position + 1 < config().window_tokens) {
            allow(config().window_tokens - entry.position - 1);
        } else if (must_drop_in_order) {
            return 1;
        }
    }
    return static_cast<int>(std::min(steps, 1 + more_tokens / step_tokens));
}

}  // namespace rankcast
