#pragma once

#include "base/units.hpp"
#include "check/explorer/explanation.hpp"
#include "check/explorer/search.hpp"
#include "check/traces/script.hpp"

namespace rankcast {

/// The variables of a job that change what its calls do.
struct NcclSettings {
    std::int64_t buffer_bytes = 4 * mebibyte;  ///< NCCL_BUFFSIZE
    bool starts_in_host_order = false;         ///< NCCL_LAUNCH_ORDER_IMPLICIT
    bool launches_block = false;               ///< CUDA_LAUNCH_BLOCKING
    bool kernels_overlap = false;              ///< a GPU is trusted to run all the kernels that can start
};

/// A fault that appears even with buffered sends and kernels that overlap is certain. One that appears only without
/// them is `unsafe`.
Exploration check_trace(const OperationTrace& trace, const NcclSettings& settings, const SearchOptions& options);

}  // namespace rankcast
