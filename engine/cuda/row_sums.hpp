#pragma once

#include "engine/cuda/stream.hpp"

namespace rankcast::cuda {

std::unique_ptr<RowSummer> make_gpu_row_summer(std::int64_t most_picks, const Stream& stream);

}  // namespace rankcast::cuda
