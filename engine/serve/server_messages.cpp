#include "engine/serve/server_messages.hpp"

#include <ranges>

#include "engine/device/pages.hpp"
#include "loads/load.hpp"

namespace rankcast {

Prefix prefix_of_prompt(std::span<const std::int32_t> token_ids, std::uint64_t salt) {
    std::vector<std::uint64_t> page_ids(token_ids.size() / page_tokens, salt);
    for (std::size_t position = 0; position < page_ids.size() * page_tokens; ++position) {
        std::uint64_t& id = page_ids[position / page_tokens];
        id = random_at(id, token_ids[position]);
    }
    return prefix_of(page_ids, page_tokens, static_cast<int>(token_ids.size()));
}

Request ServedRequest::scheduled() const {
    Request request{id, static_cast<int>(prompt.size()), most_tokens};
    request.prefix_owner = std::make_shared<const Prefix>(prefix_of_prompt(prompt, cache_salt));
    request.prefix = request.prefix_owner.get();
    return request;
}

ReplicaCapacity ReplicaCapacity::of(const SchedulerConfig& config, int max_model_len, bool only_prefills) {
    // The last token is never fed back, so it needs no room.
    const auto lengths = std::views::iota(1, max_model_len + 1);
    const auto fits = [&](int tokens) { return config.can_hold_alone(tokens - 1); };
    return {static_cast<int>(std::ranges::partition_point(lengths, fits) - lengths.begin()),
            config.block_tokens,
            config.kv_blocks,
            std::int64_t{config.kv_blocks} * config.block_tokens,
            config.caches_prefixes,
            only_prefills};
}

ReplicaGauges ReplicaGauges::of(const Scheduler& scheduler, std::int64_t preemptions,
                                std::int64_t new_prompt_tokens, std::int64_t cached_prompt_tokens) {
    const double free_share = static_cast<double>(scheduler.free_blocks()) / scheduler.config().usable_blocks();
    return {scheduler.running_count(), scheduler.waiting_count(), 1 - free_share, preemptions,
            new_prompt_tokens,         cached_prompt_tokens};
}

}  // namespace rankcast
