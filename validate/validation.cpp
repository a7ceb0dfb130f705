#include "validate/validation.hpp"

#include <fmt/format.h>

#include <numeric>

#include "base/files.hpp"
#include "base/statistics.hpp"
#include "base/temporary_folder.hpp"
#include "check/check.hpp"
#include "deployment/resolve.hpp"
#include "models/load.hpp"
#include "models/synthetic.hpp"
#include "sim/cost/deployment_cost.hpp"
#include "topologies/load.hpp"

namespace rankcast {
namespace {

constexpr auto compared_metrics = std::to_array<const char*>({"output_throughput", "mean_ttft_ms", "mean_tpot_ms"});

Load load_of(const Trial& trial) {
    std::vector<Finding> told_by_the_run;
    return make_load(trial.load, told_by_the_run);
}

Deployment deployment_of(const Trial& trial, const Model& model, const Cluster& cluster,
                         const std::vector<Profile>& profiles) {
    // Our engine has no all-reduce of its own.
    Settings settings = settings_of(trial).with(setting::disable_custom_all_reduce, {"true"});
    // An untrained router has no favourites.
    if (trial.has_dummy_weights) settings = settings.with(setting::expert_skew, 0);
    const auto pool_of = [&](const Settings& own, const Layout& layout) {
        Remarks unused;
        Setup setup = setup_on(own, model, cluster, unused);
        for (const Profile& profile : profiles)
            profile.apply_to(setup.cluster, setup.curves, setup.engine, unused.assumptions);
        return Pool{std::move(setup), layout};
    };
    const Load load = load_of(trial);
    if (!trial.layout.prefill) return deploy({pool_of(settings, trial.layout.main)}, &load);
    return deploy({pool_of(settings.of_pool(PoolRole::decode), trial.layout.main),
                   pool_of(settings.of_pool(PoolRole::prefill), *trial.layout.prefill)},
                  &load);
}

double& seconds_in(PhaseSeconds& phases, Phase phase) {
    return phases[static_cast<std::size_t>(phase)];
}

void fill_with_waiting(PhaseSeconds& phases, double duration_s) {
    seconds_in(phases, Phase::waiting) =
        std::max(0.0, duration_s - std::accumulate(phases.begin(), phases.end(), 0.0));
}

/// Adds `share` of what the pool's mean rank computes.
void add_kernels(const Deployment& deployment, const std::vector<BatchKind>& batch_mix, double share,
                 PhaseSeconds& phases) {
    const DeploymentCost costs(deployment);
    for (int stage = 0; stage < deployment.layout.pp; ++stage) {
        const Stage& contents = deployment.assignment.stages[stage];
        const int heads = contents.has_output_head ? 1 : 0;
        const int mixtures = contents.layers_with(LayerPart::experts, deployment.setup->model);
        for (const auto& [kernel, times] : {std::pair(Kernel::embed, contents.has_embedding ? 1 : 0),
                                            {Kernel::attention, contents.layers},
                                            {Kernel::mlp, contents.layers - mixtures},
                                            {Kernel::route, mixtures},
                                            {Kernel::experts, mixtures},
                                            {Kernel::logits, heads},
                                            {Kernel::sample, heads}}) {
            if (times == 0) continue;
            for (const BatchKind& kind : batch_mix) {
                seconds_in(phases, phase_of({.kind = OpKind::compute, .kernel = kernel})) +=
                    costs.stages(0)[stage].by_rank.front()->of(kernel, kind.mean).total_s() * times *
                    static_cast<double>(kind.steps) * share / deployment.layout.pp;
            }
        }
    }
}

PhaseSeconds predicted_phases(const Deployment& deployment, const Figures& figures) {
    PhaseSeconds phases{};
    for (const Deployment* pool : deployment.pools()) {
        add_kernels(*pool, pool == &deployment ? figures.batch_mix : figures.prefill_batch_mix,
                    static_cast<double>(pool->layout.gpus()) / static_cast<double>(deployment.gpus()), phases);
    }
    seconds_in(phases, Phase::collectives) = figures.time.collectives * figures.metrics.duration_s;
    fill_with_waiting(phases, figures.metrics.duration_s);
    return phases;
}

template <class Figure>
std::vector<double> over_rounds(const std::vector<RunResult>& runs, const Figure& figure) {
    std::vector<double> values(runs.size());
    std::transform(runs.begin(), runs.end(), values.begin(), figure);
    return values;
}

PhaseSeconds measured_phases(const std::vector<RunResult>& runs) {
    PhaseSeconds phases{};
    for (std::size_t phase = 0; phase < phases.size(); ++phase)
        phases[phase] = median_of(over_rounds(runs, [&](const RunResult& run) { return run.phases[phase]; }));
    fill_with_waiting(
        phases, median_of(over_rounds(runs, [](const RunResult& run) { return run.metrics.value().duration_s; })));
    return phases;
}

void compare(const Trial& trial, const Deployment& deployment, const std::vector<RunResult>& runs,
             Validation& validation) {
    const std::optional<Figures> figures =
        simulate(deployment, load_of(trial), {.records_batch_mix = true}).figures;
    for (const char* metric : compared_metrics) {
        const std::vector<double> values = over_rounds(
            runs, [&](const RunResult& run) { return figure_named(run.metrics.value(), metric).value(); });
        const double measured = median_of(values);
        if (measured == 0) continue;  // outputs of one token have no TPOT
        const auto [lowest, highest] = std::minmax_element(values.begin(), values.end());
        validation.rows.push_back({trial.name, trial.layout.main, metric,
                                   figures ? figure_named(figures->metrics, metric) : std::nullopt, measured,
                                   runs.size() > 1 ? std::optional((*highest - *lowest) / measured) : std::nullopt,
                                   trial.layout.prefill});
    }
    if (figures && deployment.setup->cluster.gpu(0).sheet->vendor == "cpu")
        validation.phases.push_back({trial.name, trial.layout.main, predicted_phases(deployment, *figures),
                                     measured_phases(runs), trial.layout.prefill});
}

void confirm_hangs(const Hardware& hardware, Validation& validation) {
    const TemporaryFolder folder;
    const std::string config_path = path_from(folder.path(), "tiny.json");
    write_text_file(config_path, tiny_shape.config_json());
    for (const Trial& trial : hang_trials(config_path)) {
        // The host may have fewer GPUs than these have ranks, which then share them.
        const Cluster cluster = load_cluster({{fmt::format("{}xCPU", trial.layout.ranks())}}).cluster;
        const Verdict predicted =
            check_deployment(deployment_of(trial, load_model(trial.model), cluster, {}), {}).exploration.verdict;
        const RunResult run = hardware.run(trial, true);
        validation.hangs.push_back({trial.name, predicted, run.verdict});
        if (run.verdict == predicted) continue;
        validation.verdict = Verdict::fails;
        // A run that was interrupted, or did not start, says nothing of the checker.
        if (run.verdict == Verdict::fails) return append(validation.findings, run.findings);
        validation.findings.push_back(
            {"hang-not-confirmed", Severity::error,
             fmt::format("With {}, the checker says {} and the real engine {}.", trial.name,
                         name_in(verdict_names, predicted), name_in(verdict_names, run.verdict)),
             "run it again on an idle machine; if it stays, it is a fault in rankcast"});
        append(validation.findings, run.findings);
    }
}

void warn_of_noise(Validation& validation) {
    constexpr double noisy_spread = 0.25;
    std::vector<double> spreads;
    spreads.reserve(validation.rows.size());
    for (const Comparison& row : validation.rows) spreads.push_back(row.spread.value_or(0));
    if (spreads.empty() || median_of(spreads) < noisy_spread) return;
    validation.findings.push_back(
        {"noisy-machine", Severity::warning,
         fmt::format("Identical runs typically differ by {:.0f}%, so the errors say little.",
                     100 * median_of(spreads)),
         "stop other programs, or raise --rounds"});
}

}  // namespace

ErrorBand Validation::band() const {
    std::vector<double> errors(rows.size());
    std::transform(rows.begin(), rows.end(), errors.begin(), [](const Comparison& row) { return row.error(); });
    return band_of(errors);
}

Finding timing_lost_finding() {
    return {"ranks-lost", Severity::error,
            "The microbenchmarks were interrupted or lost a rank, and no profile was written.",
            "see any message above, and start it again"};
}

std::optional<Calibration> calibrate_on(const Hardware& hardware, int rounds) {
    std::vector<HardwareTimings> timings;
    for (int round = 1; round <= rounds; ++round) {
        hardware.tell(fmt::format("Round {} of {}", round, rounds));
        std::optional<HardwareTimings> timed = hardware.time_kernels();
        if (!timed) return std::nullopt;
        timings.push_back(std::move(*timed));
    }
    return calibrate_on(timings, hardware.cluster);
}

Validation validate_on(const Hardware& hardware, const std::vector<Trial>& trials,
                       const std::vector<Profile>& profiles, int rounds) {
    std::vector<Model> models;
    for (const Trial& trial : trials) {
        const Model& model = models.emplace_back(hardware.model_of(trial));
        const Deployment deployment = deployment_of(trial, model, hardware.cluster, profiles);
        if (!deployment.starts()) return {Verdict::fails, deployment.findings};
    }
    std::vector<HardwareTimings> timings;
    std::vector<std::vector<RunResult>> runs(trials.size());
    for (int round = 1; round <= rounds; ++round) {
        hardware.tell(fmt::format("Round {} of {}", round, rounds));
        if (profiles.empty()) {
            std::optional<HardwareTimings> timed = hardware.time_kernels();
            if (!timed) return {Verdict::fails, {timing_lost_finding()}};
            timings.push_back(std::move(*timed));
        }
        for (std::size_t index = 0; index < trials.size(); ++index) {
            const RunResult& run = runs[index].emplace_back(hardware.run(trials[index], false));
            if (!run.metrics) return {run.verdict, run.findings};
        }
    }
    Validation validation;
    std::vector<Profile> applied = profiles;
    if (profiles.empty()) {
        // Through its text, so that `simulate --profile` gives these same predictions.
        const Calibration& made = validation.calibration.emplace(calibrate_on(timings, hardware.cluster));
        applied.emplace_back(Yaml::parse(write_profile(made), "the calibration"));
    }
    for (std::size_t index = 0; index < trials.size(); ++index)
        compare(trials[index], deployment_of(trials[index], models[index], hardware.cluster, applied), runs[index],
                validation);
    warn_of_noise(validation);
    hardware.tell("Confirming hangs");
    confirm_hangs(hardware, validation);
    return validation;
}

}  // namespace rankcast
