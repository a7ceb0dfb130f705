#pragma once

#include <cstdint>
#include <vector>

namespace rankcast {

/// The caller's name for a request. The core only hands it back.
using RequestId = std::int32_t;

struct Request {
    RequestId id = 0;
    int prompt_tokens = 0;
    int output_tokens = 0;  ///< at most: an end-of-sequence token stops it sooner

    bool operator==(const Request&) const = default;
};

/// What one layer's attention must read and multiply for a batch.
struct AttentionWork {
    std::int64_t decode_context_tokens = 0;
    std::int64_t prefill_context_tokens = 0;
    std::int64_t prefill_pairs = 0;  ///< of a query and a key that it sees
    int growing_decodes = 0;         ///< decodes whose context would be a token longer in the next step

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
    int decodes = 0;  ///< sequences that compute just the token that they last sampled
    int samples = 0;  ///< sequences that get a new token
    AttentionWork full;
    AttentionWork windowed;  ///< for layers with a sliding window; zero if the model has none

    bool is_decode_only() const { return decodes == sequences; }
    bool operator==(const BatchHeader&) const = default;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(kind, tokens, sequences, decodes, samples, full, windowed);
    }
};

struct BatchEntry {
    int slot = 0;      ///< the sequence's place in the scheduler, which is reused once it ends
    int position = 0;  ///< of the first token computed
    int tokens = 0;
    bool samples = false;

    bool operator==(const BatchEntry&) const = default;
};

struct Batch {
    BatchHeader header;
    std::vector<BatchEntry> entries;
    bool preempted = false;  ///< forming it evicted a sequence

    bool operator==(const Batch&) const = default;
};

/// New tokens for a request: one for each step that the batch ran.
struct Delivery {
    RequestId request = 0;
    bool is_first = false;
    bool is_last = false;
};

/// What the core reports but does not remember, so that its state holds no statistics.
struct Events {
    std::vector<Delivery> deliveries;
    int preemptions = 0;

    void clear() {
        deliveries.clear();
        preemptions = 0;
    }
};

}  // namespace rankcast
