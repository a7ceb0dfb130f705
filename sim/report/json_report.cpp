#include <fmt/format.h>

#include "sim/plan/launch_line.hpp"
#include "sim/report/json.hpp"
#include "sim/report/reports.hpp"

namespace rankcast {
namespace {

Json findings_json(const std::vector<Finding>& findings) {
    Json list = Json::array();
    for (const Finding& finding : findings) {
        list.push_back({{"id", finding.id},
                        {"severity", name_in(severity_names, finding.severity)},
                        {"message", finding.message},
                        {"fix", finding.fix}});
    }
    return list;
}

void add_layout(Json& json, const Layout& layout) {
    json.update({{"tp", layout.tp}, {"pp", layout.pp}, {"dp", layout.dp}, {"gpus", layout.gpus()}});
}

void add_latencies(Json& json, const Metrics& metrics) {
    for (const auto& [latency, summary] : metrics.latencies) {
        const std::string name = name_in(latency_names, latency);
        json[fmt::format("mean_{}_ms", name)] = summary.mean_ms;
        json[fmt::format("median_{}_ms", name)] = summary.ms_by_percentile.at(median_percentile);
        for (const auto& [percentile, value_ms] : summary.ms_by_percentile)
            json[fmt::format("p{}_{}_ms", percentile, name)] = value_ms;
    }
}

void add_figures(Json& json, const Figures& figures) {
    const Metrics& metrics = figures.metrics;
    json.update({{"completed", metrics.completed},
                 {"duration", metrics.duration_s},
                 {"total_input_tokens", metrics.input_tokens},
                 {"total_output_tokens", metrics.output_tokens},
                 {"request_throughput", metrics.request_throughput()},
                 {"output_throughput", metrics.output_throughput()},
                 {"total_token_throughput", metrics.total_token_throughput()}});
    add_latencies(json, metrics);
    const TimeBreakdown& time = figures.time;
    json["steps"] = figures.steps;
    json["preemptions"] = figures.preemptions;
    json["time_breakdown"] = {{"compute", time.compute},
                              {"memory", time.memory},
                              {"collectives", time.collectives},
                              {"pipeline_idle", time.pipeline_idle},
                              {"host", time.host},
                              {"no_work", time.no_work}};
    json["bottleneck"] = figures.bottleneck;
}

void add_replica(Json& json, const Replica& replica) {
    json["max_num_seqs"] = replica.scheduler.max_sequences;
    json["max_num_batched_tokens"] = replica.scheduler.token_budget;
    json["kv_cache_tokens"] = replica.kv_cache_tokens();
    for (const StageMemory& memory : replica.memory) {
        json["memory"].push_back({{"weights", memory.weights},
                                  {"activations", memory.activations},
                                  {"overhead", memory.overhead},
                                  {"kv_cache", memory.kv_cache},
                                  {"capacity", memory.capacity}});
    }
}

/// Latencies are left out, and the other figures are null or 0, where there was no run to take them from.
Json layout_json(const PlannedLayout& planned, const PlanReport& report) {
    const bool is_usable = planned.verdict == Verdict::ok;
    Json json;
    add_layout(json, planned.layout);
    json["verdict"] = name_in(verdict_names, planned.verdict);
    json["findings"] = findings_json(planned.findings);
    json["max_request_rate"] = planned.max_request_rate;
    json["output_throughput"] = planned.output_throughput;
    json["gpu_hours_per_million_tokens"] = is_usable ? Json(planned.gpu_hours_per_million_tokens()) : Json();
    json["cost_per_million_tokens"] = is_usable && report.gpu_hour_cost
                                          ? Json(*report.gpu_hour_cost * planned.gpu_hours_per_million_tokens())
                                          : Json();
    if (planned.figures) add_latencies(json, planned.figures->metrics);
    json["bottleneck"] = planned.figures ? Json(planned.figures->bottleneck) : Json();
    json["simulated_whole"] = planned.is_simulated_whole;
    const LaunchLine launch = vllm_launch_line(*report.request.setup, planned.layout);
    json["launch"] = launch.command;
    json["launch_notes"] = launch.notes;
    return json;
}

}  // namespace

std::string as_json(const SimulationReport& report) {
    const Deployment& deployment = report.deployment;
    Json json{{"verdict", name_in(verdict_names, report.simulation.verdict)},
              {"findings", findings_json(report.simulation.findings)},
              {"model", deployment.setup->model.name},
              {"parameters", parameter_count(deployment.setup->model)}};
    add_layout(json, deployment.layout);
    if (report.simulation.figures) add_figures(json, *report.simulation.figures);
    if (!deployment.replicas.empty()) add_replica(json, deployment.tightest_replica());
    json["assumptions"] = report.assumptions;
    return dumped(json);
}

std::string as_json(const PlanReport& report) {
    Json json{{"verdict", name_in(verdict_names, report.verdict())},
              {"findings", findings_json(report.findings)},
              {"model", report.request.setup->model.name},
              {"parameters", parameter_count(report.request.setup->model)},
              {"assumptions", report.assumptions},
              {"layouts", Json::array()}};
    for (const PlannedLayout& planned : report.layouts) json["layouts"].push_back(layout_json(planned, report));
    return dumped(json);
}

}  // namespace rankcast
