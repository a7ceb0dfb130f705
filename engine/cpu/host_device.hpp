#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "engine/device/device.hpp"

namespace rankcast::cpu {

/// A buffer's values. It is a `std::logic_error` if it holds fewer than `rows` x `width`.
float* values_of(Buffer& buffer, std::int64_t rows, std::int64_t width);
const float* values_of(const Buffer& buffer, std::int64_t rows, std::int64_t width);

/// The one row of a buffer that may be absent.
inline const float* optional_row(const Buffer* buffer, int width) {
    return buffer != nullptr ? values_of(*buffer, 1, width) : nullptr;
}

/// A token of the step, and where its sequence's keys and values are.
struct StepRow {
    std::int32_t token_id = 0;
    int position = 0;
    int dropped_blocks = 0;
    const BlockId* blocks = nullptr;

    BlockId block_of(int token) const { return blocks[token / page_tokens - dropped_blocks]; }
};

/// What the tuned and the reference device share: float32 buffers in host memory, and the step's inputs.
class HostDevice : public Device {
public:
    void prepare(const DeviceLimits& limits, const Rotation& rotation) override;
    std::unique_ptr<Buffer> allocate(std::int64_t values) final;
    std::unique_ptr<ExpertWeights> load_experts(std::span<const ExpertSource> experts) final;
    std::unique_ptr<ExpertMixer> make_expert_mixer(const Mixture& mixture) final;
    std::unique_ptr<RowSummer> make_row_summer(std::int64_t most_picks) final;
    void begin_step(const StepInputs& inputs) override;
    void select_sample_rows(const Buffer& in, int width, Buffer& out) final;
    void copy(const Buffer& from, std::int64_t from_offset, std::int64_t count, Buffer& to,
              std::int64_t to_offset) final;
    void upload(std::span<const float> values, Buffer& to, std::int64_t offset) final;
    void download(const Buffer& from, std::int64_t offset, std::span<float> values) final;

protected:
    const Rotation& rotation() const { return rotation_; }
    int step_rows() const { return static_cast<int>(rows_.size()); }
    const StepRow& step_row(int row) const { return rows_[row]; }

private:
    DeviceLimits limits_;
    Rotation rotation_;
    std::vector<StepRow> rows_;
    std::vector<int> sample_rows_;
    std::shared_ptr<BlockId> blocks_;
};

}  // namespace rankcast::cpu
