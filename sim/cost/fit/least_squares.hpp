#pragma once

#include <functional>
#include <vector>

namespace rankcast {

struct Bounds {
    double lowest = 0;
    double highest = 0;
};

/// Gives the same number of residuals for any parameters.
using Residuals = std::function<std::vector<double>(const std::vector<double>& parameters)>;

/// The parameters within `bounds` that minimise a robust sum of the residuals: squared below `outlier_scale`,
/// and growing only linearly above it.
std::vector<double> fit_bounded(const std::vector<Bounds>& bounds, const Residuals& residuals,
                                double outlier_scale);

}  // namespace rankcast
