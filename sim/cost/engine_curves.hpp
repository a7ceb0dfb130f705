#pragma once

#include "deployment/engines/engine_release.hpp"
#include "sim/cost/work.hpp"

namespace rankcast {

/// However good an engine's kernels are, they do not beat the data sheet.
void speed_up(double& efficiency, double rate);

/// The curves of an engine's own kernels, from those of the kernels that were timed.
GpuCurves as_run_by(const GpuCurves& timed, const GpuSheet& gpu, const EngineCosts& costs);
ExpertCurve expert_curve(const GpuCurves& curves, ExpertKernel kernel, const EngineCosts& costs);
KernelCurve delta_scan_curve(const GpuSheet& gpu, const EngineRelease& engine);

}  // namespace rankcast
