#pragma once

#include "deployment/profiles/curves.hpp"
#include "deployment/profiles/engine_costs.hpp"
#include "validate/calibrate/tuning.hpp"

namespace rankcast {

/// Where a CPU's fit starts, since nothing of a GPU's curves holds for it.
void make_plain_rooflines(const GpuSheet& sheet, GpuCurves& curves);

/// A CPU has no data sheet to fall short of: its rates are whatever its products reach.
Tuning tuning_of_cpu(GpuCurves& curves, EngineCosts& costs);

}  // namespace rankcast
