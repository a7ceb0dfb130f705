#pragma once

#include <map>
#include <optional>
#include <string>
#include <utility>

#include "check/logs/nccl_lines.hpp"

namespace rankcast {

/// A process and a device: one process may drive several ranks.
using NcclGpu = std::pair<int, int>;

inline NcclGpu gpu_of(const NcclHandle& handle) {
    return {handle.process, handle.device};
}

struct NcclRanks {
    std::map<NcclGpu, int> by_gpu;
    std::string assumption;
};

/// NCCL's lines have no global rank: `[3]` in one is a device. Unset if nothing else gives the ranks.
std::optional<NcclRanks> number_nccl_ranks(const NcclLines& lines);

/// Whether two processes used the same GPU, as those of two runs would.
bool reuses_a_gpu(const NcclLines& lines);

}  // namespace rankcast
