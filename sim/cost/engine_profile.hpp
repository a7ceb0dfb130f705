#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/field.hpp"
#include "engine/core/scheduler.hpp"
#include "topologies/gpu_sheet.hpp"

namespace rankcast {

/// One version of a serving engine: its defaults and what its host code costs. The files under engines/ hold them.
struct EngineProfile {
    struct BatchLimits {
        std::int64_t least_memory_bytes = 0;
        std::string except_gpus;  ///< the start of the names of GPUs that skip this tier
        int tokens = 0;
        int sequences = 0;
    };

    std::string name;
    std::string version;  ///< as given; empty for the newest
    std::string description;

    Admission admission = Admission::preempt;
    bool chunked_prefill = true;
    bool prefill_first = false;  ///< without chunked prefill
    bool prefix_caching = false;
    std::vector<BatchLimits> batch_limits;  ///< largest GPUs first
    /// It refuses to start if a longest sequence does not fit, or if its limits contradict each other.
    bool checks_limits_at_start = false;

    double memory_utilization = 1;    ///< the share of a GPU that the engine may use
    double kv_free_fraction = 1;      ///< the share of what is then left that goes to the KV cache
    std::int64_t overhead_bytes = 0;  ///< the runtime's own buffers and graphs

    double host_step_s = 0;      ///< host time for each step that the GPU has to wait for
    double host_sequence_s = 0;  ///< and for each sequence in it
    double kernel_launch_s = 0;  ///< host time to launch a kernel outside a graph
    int graph_tokens = 0;        ///< the largest batch that runs as a graph
    bool graphs_cover_prefill = false;

    const BatchLimits& batch_limits_for(const GpuSheet& gpu) const;
};

EngineProfile load_engine_profile(const Field& name, const std::optional<Field>& version);

/// Each engine at its newest version.
std::vector<EngineProfile> engine_catalog();

}  // namespace rankcast
