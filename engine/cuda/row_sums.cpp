#include "engine/cuda/row_sums.hpp"

#include <algorithm>

namespace rankcast::cuda {
namespace {

class GpuRowSummer final : public RowSummer {
public:
    GpuRowSummer(std::int64_t most_picks, const Stream& stream)
        : stream_(stream), picks_(most_picks), staged_picks_(most_picks) {}

    void set_picks(std::span<const std::int32_t> picks, int picks_per_row) override {
        picks_per_row_ = picks_per_row;
        rows_ = static_cast<int>(picks.size()) / picks_per_row;
        if (picks.empty()) return;
        picked_rows_ = std::ranges::max(picks) + 1;
        // The last picks may still be on their way.
        stream_.wait_until_idle();
        std::ranges::copy(picks, staged_picks_.part(0, std::ssize(picks)));
        stream_.copy(picks_.data(), staged_picks_.data(), picks.size_bytes(), cudaMemcpyHostToDevice);
    }

    void sum(const Buffer& in, int width, Buffer& out) override {
        stream_.run(launch_sum_rows, rows_,
                    {picks_.data(), picks_per_row_, values_of(in, picked_rows_ * width), width,
                     values_of(out, std::int64_t{rows_} * width)});
    }

private:
    const Stream& stream_;
    Array<std::int32_t> picks_;
    Array<std::int32_t, Place::pinned> staged_picks_;
    int picks_per_row_ = 1;
    int rows_ = 0;
    std::int64_t picked_rows_ = 0;  ///< that `in` must have
};

}  // namespace

std::unique_ptr<RowSummer> make_gpu_row_summer(std::int64_t most_picks, const Stream& stream) {
    return std::make_unique<GpuRowSummer>(most_picks, stream);
}

}  // namespace rankcast::cuda
