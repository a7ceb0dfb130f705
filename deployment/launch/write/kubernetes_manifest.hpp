#pragma once

#include <string>

#include "deployment/deployment.hpp"

namespace rankcast {

/// A workload and a Service for each pool of a deployment that starts. `--launch` reads it back to the same
/// deployment. It is an `InputError` at `place` if pods cannot run the layout.
std::string kubernetes_manifest(const Deployment& deployment, const std::string& place);

}  // namespace rankcast
