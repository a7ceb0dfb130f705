#include "engine/cpu/host_device.hpp"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "engine/cpu/pages.hpp"

namespace rankcast::cpu {
namespace {

struct HostBuffer final : Buffer {
    explicit HostBuffer(std::int64_t count) : size(count), values(map_values<float>(count)) {}

    std::int64_t size;
    std::shared_ptr<float> values;
};

float* checked_values(const Buffer& buffer, std::int64_t offset, std::int64_t count) {
    const auto& host = static_cast<const HostBuffer&>(buffer);
    if (offset < 0 || count < 0 || offset + count > host.size) throw std::logic_error("a buffer is too small");
    return host.values.get() + offset;
}

class HostRowSummer final : public RowSummer {
public:
    explicit HostRowSummer(std::int64_t most_picks) { picks_.reserve(most_picks); }

    void set_picks(std::span<const std::int32_t> picks, int picks_per_row) override {
        picks_.assign(picks.begin(), picks.end());
        picks_per_row_ = picks_per_row;
    }

    void sum(const Buffer& in, int width, Buffer& out) override {
        for (std::int64_t pick = 0; pick < std::ssize(picks_); ++pick) {
            float* sums = checked_values(out, pick / picks_per_row_ * width, width);
            if (pick % picks_per_row_ == 0) std::fill_n(sums, width, 0.0F);
            if (picks_[pick] == no_row) continue;
            const float* row = checked_values(in, std::int64_t{picks_[pick]} * width, width);
            std::transform(sums, sums + width, row, sums, std::plus());
        }
    }

private:
    std::vector<std::int32_t> picks_;
    int picks_per_row_ = 1;
};

}  // namespace

float* values_of(Buffer& buffer, std::int64_t rows, std::int64_t width) {
    return checked_values(buffer, 0, rows * width);
}

const float* values_of(const Buffer& buffer, std::int64_t rows, std::int64_t width) {
    return checked_values(buffer, 0, rows * width);
}

void HostDevice::prepare(const DeviceLimits& limits, const Rotation& rotation) {
    limits_ = limits;
    rotation_ = rotation;
    rows_.reserve(limits.tokens);
    sample_rows_.reserve(limits.sequences);
    blocks_ = map_values<BlockId>(std::int64_t{limits.sequences} * pages_for(limits.context_tokens));
}

std::unique_ptr<Buffer> HostDevice::allocate(std::int64_t values) {
    return std::make_unique<HostBuffer>(values);
}

std::unique_ptr<RowSummer> HostDevice::make_row_summer(std::int64_t most_picks) {
    return std::make_unique<HostRowSummer>(most_picks);
}

void HostDevice::begin_step(const StepInputs& inputs) {
    if (std::ssize(inputs.token_ids) > limits_.tokens || std::ssize(inputs.sequences) > limits_.sequences) {
        throw std::logic_error("a step is larger than the device was prepared for");
    }
    rows_.clear();
    sample_rows_.clear();
    BlockId* blocks = blocks_.get();
    for (const StepSequence& sequence : inputs.sequences) {
        const int end = sequence.position + sequence.tokens;
        const int used_blocks = pages_for(end) - sequence.dropped_blocks;
        if (end > limits_.context_tokens) throw std::logic_error("a sequence is longer than was prepared for");
        if (used_blocks > std::ssize(sequence.blocks)) throw std::logic_error("a sequence lacks KV blocks");
        if (step_rows() + sequence.tokens > std::ssize(inputs.token_ids)) throw std::logic_error("a row has no id");
        for (int position = sequence.position; position < end; ++position) {
            rows_.push_back({inputs.token_ids[rows_.size()], position, sequence.dropped_blocks, blocks});
        }
        if (sequence.samples) sample_rows_.push_back(step_rows() - 1);
        blocks = std::copy_n(sequence.blocks.begin(), used_blocks, blocks);
    }
}

void HostDevice::select_sample_rows(const Buffer& in, int width, Buffer& out) {
    std::int64_t selected = 0;
    for (const std::int64_t row : sample_rows_) copy(in, row * width, width, out, selected++ * width);
}

void HostDevice::copy(const Buffer& from, std::int64_t from_offset, std::int64_t count, Buffer& to,
                      std::int64_t to_offset) {
    std::memmove(checked_values(to, to_offset, count), checked_values(from, from_offset, count),
                 count * sizeof(float));
}

void HostDevice::upload(std::span<const float> values, Buffer& to, std::int64_t offset) {
    std::ranges::copy(values, checked_values(to, offset, std::ssize(values)));
}

void HostDevice::download(const Buffer& from, std::int64_t offset, std::span<float> values) {
    std::copy_n(checked_values(from, offset, std::ssize(values)), values.size(), values.begin());
}

}  // namespace rankcast::cpu
