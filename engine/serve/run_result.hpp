#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/serve/timings.hpp"
#include "loads/metrics.hpp"

namespace rankcast {

/// What the real engine measured and generated.
struct RunResult {
    struct Output {
        std::string text;
        std::vector<std::int32_t> token_ids;

        template <class Archive>
        void serialize(Archive& archive) {
            archive(text, token_ids);
        }
    };

    struct RankMemory {
        std::int64_t weights = 0;
        std::int64_t kv_cache = 0;
        std::int64_t peak_resident = 0;

        template <class Archive>
        void serialize(Archive& archive) {
            archive(weights, kv_cache, peak_resident);
        }
    };

    Verdict verdict = Verdict::ok;
    std::vector<Finding> findings;
    std::vector<int> culprit_ranks;
    std::string trace_file;

    /// The rest is there only if the run reached its end.
    std::optional<Metrics> metrics;
    std::int64_t steps = 0;
    std::int64_t preemptions = 0;
    std::int64_t kv_cache_tokens = 0;
    /// Of prompt tokens, if the cache was on and had prefixes to hold.
    std::optional<double> prefix_cache_hit_rate;
    std::optional<std::int64_t> dummy_passes;  ///< among the steps, if replicas were coupled
    std::optional<double> mean_kv_transfer_s;  ///< between two pools, with any wait for their steps
    std::int64_t kv_transfer_bytes = 0;
    std::vector<Output> outputs;
    std::vector<RankMemory> memory;
    PhaseSeconds phases{};  ///< the mean of the ranks, without their waiting; not measured on GPUs

    template <class Archive>
    void serialize(Archive& archive) {
        archive(verdict, findings, culprit_ranks, trace_file, metrics, steps, preemptions, kv_cache_tokens,
                prefix_cache_hit_rate, dummy_passes, mean_kv_transfer_s, kv_transfer_bytes, outputs, memory,
                phases);
    }
};

}  // namespace rankcast
