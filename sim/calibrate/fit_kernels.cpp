#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "models/load.hpp"
#include "models/synthetic.hpp"
#include "sim/calibrate/calibration.hpp"
#include "sim/cost/kernel_cost.hpp"
#include "topologies/load.hpp"

namespace rankcast {
namespace {

/// A shared machine has a fast and a slow pace. A long run averages them, where a median would pick one.
double usual_mean(std::vector<double> seconds) {
    const double longest_s = 2 * median_of(seconds);
    std::erase_if(seconds, [&](double round_s) { return round_s > longest_s; });
    return std::accumulate(seconds.begin(), seconds.end(), 0.0) / static_cast<double>(seconds.size());
}

template <class Timing>
std::vector<Timing> means_of(const std::vector<HardwareTimings>& rounds,
                             std::vector<Timing> HardwareTimings::*list) {
    std::vector<Timing> timings = rounds.front().*list;
    for (std::size_t index = 0; index < timings.size(); ++index) {
        std::vector<double> seconds;
        seconds.reserve(rounds.size());
        for (const HardwareTimings& round : rounds) seconds.push_back((round.*list).at(index).seconds);
        timings[index].seconds = usual_mean(seconds);
    }
    return timings;
}

/// A CPU has no data sheet to fall short of: its rates are whatever its products reach.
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

void fit_kernels(std::vector<KernelTiming> timings, Calibration& calibration) {
    // A lookup of a few rows is too short to time, and too short to matter.
    std::erase_if(timings, [](const KernelTiming& timing) { return timing.kernel == Kernel::embed; });
    std::vector<Model> models;
    models.reserve(timed_shapes.size());
    for (const SyntheticShape& shape : timed_shapes)
        models.push_back(read_model(Config::parse(shape.config_json(), "a synthetic model")));
    const auto log_errors = [&] {
        std::vector<KernelCost> costs;
        for (const Model& model : models) {
            for (const bool is_crowded : {false, true}) {
                costs.emplace_back(model, calibration.gpu(), calibration.curves, calibration.engine,
                                   KernelCost::Options{.cache_index_bits = 2, .is_crowded = is_crowded});
            }
        }
        std::vector<double> errors;
        for (const KernelTiming& timing : timings) {
            const KernelCost& cost = costs[2 * timing.shape + (timing.is_crowded ? 1 : 0)];
            errors.push_back(std::log(cost.of(timing.kernel, timing.batch).total_s() / timing.seconds));
        }
        return errors;
    };
    // Sampling is a hundredth of a step, and must not bend the rates that the products set.
    std::vector<double> tolerances(timings.size());
    std::transform(timings.begin(), timings.end(), tolerances.begin(),
                   [](const KernelTiming& timing) { return timing.kernel == Kernel::sample ? 1 : 0.1; });
    calibration.fits.push_back(
        tuning_of_cpu(calibration.curves, calibration.engine.costs).fit("kernels", log_errors, tolerances));
}

}  // namespace

Calibration calibrate_on(const std::vector<HardwareTimings>& rounds) {
    const std::vector<TransferTiming> transfers = means_of(rounds, &HardwareTimings::transfers);
    const int ranks = transfers.empty() ? 1 : transfers.back().ranks;
    Calibration calibration{load_cluster({{fmt::format("{}xCPU", ranks)}}).cluster};
    calibration.engine = load_engine_profile({"reference"}, {});
    const GpuSheet& sheet = calibration.gpu();
    GpuCurves& curves = calibration.curves = curves_for(sheet);
    // The fit starts from plain rooflines, since nothing of a GPU's curves holds for a CPU.
    curves.rates = {sheet.memory_bytes_per_s / bytes_per_gigabyte, sheet.bf16_flops_per_s / 1e12};
    curves.multiprocessors = {1};
    curves.matmul_16_bit = {.overlap = 2};
    curves.prefill_16_bit = {.compute_efficiency = 0.5};
    curves.decode_16_bit = {.block_us = 1, .memory_efficiency = 0.8, .exposed_arithmetic = 1};
    curves.elementwise = {};
    fit_kernels(means_of(rounds, &HardwareTimings::kernels), calibration);
    fit_transfers(transfers, calibration);
    return calibration;
}

}  // namespace rankcast
