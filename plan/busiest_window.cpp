#include "plan/busiest_window.hpp"

#include <algorithm>
#include <map>

#include "sim/simgrid/simulate.hpp"

namespace rankcast {
namespace {

int window_of(const Load& load, int request, double window_s) {
    return static_cast<int>(load.arrival_s(request) / window_s);
}

}  // namespace

int busiest_window(const Load& load, double window_s) {
    const double prompt_tokens = load.mean_prompt_tokens();
    const double output_tokens = load.mean_output_tokens();
    std::map<int, double> shares;
    for (int index = 0; index < load.size(); ++index) {
        const LoadRequest& request = (*load.requests)[index];
        shares[window_of(load, index, window_s)] +=
            request.prompt_tokens / prompt_tokens + request.output_tokens / output_tokens;
    }
    return std::ranges::max_element(shares, {}, [](const auto& entry) { return entry.second; })->first;
}

Load load_in_window(const Load& load, int window, double window_s) {
    std::vector<LoadRequest> requests;
    for (int index = 0; index < load.size(); ++index) {
        if (window_of(load, index, window_s) == window) requests.push_back((*load.requests)[index]);
    }
    Load within = load;
    within.is_poisson = false;
    within.requests_per_s = static_cast<double>(requests.size()) / load.accepted_share / window_s;
    const double first = requests.front().arrival;
    for (LoadRequest& request : requests)
        request.arrival = (request.arrival - first) / load.requests_per_s * within.requests_per_s;
    within.requests = std::make_shared<const std::vector<LoadRequest>>(std::move(requests));
    return within;
}

std::optional<int> worst_missed_window(const Deployment& deployment, const Load& load, double window_s,
                                       const Targets& targets) {
    const Simulation run = simulate(deployment, load, {.percentiles = {targets.percentile}, .window_s = window_s});
    std::optional<int> worst;
    double worst_ratio = 1;
    for (int index = 0; run.figures && index < std::ssize(run.figures->windows); ++index) {
        for (const auto& [latency, summary] : run.figures->windows[index].latencies) {
            if (!targets.limits_ms.contains(latency)) continue;
            const double ratio = summary.ms_by_percentile.at(targets.percentile) / targets.limits_ms.at(latency);
            if (ratio > worst_ratio) std::tie(worst, worst_ratio) = std::pair(index, ratio);
        }
    }
    return worst;
}

}  // namespace rankcast
