#include <cmath>
#include <numeric>

#include "base/statistics.hpp"
#include "base/units.hpp"
#include "models/load.hpp"
#include "models/synthetic.hpp"
#include "sim/cost/kernel_cost.hpp"
#include "validate/calibrate/calibration.hpp"
#include "validate/calibrate/cpu_curves.hpp"

namespace rankcast {
namespace {

/// A shared machine has a fast and a slow pace. A long run averages them, where a median would pick one.
double usual_mean(std::vector<double> seconds) {
    const double longest_s = 2 * std::abs(median_of(seconds));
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

/// Our own kernels say nothing of another engine's, so they set only our engine's costs.
Tuning tuning_of_gpu_kernels(EngineCosts& costs) {
    Tuning tuning;
    tuning.add(costs, {&EngineCosts::matmul_rate, &EngineCosts::weight_read_rate}, 0.1);
    tuning.add(costs,
               {&EngineCosts::start_up_ratio, &EngineCosts::prefill_attention_rate, &EngineCosts::kv_read_rate,
                &EngineCosts::decode_overhead_ratio, &EngineCosts::small_kernel_traffic,
                &EngineCosts::sampler_bytes_per_logit},
               1);
    return tuning;
}

/// cuBLAS multiplies for every engine, so its products set the GPU's own curve.
void fit_products(const std::vector<ProductTiming>& timings, Calibration& calibration) {
    KernelCurve& curve = calibration.curves.matmul_16_bit;
    const auto log_errors = [&] {
        std::vector<double> errors;
        for (const ProductTiming& timing : timings) {
            const Matrix matrix{timing.outputs, timing.inputs};
            IdealTime work = matmul_work(calibration.gpu(), {}, matrix, timing.rows);
            work.unfilled_s =
                unfilled_s(work, matrix, timing.rows, std::max(calibration.curves.multiprocessors.count, 1.0));
            errors.push_back(std::log(curve.time(work).total_s() / timing.seconds));
        }
        return errors;
    };
    Tuning tuning;
    tuning.add(curve,
               {&KernelCurve::start_up_us, &KernelCurve::compute_efficiency, &KernelCurve::memory_efficiency,
                &KernelCurve::overlap, &KernelCurve::unfilled_share},
               1);
    calibration.fits.push_back(tuning.fit("matrix products", log_errors, std::vector(timings.size(), 0.05)));
}

double median_us(const std::vector<HostTiming>& timings) {
    std::vector<double> seconds(timings.size());
    std::transform(timings.begin(), timings.end(), seconds.begin(),
                   [](const HostTiming& timing) { return timing.seconds; });
    return std::max(0.0, median_of(seconds)) / seconds_per_us;
}

void fit_kernels(std::vector<KernelTiming> timings, std::span<const SyntheticShape> shapes, Tuning tuning,
                 Calibration& calibration) {
    // A lookup of a few rows is too short to time, and too short to matter.
    std::erase_if(timings, [](const KernelTiming& timing) { return timing.kernel == Kernel::embed; });
    std::vector<Model> models;
    models.reserve(shapes.size());
    for (const SyntheticShape& shape : shapes) models.push_back(read_model(shape.config()));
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
    calibration.fits.push_back(tuning.fit("kernels", log_errors, tolerances));
}

void fit_cpu(const std::vector<HardwareTimings>& rounds, Calibration& calibration) {
    make_plain_rooflines(calibration.gpu(), calibration.curves);
    fit_kernels(means_of(rounds, &HardwareTimings::kernels), cpu_timed_shapes,
                tuning_of_cpu(calibration.curves, calibration.engine.costs), calibration);
}

void fit_gpu(const std::vector<HardwareTimings>& rounds, Calibration& calibration) {
    constexpr int launches_in_layer = 10;  // as `KernelCost` counts them for the timed shapes
    constexpr double most_launch_us = 150;
    constexpr double most_step_us = 20'000;
    EngineCosts& costs = calibration.engine.costs;
    costs.kernel_launch_us =
        std::min(median_us(means_of(rounds, &HardwareTimings::layer_launches)) / launches_in_layer, most_launch_us);
    costs.host_step_us = std::min(median_us(means_of(rounds, &HardwareTimings::step_overheads)), most_step_us);
    fit_products(means_of(rounds, &HardwareTimings::products), calibration);
    fit_kernels(means_of(rounds, &HardwareTimings::kernels), gpu_timed_shapes, tuning_of_gpu_kernels(costs),
                calibration);
}

}  // namespace

Calibration calibrate_on(const std::vector<HardwareTimings>& rounds, const Cluster& cluster) {
    Calibration calibration{cluster};
    calibration.engine = load_engine_release({"reference"}, {});
    calibration.curves = curves_for(calibration.gpu());
    calibration.gpu().vendor == "cpu" ? fit_cpu(rounds, calibration) : fit_gpu(rounds, calibration);
    fit_transfers(means_of(rounds, &HardwareTimings::transfers), calibration);
    return calibration;
}

}  // namespace rankcast
