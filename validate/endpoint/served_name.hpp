#pragma once

#include <string>
#include <vector>

#include "deployment/setup.hpp"
#include "validate/endpoint/connection.hpp"

namespace rankcast {

/// An entry of /v1/models.
struct ServedName {
    std::string id;
    std::string root;  ///< what the server loaded, if it says; or else `id`
    int context_tokens = limits::tokens;
};

/// The server's entry for the model that `described` runs. It adds a warning if that seems to be another model.
ServedName choose_model(EndpointConnection& connection, const Settings& settings, const Setup& described,
                        std::vector<Finding>& findings);

}  // namespace rankcast
