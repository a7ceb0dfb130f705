#include "engine/cuda/kernels/pages.cuh"

namespace rankcast::cuda {
namespace {

constexpr int page_threads = 128;

/// A thread block has one head's keys and values in one KV block, which follow each other on both sides.
__global__ void copy_pages(const CopyPages job) {
    follow_previous_kernel();
    const int values = 2 * page_values(job.layout);
    const auto head = static_cast<int>(blockIdx.y);
    Bf16* cached = job.cache + page_offset(job.layout, job.blocks[blockIdx.x], job.first_head + head);
    Bf16* packed = job.packed + (std::int64_t{blockIdx.x} * job.heads + head) * values;
    const auto* from = reinterpret_cast<const uint4*>(job.packs ? cached : packed);
    auto* to = reinterpret_cast<uint4*>(job.packs ? packed : cached);
    for (int vector = thread_index(); vector < values / vector_values; vector += page_threads)
        to[vector] = from[vector];
}

}  // namespace

cudaError_t launch_copy_pages(const Queue& queue, int blocks, const CopyPages& job) {
    return launch<copy_pages>(queue, dim3(blocks, job.heads), page_threads, job);
}

}  // namespace rankcast::cuda
