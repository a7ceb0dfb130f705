#pragma once

#include <cstdint>

#include "engine/cpu/host_device.hpp"
#include "engine/cpu/paged_cache.hpp"

namespace rankcast::cpu {

/// The most queries of a task. They take turns at each span of keys while it is in the nearest cache.
inline constexpr int attention_task_rows = 16;

/// Consecutive rows of one sequence, and the query heads that share one KV head.
struct AttentionTask {
    const PagedCache& cache;
    const AttentionLayout& layout;
    const StepRow& first_row;
    int rows = 0;
    int kv_head = 0;
    const float* qkv = nullptr;  ///< at the first row, as is `out`
    float* out = nullptr;
    float* scratch = nullptr;  ///< `attention_scratch_values` of them
};

std::int64_t attention_scratch_values(const AttentionLayout& layout);

/// Online softmax over spans of keys that start at fixed positions of the sequence. Each query goes through the
/// same operations whatever else is in its task, and wherever its blocks lie.
void attend_task(const AttentionTask& task);

}  // namespace rankcast::cpu
