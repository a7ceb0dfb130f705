#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "engine/core/scheduler.hpp"
#include "engine/device/sampling.hpp"

/// What passes between the HTTP server and the process of its engine, real or simulated. Times are `steady_s`.
namespace rankcast {

struct ServedRequest {
    RequestId id = 0;
    std::vector<std::int32_t> prompt;
    int most_tokens = 0;  ///< of the answer
    Sampling sampling;
    std::uint64_t draw_key = 0;
    std::vector<int> end_tokens;
    std::uint64_t cache_salt = 0;  ///< prompts share blocks only under the same
    double sent_s = 0;

    /// As a scheduler is given it.
    Request scheduled() const;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(id, prompt, most_tokens, sampling, draw_key, end_tokens, cache_salt, sent_s);
    }
};

struct EngineOrder {
    enum class Kind : std::uint8_t { start, abort, close };

    Kind kind = Kind::close;
    ServedRequest request;  ///< of an abort, only the id

    template <class Archive>
    void serialize(Archive& archive) {
        archive(kind, request);
    }
};

struct NewTokens {
    RequestId request = 0;
    int replica = 0;
    int count = 1;
    std::int32_t token = 0;  ///< a real engine sends one at a time, and a simulated one has none
    bool is_last = false;
    double due_s = 0;  ///< when the simulator has them leave

    template <class Archive>
    void serialize(Archive& archive) {
        archive(request, replica, count, token, is_last, due_s);
    }
};

struct ReplicaCapacity {
    int longest_sequence_tokens = 0;  ///< prompt and answer, alone in the KV cache
    int block_tokens = 0;
    int kv_blocks = 0;
    std::int64_t kv_cache_tokens = 0;
    bool caches_prefixes = false;
    bool only_prefills = false;  ///< so that an answer there has one token

    static ReplicaCapacity of(const SchedulerConfig& config, int max_model_len, bool only_prefills);

    template <class Archive>
    void serialize(Archive& archive) {
        archive(longest_sequence_tokens, block_tokens, kv_blocks, kv_cache_tokens, caches_prefixes, only_prefills);
    }
};

struct ReplicaGauges {
    int running = 0;
    int waiting = 0;
    double kv_usage = 0;
    std::int64_t preemptions = 0;
    std::int64_t new_prompt_tokens = 0;
    std::int64_t cached_prompt_tokens = 0;

    static ReplicaGauges of(const Scheduler& scheduler, std::int64_t preemptions, std::int64_t new_prompt_tokens,
                            std::int64_t cached_prompt_tokens);
    bool operator==(const ReplicaGauges&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(running, waiting, kv_usage, preemptions, new_prompt_tokens, cached_prompt_tokens);
    }
};

struct EngineNews {
    std::vector<ReplicaCapacity> capacities;  ///< only in the first, which says that it is ready
    std::vector<NewTokens> tokens;
    std::vector<ReplicaGauges> gauges;  ///< if they have changed

    bool is_empty() const { return capacities.empty() && tokens.empty() && gauges.empty(); }

    template <class Archive>
    void serialize(Archive& archive) {
        archive(capacities, tokens, gauges);
    }
};

/// Only whole pages can be shared.
Prefix prefix_of_prompt(std::span<const std::int32_t> token_ids, std::uint64_t salt = 0);

}  // namespace rankcast
