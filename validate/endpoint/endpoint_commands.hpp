#pragma once

#include "validate/commands.hpp"

namespace rankcast {

/// Sets predictions beside what the server at --endpoint does under `given_load`, or under loads of our choice.
Validation validate_endpoint(const Settings& settings, const std::optional<LoadSpec>& given_load,
                             const ActivityLog& log);

/// Fits most of those loads, and tests the fit on the others.
Calibration calibrate_on_endpoint(const Settings& settings, const ActivityLog& log);

}  // namespace rankcast
