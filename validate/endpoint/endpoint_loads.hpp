#pragma once

#include <string>
#include <vector>

#include "deployment/resolve.hpp"

namespace rankcast {

struct EndpointLoad {
    std::string name;
    LoadSpec spec;
    bool is_held_out = false;  ///< from a fit, which it then tests
    double predicted_s = 0;
};

/// Single requests of several lengths tell a prompt's cost from a step's, and rising concurrency shows what a
/// sequence adds. None is past either limit. The lightest come first, and two of them again at the end.
std::vector<EndpointLoad> loads_for_endpoint(int context_tokens, int prompt_tokens);

/// Sets `predicted_s`. It is an `InputError` if the servers, as they are described, could not run one.
void predict_durations(std::vector<EndpointLoad>& loads, const Servers& servers);

}  // namespace rankcast
