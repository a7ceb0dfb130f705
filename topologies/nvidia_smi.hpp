#pragma once

#include <string>

#include "topologies/node.hpp"
#include "topologies/nvidia_smi_matrix.hpp"

namespace rankcast {

/// The wiring that the matrix implies. It names neither its GPU nor any rate, so those come from `sheet`.
Node node_from_smi_matrix(const SmiMatrix& matrix, const std::string& file, const GpuSheetPtr& sheet);

}  // namespace rankcast
