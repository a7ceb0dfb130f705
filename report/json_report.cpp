#include "deployment/launch/write/launch_line.hpp"
#include "plan/planned_servers.hpp"
#include "report/json.hpp"
#include "report/reports.hpp"

namespace rankcast {
namespace {

void add_feature_figures(Json& json, const Figures& figures) {
    json["prefix_cache_hit_rate"] = figures.prefix_cache_hit_rate.value_or(0);
    if (figures.kv_offload_load_rate) json["kv_offload_load_rate"] = *figures.kv_offload_load_rate;
    if (figures.dummy_passes) json["dummy_passes"] = *figures.dummy_passes;
    if (figures.mean_acceptance_length) json["mean_acceptance_length"] = *figures.mean_acceptance_length;
    if (!figures.mean_kv_transfer_s) return;
    json["mean_kv_transfer_ms"] = *figures.mean_kv_transfer_s * ms_per_second;
    json["kv_transfer_bytes"] = std::llround(figures.kv_transfer_bytes);
}

void add_figures(Json& json, const Figures& figures) {
    add_metrics(json, figures.metrics);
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
    add_feature_figures(json, figures);
    for (const Window& window : figures.windows) {
        add_latencies(json["windows"].emplace_back(Json{{"start_s", window.start_s},
                                                        {"request_rate", window.sent_per_s},
                                                        {"request_throughput", window.completed_per_s},
                                                        {"output_throughput", window.output_tokens_per_s}}),
                      window.latencies);
    }
}

Json pools_json(const PlanResult& report) {
    const PlannedLayout* pools = report.pools();
    if (pools == nullptr) return nullptr;
    Json json = layout_json(*pools, report);
    json["beats_combined"] = is_better(*pools, *report.combined(), report.request);
    return json;
}

/// With no bill, the keys are null.
void add_bill(Json& json, const std::optional<Bill>& bill, std::optional<double> gpu_hour_cost) {
    const bool is_priced = bill && gpu_hour_cost;
    json["nodes"] = bill ? Json(bill->nodes) : Json();
    json["billed_gpus"] = bill ? Json(bill->gpus) : Json();
    json["steady_output_throughput"] = bill ? Json(bill->output_tokens_per_s) : Json();
    json["gpu_hours_per_million_tokens"] = bill ? Json(bill->gpu_hours_per_million_tokens()) : Json();
    json["cost_per_hour"] = is_priced ? Json(bill->cost_per_hour(*gpu_hour_cost)) : Json();
    json["cost_per_month"] = is_priced ? Json(bill->cost_per_hour(*gpu_hour_cost) * hours_per_month) : Json();
    json["cost_per_million_tokens"] =
        is_priced ? Json(*gpu_hour_cost * bill->gpu_hours_per_million_tokens()) : Json();
}

void add_limits(Json& json, const PlannedServer& server) {
    const Deployment placed = deploy(server.setup, server.layout, no_load);
    const SchedulerConfig limits = placed.replicas.empty() ? server.setup->usual_scheduler_config(server.layout)
                                                           : placed.tightest_replica().scheduler;
    json["max_num_seqs"] = limits.max_sequences;
    json["max_num_batched_tokens"] = limits.token_budget;
    json["block_size"] = limits.block_tokens;
}

Json alternatives_json(const std::vector<Alternative>& alternatives) {
    Json json = Json::array();
    for (const Alternative& one : alternatives) {
        json.push_back({{"id", one.id},
                        {"description", one.description},
                        {"flags", one.flags},
                        {"verdict", name_in(verdict_names, one.verdict)},
                        {"max_request_rate", one.max_request_rate},
                        {"gain", one.gain}});
    }
    return json;
}

Json compared_json(const ComparedCluster& cluster) {
    Json json{{"topology", cluster.topology},
              {"gpu_hour_cost", cluster.gpu_hour_cost},
              {"verdict", name_in(verdict_names, cluster.verdict)},
              {"too_close_to_call", cluster.is_too_close_to_call}};
    if (!cluster.best) return json;
    add_layouts(json, cluster.best->with_spares(), cluster.best->prefill_with_spares());
    json["max_request_rate"] = cluster.best->max_request_rate;
    json["output_throughput"] = cluster.best->output_throughput;
    add_bill(json, cluster.bill, cluster.gpu_hour_cost);
    return json;
}

}  // namespace

Json layout_json(const PlannedLayout& planned, const PlanResult& report) {
    const bool is_usable = planned.verdict == Verdict::ok;
    Json json;
    add_layouts(json, planned.with_spares(), planned.prefill_with_spares());
    json["rank"] = &planned - report.layouts.data() + 1;
    json["verdict"] = name_in(verdict_names, planned.reported_verdict());
    json["findings"] = findings_json(planned.findings);
    json["max_request_rate"] = planned.max_request_rate;
    json["output_throughput"] = planned.output_throughput;
    const Bill bill = Bill::of(planned, report.request);
    add_bill(json, is_usable ? std::optional(bill) : std::nullopt, report.gpu_hour_cost);
    json["nodes"] = bill.nodes;
    const std::optional<double> room = headroom(planned, report.request);
    json["headroom"] = room ? Json(*room) : Json();
    json["spare_replicas"] = planned.spare_groups;
    if (planned.figures) {
        add_latencies(json, planned.figures->metrics.latencies);
        add_feature_figures(json, *planned.figures);
    }
    json["bottleneck"] = planned.figures ? Json(planned.figures->bottleneck) : Json();
    json["simulated_whole"] = planned.is_simulated_whole();
    json["rough"] = planned.evidence == Evidence::rough;
    json["too_close_to_call"] = planned.is_too_close_to_call;
    const std::vector<PlannedServer> servers = planned_servers(planned, report.request);
    add_limits(json, servers.back());
    for (const PlannedServer& server : servers) {
        Json& own =
            server.role == PoolRole::whole ? json : json[server.role == PoolRole::prefill ? "prefill" : "decode"];
        if (server.role != PoolRole::whole) add_limits(own, server);
        own["launch"] = server.launch.command;
        own["launch_notes"] = server.launch.notes;
    }
    return json;
}

std::string as_json(const SimulateResult& report) {
    const Deployment& deployment = report.deployment;
    Json json = verdict_json(report.simulation.verdict, report.simulation.findings, deployment.setup->model);
    add_deployment(json, deployment);
    json["culprit_ranks"] = report.simulation.culprit_ranks;
    if (report.simulation.figures) {
        add_figures(json, *report.simulation.figures);
        json["accuracy"] = confidence_json(report.confidence());
    }
    json["assumptions"] = report.assumptions;
    return dumped(json);
}

std::string as_json(const PlanResult& report) {
    Json json = verdict_json(report.verdict(), report.findings, report.request.setup->model);
    json["assumptions"] = report.assumptions;
    json["accuracy"] = confidence_json(
        (report.layouts.empty() ? PlannedLayout() : report.layouts.front()).confidence(report.request));
    json["layouts"] = Json::array();
    for (const PlannedLayout& planned : report.layouts) {
        if (!planned.prefill) json["layouts"].push_back(layout_json(planned, report));
    }
    json["disaggregated"] = pools_json(report);
    json["alternatives"] = alternatives_json(report.alternatives);
    for (const ComparedCluster& cluster : report.compared) json["compared"].push_back(compared_json(cluster));
    return dumped(json);
}

}  // namespace rankcast
