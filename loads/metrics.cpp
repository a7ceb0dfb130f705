#include "loads/metrics.hpp"

#include <fmt/format.h>

#include "base/field.hpp"

namespace rankcast {

std::vector<Finding> missed_targets(const Metrics& metrics, const Targets& targets, const std::string& when) {
    std::vector<Finding> findings;
    for (const auto& [latency, limit_ms] : targets.limits_ms) {
        const double actual_ms = metrics.percentile_ms(latency, targets.percentile);
        if (actual_ms <= limit_ms) continue;
        const std::string name = name_in(latency_names, latency);
        findings.push_back({"misses-" + name, Severity::error,
                            fmt::format("p{:g} {} is {:.{}f} ms against a target of {:g} ms {}", targets.percentile,
                                        name_in(latency_labels, latency), actual_ms,
                                        actual_ms - limit_ms < 0.1 ? 3 : 1, limit_ms, when),
                            fmt::format("use more or faster GPUs, lighten the load, or raise --{}-slo-ms", name)});
    }
    return findings;
}

}  // namespace rankcast
