#pragma once

#include <array>
#include <map>

#include "engine/cuda/kernels/kernels.hpp"
#include "engine/cuda/memory.hpp"

namespace rankcast::cuda {

struct GpuBuffer final : Buffer {
    explicit GpuBuffer(std::int64_t size) : values(size) {}

    Array<Bf16> values;
};

inline Bf16* values_of(const Buffer& buffer, std::int64_t count, std::int64_t offset = 0) {
    return static_cast<const GpuBuffer&>(buffer).values.part(offset, count);
}

/// A rank's one stream, with its graphs and marks. Kernels, products, copies and NCCL calls all go to it.
class Stream {
public:
    Stream(bool overlaps_launches, WaitUntil wait);

    cudaStream_t handle() const { return queue_.stream; }

    /// While it is true, work that would be queued is left out, since the graph has it.
    bool is_replaying() const { return is_replaying_; }

    /// A grid cannot be empty.
    template <class Job>
    void run(cudaError_t (*launch)(const Queue&, int, const Job&), int count, const Job& job) const {
        if (count > 0 && !is_replaying_) check(launch(queue_, count, job), "launching a kernel");
    }

    template <class Value>
    void clear(const Array<Value>& values) const {
        check(cudaMemsetAsync(values.data(), 0, values.size() * sizeof(Value), handle()), "clearing a buffer");
    }

    /// Host memory must be pinned, and must stay as it is until the stream is idle.
    void copy(void* to, const void* from, std::int64_t bytes, cudaMemcpyKind kind) const;

    bool is_idle() const;
    void wait_until(const std::function<bool()>& is_done) const { wait_(is_done); }
    void wait_until_idle() const;

    void begin_capture() const;
    void end_capture(int key);
    void begin_replay(int key);
    void end_replay() { is_replaying_ = false; }
    void destroy_graphs() { graphs_.clear(); }

    void set_mark(int mark) const;
    bool has_reached(int mark) const;

private:
    std::shared_ptr<CUstream_st> stream_;
    Queue queue_;
    WaitUntil wait_;
    std::array<std::shared_ptr<CUevent_st>, GpuDevice::marks> marks_;
    std::map<int, std::shared_ptr<CUgraphExec_st>> graphs_;
    bool is_replaying_ = false;
};

}  // namespace rankcast::cuda
