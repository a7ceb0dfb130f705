#pragma once

#include <algorithm>
#include <vector>

namespace rankcast {

/// There must be a value.
inline double median_of(std::vector<double> values) {
    std::sort(values.begin(), values.end());
    return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace rankcast
