#include "cli/commands.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/plan_console.hpp"
#include "deployment/launch/write/kubernetes_manifest.hpp"
#include "deployment/topology_command.hpp"
#include "engine/device/gpu.hpp"
#include "report/reports.hpp"
#include "report/text_parts.hpp"
#include "report/topology_report.hpp"
#include "server/serve_command.hpp"
#include "topologies/topology_yaml.hpp"

namespace rankcast {
namespace {

void show_activity(const std::string& activity) {
    fmt::print(stderr, "{}\n", activity);
}

template <class Result>
Outcome printed(const Result& result, Verdict verdict, const Settings& settings) {
    return {settings[setting::json] ? as_json(result) : as_text(result), verdict};
}

template <class Result>
Outcome shared_and_printed(const Result& result, Verdict verdict, const Settings& settings) {
    if (settings.has(setting::csv)) write_text_file(settings[setting::csv].path(), as_csv(result));
    if (settings.has(setting::report)) write_text_file(settings[setting::report].path(), as_page(result));
    return printed(result, verdict, settings);
}

Outcome failure(const Finding& finding, const Settings& settings) {
    return printed(Validation{Verdict::fails, {finding}}, Verdict::fails, settings);
}

/// The answer has taken time, so it is printed even if no manifest can be written.
Outcome with_manifest(Outcome outcome, const std::optional<Deployment>& deployment, const Settings& settings) {
    const Field& file = settings[setting::manifest];
    try {
        if (!deployment) {
            fmt::print(stderr, "{} was not written, since there is no layout to deploy.\n", printable(file.path()));
            return outcome;
        }
        write_text_file(file.path(), kubernetes_manifest(*deployment, file.place));
    } catch (const InputError&) {
        fmt::print("{}", outcome.output);
        throw;
    }
    return outcome;
}

Outcome answer_plan(const Settings& settings) {
    const PlanResult result = [&] {
        PlanConsole console;
        return plan_command(settings, console.watcher());
    }();
    Outcome outcome = shared_and_printed(result, result.verdict(), settings);
    if (!settings.has(setting::manifest)) return outcome;
    return with_manifest(
        outcome, result.has_winner() ? std::optional(result.layouts.front().started(result.request)) : std::nullopt,
        settings);
}

Outcome answer_sweep(const Settings& settings) {
    const SweepResult result = [&] {
        PlanConsole console;
        return sweep_command(settings, console.watcher());
    }();
    return shared_and_printed(result, result.verdict, settings);
}

Outcome answer_simulate(const Settings& settings) {
    const SimulateResult result = simulate_command(settings);
    const Simulation& simulation = result.simulation;
    if (settings.has(setting::timeline) && simulation.verdict != Verdict::fails) {
        write_text_file(settings[setting::timeline].path(),
                        as_perfetto_trace(simulation.timeline, result.deployment));
        if (simulation.timeline.is_cut_short()) {
            fmt::print(stderr,
                       "The timeline stops at its limit of {} slices; use fewer requests to see a whole run.\n",
                       with_commas(Timeline::most_slices));
        }
    }
    Outcome outcome = shared_and_printed(result, simulation.verdict, settings);
    if (!settings.has(setting::manifest)) return outcome;
    return with_manifest(outcome, simulation.figures ? std::optional(result.deployment) : std::nullopt, settings);
}

Outcome answer_check(const Settings& settings) {
    const CheckResult result = check_command(settings);
    const Exploration& exploration = result.check.exploration;
    if (settings.has(setting::trace_output) && result.program)
        write_text_file(settings[setting::trace_output].path(), result.program_trace);
    if (settings.has(setting::graph)) write_text_file(settings[setting::graph].path(), as_graphviz(exploration));
    return shared_and_printed(result, exploration.verdict, settings);
}

Outcome answer_run(const Settings& settings) {
    const std::optional<RunReport> report = run_command(settings, [&](const RunReport& of_ranks) {
        const std::string output = printed(of_ranks, of_ranks.result.verdict, settings).output;
        std::fwrite(output.data(), 1, output.size(), stdout);
        std::fflush(stdout);
    });
    return report ? printed(*report, report->result.verdict, settings) : Outcome{};
}

Outcome answer_serve(const Settings& settings) {
    const RunReport report = serve_command(
        settings,
        [](const std::vector<Finding>& findings, const std::vector<std::string>& assumptions) {
            fmt::print(stderr, "{}{}", list_findings(findings), list_assumptions(assumptions));
        },
        show_activity);
    return printed(report, report.result.verdict, settings);
}

Outcome answer_calibrate(const Settings& settings) {
    const std::optional<CalibrationReport> report = calibrate_command(settings, show_activity);
    if (!report) return failure(timing_lost_finding(), settings);
    if (report->calibration.is_usable()) write_text_file(report->path, write_profile(report->calibration));
    return printed(*report, report->verdict(), settings);
}

Outcome answer_validate(const Settings& settings) {
    const Validation validation = validate_command(settings, show_activity);
    if (validation.calibration && validation.calibration->is_usable() && settings.has(setting::output_file))
        write_text_file(settings[setting::output_file].path(), write_profile(*validation.calibration));
    return shared_and_printed(validation, validation.verdict, settings);
}

Outcome answer_topology(const Settings& settings) {
    if (given_topology(settings).value_or(Field{}).text == "-" && isatty(STDIN_FILENO) != 0)
        std::fputs("Paste the topology, then press Ctrl-D on a line of its own.\n", stderr);
    const LoadedCluster loaded = topology_command(settings);
    std::optional<std::string> output;
    if (settings.has(setting::output_file)) {
        output = settings[setting::output_file].path();
        write_text_file(*output, write_topology_yaml(loaded, folder_of(*output)));
    }
    return {settings[setting::json] ? topology_as_json(loaded, output) : topology_as_text(loaded, output)};
}

Outcome answer_list(const Settings& settings) {
    std::vector<Catalog> catalogs;
    catalogs.reserve(settings.operands.size());
    for (const std::string& word : settings.operands)
        catalogs.push_back(Field{word, "list"}.choice<Catalog>(catalog_names));
    if (catalogs.empty()) catalogs = {Catalog::models, Catalog::gpus, Catalog::engines, Catalog::hazards};
    return {settings[setting::json] ? catalogs_as_json(catalogs) : catalogs_as_text(catalogs)};
}

}  // namespace

Outcome answer(Command command, const Settings& settings) {
    // In the order of `Command`.
    constexpr std::array answers{answer_plan,  answer_sweep,     answer_simulate, answer_check,    answer_run,
                                 answer_serve, answer_calibrate, answer_validate, answer_topology, answer_list};
    static_assert(answers.size() == command_names.size());
    try {
        return answers.at(static_cast<std::size_t>(command))(settings);
    } catch (const GpuFault& fault) {
        return failure(fault.finding, settings);
    }
}

}  // namespace rankcast
