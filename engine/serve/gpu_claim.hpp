#pragma once

#include <memory>
#include <vector>

#include "engine/comm/mpi_world.hpp"
#include "engine/device/gpu.hpp"
#include "engine/serve/job.hpp"

namespace rankcast {

/// Why this host's GPUs cannot take `ranks` ranks; nothing if they can.
std::vector<Finding> gpu_faults(int ranks, Comm comm);

struct GpuClaim {
    std::unique_ptr<GpuDevice> gpu;
    int sharers = 1;  ///< the ranks on it, this one included
};

/// Each host's ranks take its GPUs in order. Every rank must call it, and if any has none, all throw that one's
/// `GpuFault`.
GpuClaim claim_gpu(const MpiWorld& world, Comm comm);

/// Lowers each pool's KV blocks to what all its ranks have room for beside their weights, which must be loaded.
/// Every rank must call it.
void fit_kv_to_gpus(const Stage& stage, const GpuClaim& claim, const MpiWorld& world, Job& job);

}  // namespace rankcast
