#include <fmt/format.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "cli/commands.hpp"
#include "cli/inputs.hpp"
#include "sim/report/reports.hpp"

namespace rankcast {

Outcome simulate_command(const Settings& settings) {
    const Inputs inputs = read_inputs(settings, "nodes");
    const Layout layout{inputs.tp.value_or(1), inputs.pp.value_or(1), inputs.dp.value_or(1)};
    const std::optional<Field> timeline_file = settings.find("timeline");
    const SimulationOptions options{
        .fidelity = settings.choice<Fidelity>("fidelity", fidelity_names).value_or(Fidelity::stage),
        .merges_steps = !settings.is_on("no-merge-steps"),
        .records_timeline = timeline_file.has_value(),
        .targets = inputs.targets,
        .percentiles = inputs.percentiles};
    if (options.fidelity == Fidelity::rank && layout.gpus() > limits::ranks_at_rank_fidelity) {
        settings.required("fidelity", "rank")
            .refuse(
                fmt::format("the layout is past this fidelity's limit of {} ranks", limits::ranks_at_rank_fidelity),
                "use --fidelity stage");
    }

    Deployment deployment = deploy(inputs.setup, layout, inputs.load.longest_request_tokens());
    append(deployment.findings, inputs.findings);
    const Simulation simulation = simulate(deployment, inputs.load, options);

    if (timeline_file && simulation.verdict != Verdict::fails) {
        write_text_file(timeline_file->path(), as_perfetto_trace(simulation.timeline, deployment));
        if (simulation.timeline.is_cut_short()) {
            fmt::print(stderr,
                       "The timeline stops at its limit of {} slices; use fewer requests to see a whole run.\n",
                       with_commas(Timeline::most_slices));
        }
    }
    const SimulationReport report{deployment, inputs.load, simulation, inputs.assumptions};
    return {settings.is_on("json") ? as_json(report) : as_text(report), simulation.verdict};
}

}  // namespace rankcast
