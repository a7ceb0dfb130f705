#pragma once

#include "deployment/deployment.hpp"

namespace rankcast {

/// Gives a placed replica the host tier that `--kv-offload-gb`, or else its engine's own flags, ask for.
void add_host_tier(const Setup& setup, const Layout& layout, Replica& replica);

/// What a tier that was asked for will not do.
std::vector<Finding> kv_offload_warnings(const Deployment& deployment);

}  // namespace rankcast
