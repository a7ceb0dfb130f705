#pragma once

#include <map>
#include <optional>
#include <string>

#include "sim/cost/error_band.hpp"
#include "sim/deployment/setup.hpp"

namespace rankcast {

/// Where a GPU's curves come from: another GPU, published microbenchmarks, or also the user's profile.
enum class Basis { inherited, measured, calibrated };
inline constexpr std::array<std::string_view, 3> basis_names{"inherited", "measured", "calibrated"};

/// How far a prediction can be trusted.
struct Confidence {
    std::map<std::string, Basis> gpus;
    /// None on CPUs, where the published results that the bands come from say nothing.
    std::optional<ErrorBands> bands;
};

/// Of a prediction that uses the first `gpus` of the setup's, or all of them.
Confidence confidence_in(const Setup& setup, std::int64_t gpus);

}  // namespace rankcast
