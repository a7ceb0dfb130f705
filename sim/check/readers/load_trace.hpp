#pragma once

#include <string>

#include "sim/check/traces/script.hpp"

namespace rankcast {

/// Reads a trace of ours, from a file or a folder of them, or a folder of PyTorch's flight-recorder dumps.
OperationTrace load_operation_trace(const std::string& path);

}  // namespace rankcast
