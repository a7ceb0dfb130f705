#include "validate/endpoint/endpoint_loads.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/map_in_children.hpp"
#include "base/text.hpp"
#include "sim/simgrid/simulate.hpp"

namespace rankcast {

std::vector<EndpointLoad> loads_for_endpoint(int context_tokens, int prompt_tokens) {
    std::vector<EndpointLoad> loads;
    const auto add = [&](int connections, int count, LengthRange input, LengthRange output, bool is_held_out) {
        if (input.highest + output.highest > context_tokens || input.highest > prompt_tokens) return;
        loads.push_back(
            {fmt::format("{} at a time, {} in", connections, with_commas((input.lowest + input.highest) / 2)),
             {.input_tokens = input, .output_tokens = output, .count = count, .max_concurrency = connections},
             is_held_out});
    };
    for (const int tokens : {128, 1024, 4000, 16'000}) add(1, 4, {tokens, tokens}, {64, 64}, false);
    std::vector<EndpointLoad> repeats(loads.begin(),
                                      loads.begin() + std::min<std::ptrdiff_t>(2, std::ssize(loads)));
    // Lengths vary, or all the connections would send their prompts in step.
    for (const int connections : {4, 8, 16, 32, 64}) {
        const bool is_held_out = connections == 8 || connections == 32;
        add(connections, 4 * connections, is_held_out ? LengthRange{500, 1500} : LengthRange{200, 800}, {50, 200},
            is_held_out);
    }
    // The first two loads are over in seconds, and a shared host may be faster or slower than usual for that long.
    for (EndpointLoad& repeat : repeats) {
        repeat.name += ", again";
        loads.push_back(std::move(repeat));
    }
    return loads;
}

void predict_durations(std::vector<EndpointLoad>& loads, const Servers& servers) {
    std::vector<Load> sent;
    std::vector<Deployment> deployments;
    for (const EndpointLoad& load : loads) {
        std::vector<Finding> ignored;
        const Deployment& deployment =
            deployments.emplace_back(deploy(servers, &sent.emplace_back(make_load(load.spec, ignored))));
        const auto fault = std::ranges::find(deployment.findings, Severity::error, &Finding::severity);
        if (fault != deployment.findings.end()) {
            throw InputError("--endpoint", "the server that the flags describe would not run: " + fault->message,
                             "give the real server's --launch and --topology");
        }
    }
    const std::vector<double> seconds = map_in_children<double>(loads.size(), [&](std::size_t index) {
        const Simulation simulation = simulate(deployments[index], sent[index], {});
        return simulation.figures ? simulation.figures->metrics.duration_s : 0;
    });
    for (std::size_t index = 0; index < loads.size(); ++index) loads[index].predicted_s = seconds[index];
}

}  // namespace rankcast
