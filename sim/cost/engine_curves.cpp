#include "sim/cost/engine_curves.hpp"

#include <algorithm>
#include <cmath>

namespace rankcast {
namespace {

template <class Curve>
Curve blend(const Curve& wide, Curve narrow, double narrow_share) {
    for (const Parameter<Curve>& number : Curve::parameters())
        narrow.*number.member = std::lerp(wide.*number.member, narrow.*number.member, narrow_share);
    return narrow;
}

/// A CPU has no kernels of its own for experts or MLA: it runs them as plain products and plain attention.
GpuCurves with_plain_kernels(GpuCurves curves, const GpuSheet& gpu) {
    if (gpu.vendor != "cpu") return curves;
    const KernelCurve& matmul = curves.matmul_16_bit;
    // A row is copied to its expert and added to its token's sum: two reads and two writes.
    curves.experts.fill({.start_up_us = 2 * matmul.start_up_us,
                         .compute_efficiency = matmul.compute_efficiency,
                         .memory_efficiency = matmul.memory_efficiency,
                         .row_bytes_per_value = 4 * plain_value_bytes / curves.elementwise.memory_efficiency});
    curves.latent_prefill_16_bit = curves.latent_prefill_8_bit = curves.prefill_16_bit;
    curves.latent_decode_16_bit =
        curves.latent_decode_8_bit = {.start_up_us = curves.decode_16_bit.start_up_us,
                                      .compute_efficiency = curves.prefill_16_bit.compute_efficiency,
                                      .memory_efficiency = curves.decode_16_bit.memory_efficiency};
    return curves;
}

}  // namespace

void speed_up(double& efficiency, double rate) {
    efficiency = std::min(efficiency * rate, 1.0);
}

GpuCurves as_run_by(const GpuCurves& timed, const GpuSheet& gpu, const EngineCosts& costs) {
    GpuCurves curves = with_plain_kernels(timed, gpu);
    const double scaling_bytes = curves.matmul_8_bit.scaling_bytes_per_value;
    curves.matmul_8_bit = blend(curves.matmul_16_bit, curves.matmul_8_bit, costs.narrow_matmul_share);
    curves.matmul_8_bit.scaling_bytes_per_value = scaling_bytes;
    curves.decode_8_bit = blend(curves.decode_16_bit, curves.decode_8_bit, costs.narrow_decode_share);
    speed_up(curves.matmul_16_bit.compute_efficiency, costs.matmul_rate);
    speed_up(curves.matmul_8_bit.compute_efficiency, costs.narrow_matmul_rate);
    for (KernelCurve* curve : {&curves.matmul_16_bit, &curves.matmul_8_bit}) {
        speed_up(curve->memory_efficiency, costs.weight_read_rate);
        curve->start_up_us *= costs.start_up_ratio;
    }
    for (KernelCurve* curve : {&curves.prefill_16_bit, &curves.prefill_8_bit, &curves.latent_prefill_16_bit,
                               &curves.latent_prefill_8_bit})
        speed_up(curve->compute_efficiency, costs.prefill_attention_rate);
    for (LatentCurve* curve : {&curves.latent_decode_16_bit, &curves.latent_decode_8_bit}) {
        speed_up(curve->memory_efficiency, costs.kv_read_rate);
        curve->start_up_us *= costs.start_up_ratio;
    }
    speed_up(curves.decode_8_bit.memory_efficiency, costs.narrow_kv_read_rate);
    for (DecodeCurve* curve : {&curves.decode_16_bit, &curves.decode_8_bit}) {
        curve->memory_efficiency = with_shortfall(curve->memory_efficiency, costs.decode_overhead_ratio);
        curve->block_us *= costs.decode_overhead_ratio;
        curve->exposed_arithmetic *= costs.decode_overhead_ratio;
        speed_up(curve->memory_efficiency, costs.kv_read_rate);
        curve->start_up_us *= costs.start_up_ratio;
    }
    curves.elementwise.start_up_us *= costs.start_up_ratio;
    curves.multiprocessors.count = std::max(curves.multiprocessors.count, 1.0);
    return curves;
}

ExpertCurve expert_curve(const GpuCurves& curves, ExpertKernel kernel, const EngineCosts& costs) {
    ExpertCurve curve = curves.experts.at(static_cast<std::size_t>(kernel));
    curve.start_up_us *= costs.expert_start_up_ratio;
    curve.padding_rows *= costs.expert_padding_ratio;
    speed_up(curve.memory_efficiency, costs.expert_read_rate);
    speed_up(curve.compute_efficiency, costs.expert_rate);
    curve.row_bytes_per_value /= costs.expert_rate;
    curve.offered_bytes_per_value /= costs.expert_rate;
    return curve;
}

/// A prompt's scan with the delta rule, as passes over its heads' 16-bit values. These are from AIConfigurator's
/// timings of `chunk_gated_delta_rule` on H200 and B200: Triton's kernels write each chunk's state, and
/// FlashInfer's one kernel, for those two designs, does not.
KernelCurve delta_scan_curve(const GpuSheet& gpu, const EngineRelease& engine) {
    const auto major = static_cast<int>(gpu.compute_capability);
    const bool is_fused = (major == 9 && engine.kernels.contains("hopper-delta-scan")) ||
                          (major == 10 && engine.kernels.contains("blackwell-delta-scan"));
    return is_fused ? KernelCurve{.start_up_us = 18, .memory_efficiency = 1.0 / 12}
                    : KernelCurve{.start_up_us = 42, .memory_efficiency = 1.0 / 50};
}

}  // namespace rankcast
