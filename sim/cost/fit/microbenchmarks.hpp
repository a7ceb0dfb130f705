#pragma once

#include <string>
#include <vector>

#include "sim/cost/work.hpp"

/// Reads the tables that docs/accuracy.md describes into samples of ideal against measured time.
namespace rankcast {

struct KernelSample {
    IdealTime ideal;
    double measured_s = 0;
};

struct AllReduceSample {
    int ranks = 0;
    double message_bytes = 0;
    bool is_switched = false;
    double link_bytes_per_s = 0;
    double measured_s = 0;
};

/// One GPU, and the names that it has in the tables.
struct MeasuredGpu {
    std::string name;
    std::string file_suffix;
    std::string device;
};

GpuSheetPtr sheet_of(const std::string& name);

std::vector<KernelSample> matmul_samples(const std::string& folder, const MeasuredGpu& gpu, WeightDtype dtype);
std::vector<KernelSample> decode_attention_samples(const std::string& folder, const MeasuredGpu& gpu);
std::vector<KernelSample> prefill_attention_samples(const std::string& folder, const MeasuredGpu& gpu);
std::vector<KernelSample> elementwise_samples(const std::string& folder);
std::vector<AllReduceSample> nccl_samples(const std::string& folder, const MeasuredGpu& gpu);
std::vector<AllReduceSample> custom_all_reduce_samples(const std::string& folder, const MeasuredGpu& gpu);

}  // namespace rankcast
