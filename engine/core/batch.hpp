#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "loads/request.hpp"

namespace rankcast {

/// What one layer's attention must read and multiply for a batch.
struct AttentionWork {
    std::int64_t decode_context_tokens = 0;
    std::int64_t prefill_context_tokens = 0;
    std::int64_t prefill_pairs = 0;  ///< of a query and a key that it sees
    int growing_decodes = 0;         ///< decodes whose context would be a token longer in the next step

    [[gnu::always_inline]] void add(int position, int tokens, bool is_decode, int window) {
        if (is_decode) {
            decode_context_tokens += std::min(position + 1, window);
            growing_decodes += position + 1 < window ? 1 : 0;
        } else {
            prefill_context_tokens += std::min(position, window - 1) + tokens;
            prefill_pairs += pairs_before(position + tokens, window) - pairs_before(position, window);
        }
    }

    /// The keys that the queries at positions 0 to `end` - 1 see between them.
    static std::int64_t pairs_before(std::int64_t end, std::int64_t window) {
        const std::int64_t unclipped = std::min(end, window);
        return unclipped * (unclipped + 1) / 2 + (end - unclipped) * window;
    }

    bool operator==(const AttentionWork&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(decode_context_tokens, prefill_context_tokens, prefill_pairs, growing_decodes);
    }
};

/// All that a worker knows of a batch. Token ids and block tables travel beside it, through the executor.
struct BatchHeader {
    enum class Kind : std::uint8_t { stop, start_up, serve };

    Kind kind = Kind::stop;
    int tokens = 0;
    int sequences = 0;
    int decodes = 0;  ///< sequences that compute just the token that they last sampled, and its drafts
    int samples = 0;  ///< sequences that get a new token
    AttentionWork full;
    AttentionWork windowed;  ///< for layers with a sliding window or sparse attention; zero if the model has none
    int drafts = 0;          ///< of `tokens`: guesses that this step verifies
    /// What coupled replicas have agreed on: the largest of their batches, and their sum.
    int most_tokens = 0;
    int all_tokens = 0;

    int logit_rows() const { return samples + drafts; }
    bool is_empty() const { return tokens == 0; }
    bool is_decode_only() const { return decodes == sequences; }
    bool operator==(const BatchHeader&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(kind, tokens, sequences, decodes, samples, full, windowed, drafts, most_tokens, all_tokens);
    }
};

struct BatchEntry {
    int slot = 0;      ///< the sequence's place in the scheduler, which is reused once it ends
    int position = 0;  ///< of the first token computed
    int tokens = 0;
    bool samples = false;
    int drafts = 0;  ///< of `tokens`
    bool is_decode = false;

    /// `window_tokens` is 0 if the model has no such limit. It runs for each token of a simulation, where the
    /// compiler would make it a call.
    [[gnu::always_inline]] void count_in(BatchHeader& header, int window_tokens) const {
        header.drafts += drafts;
        header.tokens += tokens;
        header.sequences += 1;
        header.decodes += is_decode ? 1 : 0;
        header.samples += samples ? 1 : 0;
        header.full.add(position, tokens, is_decode, std::numeric_limits<int>::max());
        if (window_tokens > 0) header.windowed.add(position, tokens, is_decode, window_tokens);
    }

    bool operator==(const BatchEntry&) const = default;
};

struct Batch {
    BatchHeader header;
    std::vector<BatchEntry> entries;
    bool preempted = false;  ///< forming it evicted a sequence
    int tag = 0;             ///< tells it from the other batches in flight

    void clear() {
        header = {.kind = BatchHeader::Kind::serve};
        entries.clear();
        preempted = false;
    }

    bool operator==(const Batch&) const = default;
};

/// A request's room is ready, and its KV may be sent from a prefill replica or from host memory.
struct KvRequest {
    RequestId request = 0;
    int blocks = 0;  ///< that are not in this replica's cache already
};

/// What the core reports but does not remember, so that its state holds no statistics.
struct Events {
    std::vector<Delivery> deliveries;
    int preemptions = 0;
    std::int64_t new_prompt_tokens = 0;     ///< of the requests that this replica begins to prefill
    std::int64_t cached_prompt_tokens = 0;  ///< of those, which need not be computed
    std::vector<KvRequest> kv_requests;
    std::vector<KvRequest> host_loads;

    void clear() {
        deliveries.clear();
        kv_requests.clear();
        host_loads.clear();
        preemptions = 0;
        new_prompt_tokens = cached_prompt_tokens = 0;
    }
};

}  // namespace rankcast
