#pragma once

#include <optional>

#include "deployment/deployment.hpp"
#include "loads/load.hpp"
#include "loads/metrics.hpp"

/// Windows count from 0, and each has the requests that are due in it.
namespace rankcast {

/// That with the largest share of the load's prompt tokens plus share of its output tokens.
int busiest_window(const Load& load, double window_s);

/// At their own times. When it is repeated, each round takes as long as the window.
Load load_in_window(const Load& load, int window, double window_s);

/// Simulates the whole load, and finds the window that is furthest past a target, if any is past one.
std::optional<int> worst_missed_window(const Deployment& deployment, const Load& load, double window_s,
                                       const Targets& targets);

}  // namespace rankcast
