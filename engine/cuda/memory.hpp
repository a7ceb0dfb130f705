#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <memory>

#include "engine/device/gpu.hpp"

namespace rankcast::cuda {

/// Throws `GpuFault` unless `status` is success. `activity` completes "CUDA failed while ...".
void check(cudaError_t status, const char* activity);

GpuDevice::Memory gpu_memory();

/// Pinned host memory is what the GPU can copy without holding the host.
enum class Place { gpu, pinned };

std::shared_ptr<void> allocate_bytes(Place place, std::int64_t bytes);

/// Values that start as garbage. Freeing them may block, so it never belongs in a step.
template <class Value, Place place = Place::gpu>
class Array {
public:
    Array() = default;
    explicit Array(std::int64_t size)
        : bytes_(allocate_bytes(place, size * static_cast<std::int64_t>(sizeof(Value)))), size_(size) {}

    Value* data() const { return static_cast<Value*>(bytes_.get()); }
    std::int64_t size() const { return size_; }

    /// Where `count` values from `offset` lie. It is a `std::logic_error` if some do not exist.
    Value* part(std::int64_t offset, std::int64_t count) const {
        if (offset < 0 || offset + count > size_) throw std::logic_error("a GPU buffer is too small");
        return data() + offset;
    }

private:
    std::shared_ptr<void> bytes_;
    std::int64_t size_ = 0;
};

/// It keeps no values when it grows.
template <class Value, Place place>
void make_room(Array<Value, place>& array, std::int64_t size) {
    if (array.size() < size) array = Array<Value, place>(size);
}

}  // namespace rankcast::cuda
