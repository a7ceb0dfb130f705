#pragma once

#include "deployment/settings/settings.hpp"
#include "validate/calibrate/calibration.hpp"

namespace rankcast {

/// With the numbers that the settings' cluster, engine and profiles have before any fit.
Calibration start_calibration(const Settings& settings);

/// The server did run, so nothing that is found against its flags is an error.
void take_remarks(const Remarks& remarks, Calibration& calibration);

void require_one_engine(const Servers& servers, const std::string& place);

/// Fits the nccl-tests logs and serving results that the operands name.
Calibration calibrate_on_files(const Settings& settings);

}  // namespace rankcast
