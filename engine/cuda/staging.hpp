#pragma once

#include "engine/cuda/stream.hpp"

namespace rankcast::cuda {

/// Moves values between ordinary host memory and the GPU, a pinned piece at a time, as BF16 unless they are
/// bytes. Each call waits.
class Staging {
public:
    explicit Staging(const Stream& stream);

    void upload(const MatrixSource& source, Bf16* to);
    void upload(std::span<const float> values, Bf16* to);
    void upload_bytes(int rows, std::int64_t row_bytes, const decltype(MatrixSource::read)& read, void* to);
    void download(const Bf16* from, std::span<float> values);

private:
    void send(std::int64_t count, Bf16* to);

    const Stream& stream_;
    Array<Bf16, Place::pinned> pinned_;
};

}  // namespace rankcast::cuda
