#pragma once

#include "tests/engine/cuda/runs.hpp"

namespace rankcast::testing {

/// A Llama of two layers in FP8, whose matrices are whole blocks at TP 2. `method` is its `quantization_config`.
/// The scales are for blocks if that names their size, and else for the MLP's rows and attention's whole matrices.
/// With `experts` it is a Qwen3 MoE, whose tokens choose them all.
std::unique_ptr<TinyRuns> runs_in_fp8(const std::string& method, int experts = 0);

inline const std::string fp8_by_rows = R"({"quant_method": "fp8", "activation_scheme": "dynamic"})";
inline const std::string fp8_by_blocks = R"({"quant_method": "fp8", "weight_block_size": [128, 128]})";

}  // namespace rankcast::testing
