#include <fmt/format.h>

#include "base/text.hpp"
#include "base/units.hpp"
#include "report/json.hpp"
#include "report/reports.hpp"
#include "report/text_parts.hpp"

namespace rankcast {
namespace {

constexpr std::array<std::string_view, backend_names.size()> backend_labels{"the CPU", "CUDA", "simulated GPUs"};

/// In the words that a simulation uses.
std::string describe_run_features(const RunResult& result) {
    Figures figures;
    figures.prefix_cache_hit_rate = result.prefix_cache_hit_rate;
    figures.dummy_passes = result.dummy_passes;
    figures.mean_kv_transfer_s = result.mean_kv_transfer_s;
    figures.kv_transfer_bytes = static_cast<double>(result.kv_transfer_bytes);
    return describe_features(figures);
}

std::string name_layouts(const RunReport& report) {
    if (!report.prefill) return name_layout(report.layout);
    return fmt::format("Prefill at {} and decode at {}", name_layout(*report.prefill), name_layout(report.layout));
}

}  // namespace

std::string as_json(const RunReport& report) {
    const RunResult& result = report.result;
    Json json = verdict_json(result.verdict, result.findings, report.model);
    add_layouts(json, report.layout, report.prefill);
    json["culprit_ranks"] = result.culprit_ranks;
    if (!result.trace_file.empty()) json["trace_file"] = result.trace_file;
    if (!result.metrics) return dumped(json);

    add_metrics(json, *result.metrics);
    json.update({{"steps", result.steps},
                 {"preemptions", result.preemptions},
                 {"kv_cache_tokens", result.kv_cache_tokens},
                 {"prefix_cache_hit_rate", result.prefix_cache_hit_rate.value_or(0)}});
    if (result.dummy_passes) json["dummy_passes"] = *result.dummy_passes;
    if (result.mean_kv_transfer_s) {
        json["mean_kv_transfer_ms"] = *result.mean_kv_transfer_s * ms_per_second;
        json["kv_transfer_bytes"] = result.kv_transfer_bytes;
    }
    for (const RunResult::RankMemory& memory : result.memory) {
        json["rank_memory"].push_back(
            {{"weights", memory.weights}, {"kv_cache", memory.kv_cache}, {"peak_resident", memory.peak_resident}});
    }
    for (const RunResult::Output& output : result.outputs)
        json["outputs"].push_back({{"text", output.text}, {"token_ids", output.token_ids}});
    return dumped(json);
}

std::string as_text(const RunReport& report) {
    const RunResult& result = report.result;
    std::string text;
    for (const RunResult::Output& output : result.outputs) {
        if (report.shown == RunReport::Shown::text) text += output.text + "\n";
        if (report.shown == RunReport::Shown::token_ids)
            text += fmt::format("{}\n", fmt::join(output.token_ids, ","));
    }
    if (report.shown != RunReport::Shown::nothing && result.metrics) text += "\n";
    text += fmt::format("Model    {}\nLayout   {} on {}\nVerdict  {}\n", printable(report.model.name),
                        name_layouts(report), backend_labels.at(static_cast<std::size_t>(report.backend)),
                        name_in(verdict_names, result.verdict));
    text += list_findings(result.findings);
    if (result.metrics)
        text += describe_throughput(*result.metrics, result.steps, result.preemptions) +
                describe_run_features(result) + "\n" + latency_table(*result.metrics);
    if (!result.trace_file.empty())
        text += fmt::format("\nEach rank's last operations are in {}\n", printable(result.trace_file));
    return text;
}

}  // namespace rankcast
