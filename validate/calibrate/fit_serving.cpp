#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/error.hpp"
#include "base/statistics.hpp"
#include "sim/cost/confidence.hpp"
#include "validate/calibrate/calibration.hpp"
#include "validate/calibrate/cost_correction.hpp"
#include "validate/calibrate/cpu_curves.hpp"
#include "validate/fit/run_model.hpp"

namespace rankcast {
namespace {

/// Of a normal distribution, the size that nine in ten errors stay within, in standard deviations.
constexpr double p90_in_deviations = 1.645;

struct FigureKind {
    const char* subject;
    double tolerance;  ///< the error in its logarithm that one run may have for reasons that no cost explains
    double p90_noise;  ///< between repeats of one run
};

/// Published repeats of a speed differ by a median of 1.6%. A TTFT also hangs on the order in which requests came.
constexpr FigureKind speed_figures{"serving results", 0.04, 0.04};
constexpr FigureKind ttft_figures{"serving results' TTFTs", 0.25, 0.1};

/// The figures of several runs, and how they would move with the costs.
class FittedRuns {
public:
    explicit FittedRuns(std::vector<std::vector<Measurement>> runs) : runs_(std::move(runs)) {
        for (const std::vector<Measurement>& run : runs_) {
            // A run's throughput and its TPOT say much the same, so together they count once.
            const auto speeds = static_cast<double>(std::ranges::count(run, false, &Measurement::is_ttft));
            for (const Measurement& figure : run) {
                figures_.push_back(&figure);
                tolerances_.push_back(figure.is_ttft() ? ttft_figures.tolerance
                                                       : speed_figures.tolerance * std::sqrt(speeds));
            }
        }
    }

    void simulate_with(const Calibration& calibration) {
        curves_ = calibration.curves;
        models_.clear();
        outlines_.clear();
        for (std::vector<Measurement>& run : runs_) {
            Measurement& first = run.front();
            for (Setup* setup : {&first.setup, first.prefill ? &first.prefill->setup : nullptr}) {
                if (setup == nullptr) continue;
                setup->engine.costs = calibration.engine.costs;
                setup->engine.profile_band.reset();
                setup->curves.calibrated[calibration.gpu().name] = calibration.curves;
            }
            const std::optional<RunRecord> record = RunRecord::of(first);
            if (!record) refuse_unrunnable(first);
            const RunModel model(first, *record);
            for (const Measurement& figure : run) {
                if (figure_named(record->metrics, figure.metric).value_or(0) <= 0)
                    throw InputError(figure.id, "requests of these lengths have no " + figure.metric,
                                     "check --output-len, and the result's counts of tokens");
                models_.push_back(model.of_figure(figure));
            }
            const Deployment deployment = deployment_of(first);
            outlines_.push_back(DeploymentOutline::of(deployment).running(record->metrics));
        }
    }

    std::vector<double> scaled_errors(const EngineCosts& costs) {
        std::vector<double> errors(figures_.size());
        for (std::size_t index = 0; index < errors.size(); ++index)
            errors[index] = log_slowness(index, costs) / tolerances_[index];
        return errors;
    }

    /// The logarithm of each predicted time over the measured one.
    std::vector<double> log_errors(const FigureKind& kind, const EngineCosts& costs) {
        std::vector<double> errors;
        for (std::size_t index = 0; index < figures_.size(); ++index) {
            if (figures_[index]->is_ttft() == (&kind == &ttft_figures))
                errors.push_back(log_slowness(index, costs));
        }
        return errors;
    }

    /// No built-in figure says how fast a CPU's kernels are, so the runs set its curves themselves.
    void fit_cpu_curves(Calibration& calibration) {
        Tuning tuning = tuning_of_cpu(calibration.curves, calibration.engine.costs);
        // However short a prompt's intake is, it starts the first of several requests in a step of its own.
        tuning.add(calibration.engine.costs,
                   {&EngineCosts::host_step_us, &EngineCosts::intake_request_us, &EngineCosts::intake_token_us}, 1);
        const auto errors = [&] {
            curves_ = calibration.curves;
            return scaled_errors(calibration.engine.costs);
        };
        tuning.fit("", errors, std::vector(figures_.size(), 1.0));
    }

    /// The widest band of the built-in numbers for these runs' speeds.
    double built_in_p90() const {
        double p90 = 0;
        for (const std::vector<Measurement>& run : runs_) {
            const Deployment deployment = deployment_of(run.front());
            const Confidence confidence =
                confidence_in(DeploymentOutline::of(deployment), run.front().load, nullptr);
            p90 = std::max(p90, confidence.bands ? confidence.bands->speed.p90 : 1);
        }
        return p90;
    }

