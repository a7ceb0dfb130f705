#pragma once

#include <optional>
#include <vector>

#include "validate/calibrate/bench_results.hpp"
#include "validate/commands.hpp"

namespace rankcast {

struct EndpointMeasurements {
    struct Measured {
        BenchResult result;
        bool is_held_out = false;
    };

    /// Those that ran undisturbed, and whole or for long enough. If there are none, `findings` has an error.
    std::vector<Measured> loads;
    std::optional<double> kv_cache_tokens;
    std::vector<Finding> findings;
};

/// Measures the server at --endpoint, which `servers` describe, under `given_load` or else loads of its own. It
/// stops at --max-seconds or Ctrl-C.
EndpointMeasurements measure_endpoint(const Settings& settings, const Servers& servers,
                                      const std::optional<LoadSpec>& given_load, const ActivityLog& log);

}  // namespace rankcast
