#pragma once

#include "engine/cuda/products.hpp"
#include "engine/cuda/staging.hpp"

namespace rankcast::cuda {

std::unique_ptr<ExpertWeights> upload_experts(std::span<const ExpertSource> experts, Staging& staging);

/// Its first mixture, which is the warm-up's, plans the products for every number of rows.
std::unique_ptr<ExpertMixer> make_gpu_mixer(const Mixture& mixture, const Stream& stream, Products& products);

}  // namespace rankcast::cuda