    const std::vector<RunOutline>& outlines() const { return outlines_; }

private:
    [[noreturn]] static void refuse_unrunnable(const Measurement& figure) {
        const std::vector<Finding> faults = deployment_of(figure).findings;
        throw InputError(figure.id,
                         "the server could not have run with these settings" +
                             (faults.empty() ? "" : ": " + faults.front().message),
                         "give the server's command with --launch, or its flags, such as --tp and --weight-dtype");
    }

    double log_slowness(std::size_t index, const EngineCosts& costs) {
        const double error = std::log(models_[index].figure(costs, curves_) / figures_[index]->value);
        return figures_[index]->is_rate() ? -error : error;
    }

    std::vector<std::vector<Measurement>> runs_;
    std::vector<const Measurement*> figures_;  ///< of all runs; the next two go with it
    std::vector<double> tolerances_;
    std::vector<RunModel> models_;
    std::vector<RunOutline> outlines_;
    GpuCurves curves_;
};

double root_mean_square(const std::vector<double>& values) {
    double sum = 0;
    for (const double value : values) sum += value * value;
    return std::sqrt(sum / static_cast<double>(values.size()));
}

/// Also adds the fit's summary. The first of the serving results decides whether the profile can be used.
std::optional<ProfileBand::Errors> sum_up(const FigureKind& kind, const std::vector<double>& before,
                                          const std::vector<double>& after, Calibration& calibration) {
    if (before.empty()) return std::nullopt;
    FitSummary summary{kind.subject, static_cast<int>(before.size()), median_error(before)};
    summary.take_errors_after(after);
    summary.is_of_serving = true;
    summary.is_only_reported = std::ranges::any_of(calibration.fits, &FitSummary::is_of_serving);
    calibration.fits.push_back(summary);
    std::vector<double> changes(before.size());
    std::ranges::transform(before, after, changes.begin(), std::minus());
    return ProfileBand::Errors{std::hypot(kind.p90_noise, summary.p90_error_after),
                               -std::expm1(-root_mean_square(changes))};
}

void warn_of_large_ratio(double ratio, Calibration& calibration) {
    constexpr double suspicious_ratio = 1.5;
    if (std::max(ratio, 1 / ratio) < suspicious_ratio) return;
    calibration.findings.push_back(
        {"large-correction", Severity::warning,
         fmt::format("The server's steps took {:.2f} times as long as predicted, and the results do not show why. "
                     "The profile assumes the same of every load",
                     ratio),
         "check the topology and the server's flags, and add results at other concurrencies"});
}

/// Other costs make other batches, so fitting and simulating take turns.
constexpr int fitting_rounds = 3;

void fit_cpu_to(FittedRuns& runs, Calibration& calibration) {
    if (calibration.curves.rates.tflops == 0) make_plain_rooflines(calibration.gpu(), calibration.curves);
    runs.simulate_with(calibration);
    for (int round = 0; round < fitting_rounds; ++round) {
        runs.fit_cpu_curves(calibration);
        runs.simulate_with(calibration);
    }
}

void correct_costs_of_gpu(FittedRuns& runs, double usual_log_error, Calibration& calibration) {
    const EngineCosts prior = calibration.engine.costs;
    // An error far outside the built-in band shows that something is missing from the model, and not that one of
    // its costs is far off. So the overall ratio is always the cheapest way to explain what all figures share.
    const double overall_spread =
        2 * std::hypot(std::log1p(runs.built_in_p90()) / p90_in_deviations, usual_log_error);
    CostCorrection correction;
    for (int round = 0; round < fitting_rounds; ++round) {
        correction = correct_costs(prior, overall_spread,
                                   [&](const EngineCosts& costs) { return runs.scaled_errors(costs); });
        calibration.engine.costs = correction.costs;
        runs.simulate_with(calibration);
    }
    calibration.overall_ratio = correction.overall_ratio;
    warn_of_large_ratio(correction.overall_ratio, calibration);
}

}  // namespace

void fit_serving(std::vector<std::vector<Measurement>> results, Calibration& calibration) {
    FittedRuns runs(std::move(results));
    runs.simulate_with(calibration);
    const EngineCosts prior = calibration.engine.costs;
    const std::vector<double> speed_before = runs.log_errors(speed_figures, prior);
    const std::vector<double> ttft_before = runs.log_errors(ttft_figures, prior);
    if (calibration.gpu().vendor == "cpu") {
        fit_cpu_to(runs, calibration);
    } else {
        correct_costs_of_gpu(runs, median_of(speed_before.empty() ? ttft_before : speed_before), calibration);
    }
    const EngineCosts& fitted = calibration.engine.costs;
    calibration.engine.profile_band = std::make_shared<const ProfileBand>(ProfileBand{
        calibration.gpu().name,
        sum_up(speed_figures, speed_before, runs.log_errors(speed_figures, fitted), calibration),
        sum_up(ttft_figures, ttft_before, runs.log_errors(ttft_figures, fitted), calibration), runs.outlines()});
}

}  // namespace rankcast
