#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "plan/planned_servers.hpp"
#include "report/page.hpp"
#include "report/plan_tables.hpp"

namespace rankcast {
namespace {

std::string latency_label(Latency latency, const Targets& targets) {
    return fmt::format("p{:g} {}", targets.percentile, name_in(latency_labels, latency));
}

/// `result` is the JSON of a simulation or of a planned layout.
void add_key_figures(Page& page, const Json& result, const Targets& targets) {
    page.figures.push_back(
        {rounded(result.value("steady_output_throughput", result["output_throughput"])), "output tokens/s"});
    for (const Latency latency : latencies_to_show(targets)) {
        const double value_ms =
            result[fmt::format("p{}_{}_ms", targets.percentile, name_in(latency_names, latency))];
        KeyFigure& figure =
            page.figures.emplace_back(KeyFigure{rounded(value_ms), "ms " + latency_label(latency, targets)});
        const auto limit = targets.limits_ms.find(latency);
        if (limit == targets.limits_ms.end()) continue;
        figure.is_missed = value_ms > limit->second;
        figure.note = fmt::format("{} the {:g} ms target", figure.is_missed ? "over" : "within", limit->second);
    }
}

/// A line of the throughput charts. Its large dot is the run whose figures the answer or the table gives.
struct Curve {
    Sweep sweep;
    std::optional<SweepPoint> marked;
};

Section throughput_section(const std::vector<Curve>& curves, const Targets& targets, const std::string& axis,
                           double (*throughput_of)(const SweepPoint&)) {
    constexpr std::array<std::string_view, 4> titles{"Time to first token", "Time per output token",
                                                     "Time between tokens", "End-to-end latency"};
    Section section{.id = "throughput", .title = "Throughput against latency"};
    for (const Latency latency : latencies_to_show(targets)) {
        const auto point_json = [&](const SweepPoint& point) {
            return Json{{"x", throughput_of(point)},
                        {"y", point.metrics.percentile_ms(latency, targets.percentile)},
                        {"note", "sent " + describe_pace(point.load)}};
        };
        Json chart{{"kind", "curves"},
                   {"title", name_in(titles, latency)},
                   {"x_axis", axis},
                   {"y_axis", latency_label(latency, targets) + " (ms)"}};
        if (targets.limits_ms.contains(latency)) chart["target_ms"] = targets.limits_ms.at(latency);
        for (const auto& [sweep, marked] : curves) {
            Json& series = chart["series"].emplace_back(Json{
                {"name", sweep.prefill ? describe_layout(sweep.layout, sweep.prefill) : name_layout(sweep.layout)},
                {"points", Json::array()}});
            for (const SweepPoint& point : sweep.points) series["points"].push_back(point_json(point));
            if (marked) series["marked"] = point_json(*marked);
        }
        section.charts.push_back(chart);
    }
    return section;
}

Section windows_section(const std::vector<Window>& windows, const Targets& targets) {
    Section section{
        .id = "windows",
        .title = "Load and latency over time",
        .paragraphs = {"A point is a window, with the latencies of the requests that were sent in it."}};
    const auto series_of = [&](const std::string& name, const auto& value_in) {
        Json series{{"name", name}, {"points", Json::array()}};
        for (const Window& window : windows) {
            if (const std::optional<double> value = value_in(window))
                series["points"].push_back({{"x", window.start_s}, {"y", *value}, {"note", ""}});
        }
        return series;
    };
    const auto add_chart = [&](const std::string& title, const std::string& axis, const Json& series) -> Json& {
        return section.charts.emplace_back(Json{{"kind", "curves"},
                                                {"title", title},
                                                {"x_axis", "Seconds from the start"},
                                                {"y_axis", axis},
                                                {"series", series}});
    };
    add_chart("Load", "Requests per second",
              Json::array({series_of("sent", [](const Window& window) { return window.sent_per_s; }),
                           series_of("completed", [](const Window& window) { return window.completed_per_s; })}));
    for (const Latency latency : latencies_to_show(targets)) {
        const std::string label = latency_label(latency, targets);
        const Json series = series_of(label, [&](const Window& window) -> std::optional<double> {
            if (!window.latencies.contains(latency)) return std::nullopt;
            return window.latencies.at(latency).ms_by_percentile.at(targets.percentile);
        });
        if (series["points"].empty()) continue;
        Json& chart = add_chart(label, label + " (ms)", Json::array({series}));
        if (targets.limits_ms.contains(latency)) chart["target_ms"] = targets.limits_ms.at(latency);
    }
    return section;
}

/// The pictures of one run, whose JSON is `result`.
void add_run_sections(Page& page, const Json& result, const Deployment& deployment, const Load& load) {
    const Simulation run = close_up(deployment, load, result["duration"]);
    append(page.sections, {time_section(result), memory_section(result, deployment),
                           topology_section(deployment, run.figures.value().link_use, {}),
                           timeline_section(run.timeline, deployment.layout)});
}

LabelledText accuracy_fact(const Confidence& confidence) {
    const std::string text = describe_confidence(confidence);
    const std::vector<std::string> lines = split(trimmed(text.substr(text.find(':') + 1)), '\n');
    return {"Accuracy", fmt::format("{}", fmt::join(lines, " "))};
}

/// The load under which a planned layout has its figures.
Load load_of(const PlannedLayout& planned, const PlanRequest& request) {
    return request.load_is_given ? request.load : request.load.at_rate(planned.max_request_rate);
}

Section contenders_section(const PlanResult& report) {
    const PlanRequest& request = report.request;
    std::vector<Curve> curves;
    for (const PlannedLayout* planned : contenders(report.layouts, request.targets)) {
        Curve& curve = curves.emplace_back(Curve{sweep_planned(request, *planned)});
        if (planned->verdict == Verdict::ok)
            curve.marked = {load_of(*planned, request), planned->figures.value().metrics};
    }
    if (curves.empty()) return {};
    Section section =
        throughput_section(curves, request.targets, "Requests per second", [](const SweepPoint& point) {
            return point.load.max_concurrency ? point.metrics.request_throughput() : point.load.requests_per_s;
        });
    const bool has_winner = report.has_winner();
    section.paragraphs = {fmt::format(
        "The charts show the {}, simulated {}.{}", has_winner ? "best layouts" : "layouts closest to the targets",
        request.load.max_concurrency ? "at lower and higher concurrency"
                                     : "at request rates up to the capacity of each",
        !has_winner             ? ""
        : request.load_is_given ? " A large dot is your load."
                                : " A large dot is a layout's highest rate within the targets.")};
    if (!request.load.max_concurrency) {
        section.notes = {
            "The lines repeat your requests until each replica has served at least 1,000. The large dots "
            "come from the table below, so they can lie off their lines."};
    }
    return section;
}

void add_winner(Page& page, const PlanResult& report) {
    const PlanRequest& request = report.request;
    const PlannedLayout& best = report.layouts.front();
    const Json result = layout_json(best, report);
    page.headline = (best.bound == Verdict::ok ? "Use " : "Try ") + describe_hardware(report);
    if (report.gpu_hour_cost) page.headline += fmt::format(", for {} a month", rounded(result["cost_per_month"]));
    page.summary = {fmt::format("The layout is {}. {} {}. {}", describe_layout(best),
                                request.load_is_given ? "These are" : "It serves", describe_best_rate(report),
                                best.figures.value().bottleneck),
                    describe_bill(report)};
    for (const std::string& remark :
         {describe_doubt(best), describe_rivals(report), describe_alternatives(report)}) {
        if (!remark.empty()) page.summary.push_back(remark);
    }
    for (const PlannedServer& server : planned_servers(best, request)) {
        page.launch += (page.launch.empty() ? "" : "\n\n") + server.launch.command;
        append(page.launch_notes, server.launch.notes);
    }
    page.figures = {{rounded(result["max_request_rate"]), "requests/s at most"}};
    add_key_figures(page, result, request.targets);
    page.figures.push_back(
        report.gpu_hour_cost
            ? KeyFigure{rounded(result["cost_per_million_tokens"]), "per million output tokens",
                        fmt::format("at {:g} per GPU-hour", *report.gpu_hour_cost)}
            : KeyFigure{rounded(result["gpu_hours_per_million_tokens"]), "GPU-hours", "per million output tokens"});
    page.facts.push_back(accuracy_fact(best.confidence(request)));
    append(page.findings, winner_findings(report));
}

Section pools_section(const PlanResult& report) {
    Section section{
        .id = "pools", .title = "Prefill/decode disaggregation", .paragraphs = {describe_pools(report)}};
    if (report.pools() == nullptr || report.layouts.front().prefill) return section;
    for (const PlannedServer& server : planned_servers(*report.pools(), report.request)) {
        section.notes.push_back(fmt::format("Start the {} server with: {}",
                                            server.role == PoolRole::prefill ? "prefill" : "decode",
                                            server.launch.command));
        append(section.notes, server.launch.notes);
    }
    return section;
}

/// One example of each reason: that of the layout that comes nearest to the targets, or else of the largest
/// replica.
std::vector<Finding> reasons_for_no_winner(const PlanResult& report) {
    std::vector<const PlannedLayout*> examples;
    examples.reserve(report.layouts.size());
    for (const PlannedLayout& planned : report.layouts) examples.push_back(&planned);
    std::stable_sort(examples.begin(), examples.end(), [](const PlannedLayout* a, const PlannedLayout* b) {
        return std::pair(a->verdict, -a->layout.replica_ranks()) <
               std::pair(b->verdict, -b->layout.replica_ranks());
    });
    const std::vector<const PlannedLayout*> nearest = contenders(report.layouts, report.request.targets);
    examples.insert(examples.begin(), nearest.begin(), nearest.end());

    std::vector<Finding> reasons;
    std::set<std::string> ids;
    for (const Finding& listed : report.findings) ids.insert(listed.id);
    for (const PlannedLayout* planned : examples) {
        // Why some layouts cannot start is no part of the answer while others can.
        if (planned->verdict != report.layouts.front().verdict || !ids.insert(rejection_reason(*planned).id).second)
            continue;
        Finding& reason = reasons.emplace_back(rejection_reason(*planned));
        reason.message = describe_layout(planned->layout) + ": " + reason.message;
    }
    // Every cluster has some shapes that the model rules out, so they say least.
    std::stable_partition(reasons.begin(), reasons.end(),
                          [](const Finding& reason) { return !reason.id.ends_with("not-divisible"); });
    return reasons;
}

}  // namespace

std::string as_page(const SimulateResult& report) {
    const Deployment& deployment = report.deployment;
    const Simulation& simulation = report.simulation;
    const Targets& targets = report.targets;
    const Json result = Json::parse(as_json(report));
    const std::string subject = describe_layout(deployment);
    Page page{.command = "simulate",
              .verdict = simulation.verdict,
              .headline = headline_for(simulation.verdict, subject),
              .facts = setup_facts(deployment),
              .findings = simulation.findings,
              .assumptions = report.assumptions};
    append(page.facts, {{"Load", describe_requests(report.load) + ", " + describe_pace(report.load)},
                        {"Targets", describe_targets(targets)}});
    if (!simulation.figures) {
        page.sections = {waits_section(report.checked), memory_section(result, deployment),
                         topology_section(deployment, {}, simulation.culprit_ranks)};
        return as_html(page);
    }
    const Metrics& metrics = simulation.figures->metrics;
    if (simulation.verdict == Verdict::ok) {
        page.headline = targets.limits_ms.empty() ? fmt::format("{} gives {} output tokens per second", subject,
                                                                rounded(result["output_throughput"]))
                                                  : subject + " meets its targets";
    }
    if (simulation.verdict == Verdict::misses_targets && targets.limits_ms.empty())
        page.headline = subject + " does not serve this load";
    page.summary = {simulation.figures->bottleneck};
    page.figures = {{rounded(result["request_throughput"]), "requests/s"}};
    add_key_figures(page, result, targets);
    append(page.facts, feature_facts(*simulation.figures));
    page.facts.push_back(accuracy_fact(report.confidence()));

    if (!simulation.figures->windows.empty())
        page.sections.push_back(windows_section(simulation.figures->windows, targets));
    Section& curve = page.sections.emplace_back(throughput_section(
        {{sweep_around(deployment, report.load, metrics, targets), SweepPoint{report.load, metrics}}}, targets,
        "Output tokens per second", [](const SweepPoint& point) { return point.metrics.output_throughput(); }));
    curve.paragraphs = {
        fmt::format("The large dot and the table show your load. The other dots show the same requests {}.",
                    report.load.max_concurrency ? "at other concurrencies" : "at other request rates")};
    curve.tables = {latency_rows(metrics)};
    add_run_sections(page, result, deployment, report.load);
    return as_html(page);
}

std::string as_page(const PlanResult& report) {
    const PlanRequest& request = report.request;
    Page page{.command = "plan",
              .verdict = report.verdict(),
              .headline = describe_no_winner(report.verdict()),
              .facts = setup_facts(*request.setup),
              .sections = {contenders_section(report)},
              .findings = report.findings,
              .assumptions = report.assumptions};
    append(page.facts, {{"Load", describe_requests(request.load) +
                                     (request.load_is_given ? ", " + describe_pace(request.load) : "")},
                        {"Targets", describe_targets(request.targets)}});
    if (report.has_winner()) {
        add_winner(page, report);
        page.sections.push_back({.id = "layouts",
                                 .title = "Layouts, best first",
                                 .tables = {ranking_rows(report)},
                                 .notes = ranking_notes(report)});
    } else {
        append(page.findings, reasons_for_no_winner(report));
    }
    if (report.has_tried_pools) page.sections.push_back(pools_section(report));
    if (!report.compared.empty()) {
        page.sections.insert(page.sections.begin(), {.id = "clusters",
                                                     .title = "Clusters, cheapest first",
                                                     .tables = {comparison_rows(report)},
                                                     .notes = {describe_rival_clusters(report) +
                                                               "The rest of this page is for the first cluster."}});
    }
    if (const Table rejections = rejection_rows(report); rejections.rows.size() > 1) {
        page.sections.push_back({.id = "rejected",
                                 .title = report.verdict() == Verdict::unknown && !report.has_winner()
                                              ? "Undecided or rejected layouts"
                                              : "Rejected layouts",
                                 .tables = {rejections}});
    }
    if (report.has_winner()) {
        const PlannedLayout& best = report.layouts.front();
        const Load load = load_of(best, request);
        const Deployment deployment = best.deployment(request);
        const Json result = Json::parse(
            as_json(SimulateResult{deployment, load, {.figures = best.figures}, {}, request.targets, {}}));
        const std::size_t first = page.sections.size();
        add_run_sections(page, result, deployment, load);
        page.sections[first].paragraphs.front().insert(0, "The remaining charts show the best layout. ");
    }
    return as_html(page);
}

}  // namespace rankcast
