#include "validate/calibrate/cpu_curves.hpp"

#include "base/units.hpp"

namespace rankcast {

void make_plain_rooflines(const GpuSheet& sheet, GpuCurves& curves) {
    curves.rates = {sheet.memory_bytes_per_s / bytes_per_gigabyte, sheet.bf16_flops_per_s / 1e12};
    curves.multiprocessors = {1};
    curves.matmul_16_bit = {.overlap = 2};
    curves.prefill_16_bit = {.compute_efficiency = 0.5};
    curves.decode_16_bit = {.block_us = 1, .memory_efficiency = 0.8, .exposed_arithmetic = 1};
    curves.elementwise = {};
}

Tuning tuning_of_cpu(GpuCurves& curves, EngineCosts& costs) {
    Tuning tuning;
    tuning.add(curves.rates, {&MeasuredRates::memory_gb_per_s, &MeasuredRates::tflops}, 3);
    tuning.add(curves.rates, {&MeasuredRates::crowded_memory_share, &MeasuredRates::crowded_compute_share}, 1);
    tuning.add(curves.matmul_16_bit, {&KernelCurve::start_up_us, &KernelCurve::overlap}, 2);
    tuning.add(curves.prefill_16_bit, {&KernelCurve::compute_efficiency}, 2);
    tuning.add(curves.decode_16_bit,
               {&DecodeCurve::block_us, &DecodeCurve::memory_efficiency, &DecodeCurve::exposed_arithmetic}, 2);
    tuning.add(curves.elementwise, {&KernelCurve::memory_efficiency}, 2);
    tuning.add(costs, {&EngineCosts::sampler_bytes_per_logit}, 2);
    return tuning;
}

}  // namespace rankcast
