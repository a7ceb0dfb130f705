#include <fmt/format.h>

#include "base/text.hpp"
#include "sim/report/reports.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text_parts.hpp"

namespace rankcast {
namespace {

std::string figures_text(const Figures& figures) {
    const Metrics& metrics = figures.metrics;
    const TimeBreakdown& time = figures.time;
    std::string text = describe_throughput(metrics, figures.steps, figures.preemptions);
    text += fmt::format(
        "Time        compute {:.0f}%, memory {:.0f}%, collectives {:.0f}%, pipeline bubbles {:.0f}%, host {:.0f}%, "
        "no work {:.0f}%\n",
        100 * time.compute, 100 * time.memory, 100 * time.collectives, 100 * time.pipeline_idle, 100 * time.host,
        100 * time.no_work);
    return text + fmt::format("Bottleneck  {}\n\n{}", figures.bottleneck, latency_table(metrics));
}

std::string memory_text(const Deployment& deployment) {
    const Replica& replica = deployment.tightest_replica();
    const auto gibibytes = [](std::int64_t bytes) {
        return fmt::format("{:.2f}", static_cast<double>(bytes) / gibibyte);
    };
    std::vector<TableRow> rows{
        {"A GPU's memory (GiB)", "layers", "weights", "activations", "overhead", "KV cache", "capacity"}};
    for (std::size_t stage = 0; stage < replica.memory.size(); ++stage) {
        const StageMemory& memory = replica.memory[stage];
        rows.push_back({fmt::format("  stage {}", stage),
                        std::to_string(deployment.assignment.stages[stage].contents.layers),
                        gibibytes(memory.weights), gibibytes(memory.activations), gibibytes(memory.overhead),
                        gibibytes(memory.kv_cache), gibibytes(memory.capacity)});
    }
    return fmt::format("\n{}A replica holds {} tokens of KV, and runs up to {} and {} tokens a step.\n",
                       format_table("lrrrrrr", rows), with_commas(replica.kv_cache_tokens()),
                       counted(replica.scheduler.max_sequences, "sequence"),
                       with_commas(replica.scheduler.token_budget));
}

}  // namespace

std::string as_text(const SimulationReport& report) {
    const Deployment& deployment = report.deployment;
    std::string text = describe_setup(*deployment.setup);
    text += fmt::format("Layout   {}\nLoad     {}, {}\nVerdict  {}\n", describe_layout(deployment.layout),
                        describe_requests(report.load), describe_pace(report.load),
                        name_in(verdict_names, report.simulation.verdict));
    text += list_findings(report.simulation.findings);
    if (report.simulation.figures) text += figures_text(*report.simulation.figures);
    if (!deployment.replicas.empty() && report.simulation.verdict != Verdict::deadlock)
        text += memory_text(deployment);
    return text + list_assumptions(report.assumptions);
}

}  // namespace rankcast
