#pragma once

#include <memory>
#include <vector>

#include "engine/device/device.hpp"

namespace rankcast {

/// `portable` never uses the AVX512-BF16 instructions, so that tests reach the other kernels on any CPU.
enum class InstructionSet { best, portable };

struct CpuOptions {
    Precision precision = Precision::bfloat16;
    int threads = 1;
    /// Thread `i` is pinned to `pinned_cores[i]`; the caller is thread 0. Empty pins nothing.
    std::vector<int> pinned_cores;
    InstructionSet instructions = InstructionSet::best;
};

/// The tuned kernels. Their results have the same bits under any batching, chunking and number of threads.
std::unique_ptr<Device> make_cpu_device(const CpuOptions& options);

/// Plain Eigen kernels that the tuned ones are tested against. They hold weights and the KV cache as float32.
std::unique_ptr<Device> make_reference_device(Precision precision);

}  // namespace rankcast
