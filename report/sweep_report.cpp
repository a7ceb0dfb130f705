#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "deployment/launch/write/launch_line.hpp"
#include "report/page.hpp"
#include "report/reports.hpp"

namespace rankcast {
namespace {

constexpr const char* user_axis = "Output tokens a second for each user";
constexpr const char* gpu_axis = "Output tokens a second for each GPU";

std::vector<FrontierPoint> frontier_of(const ClusterFrontier& cluster) {
    std::vector<FrontierPoint> frontier = cluster.points;
    std::erase_if(frontier, [](const FrontierPoint& point) { return !point.is_on_frontier; });
    return frontier;
}

char mark_of(std::size_t cluster) {
    constexpr std::string_view marks = "o+x#@%";
    return marks[cluster % marks.size()];
}

/// Empty if there is no point.
std::string frontier_chart(const SweepResult& result) {
    constexpr int rows = 12;
    constexpr int columns = 60;
    double most_for_user = 0;
    double most_for_gpu = 0;
    for (const ClusterFrontier& cluster : result.clusters) {
        for (const FrontierPoint& point : frontier_of(cluster)) {
            most_for_user = std::max(most_for_user, point.tokens_per_user_s());
            most_for_gpu = std::max(most_for_gpu, point.tokens_per_gpu_s());
        }
    }
    if (most_for_gpu == 0) return "";
    std::vector<std::string> lines(rows + 1);
    for (std::size_t index = 0; index < result.clusters.size(); ++index) {
        for (const FrontierPoint& point : frontier_of(result.clusters[index])) {
            std::string& line = lines[rows - std::lround(point.tokens_per_gpu_s() / most_for_gpu * rows)];
            const auto column =
                static_cast<std::size_t>(std::lround(point.tokens_per_user_s() / most_for_user * columns));
            line.resize(std::max(line.size(), column + 1), ' ');
            line[column] = mark_of(index);
        }
    }
    std::string chart = fmt::format("\n{}\n", gpu_axis);
    for (int row = 0; row <= rows; ++row)
        chart += fmt::format(
            "{:>7} |{}\n",
            row % (rows / 2) == 0 ? with_commas(std::llround(most_for_gpu * (rows - row) / rows)) : "", lines[row]);
    return chart + fmt::format("{:8}+{}\n{:9}0{:>{}}{:>{}}\n{:>{}}\n", "", std::string(columns + 1, '-'), "",
                               rounded(most_for_user / 2), columns / 2 + 1, rounded(most_for_user), columns / 2 - 1,
                               user_axis, columns + 10);
}

Table frontier_rows(const ClusterFrontier& cluster) {
    std::vector<TextRow> rows{{"layout", "GPUs", "concurrency", "tok/s/user", "tok/s/GPU", "median TTFT ms",
                               cluster.gpu_hour_cost ? "cost/M tok" : ""}};
    for (const FrontierPoint& point : frontier_of(cluster)) {
        const std::optional<double> cost = cluster.cost_per_million_tokens(point);
        rows.push_back(
            {name_layout(point.layout), std::to_string(point.layout.gpus()), with_commas(point.max_concurrency),
             rounded(point.tokens_per_user_s()), rounded(point.tokens_per_gpu_s()),
             rounded(point.metrics.percentile_ms(Latency::ttft, median_percentile)), cost ? rounded(*cost) : ""});
    }
    return {"lrrrrrr", rows};
}

std::string why_no_frontier(const ClusterFrontier& cluster) {
    return cluster.points.empty() ? "No layout was found to start." : "No point meets the targets.";
}

std::string describe_lengths(const Load& load) {
    return load.size() == 0 ? "no request that the engine takes"
                            : fmt::format("on average {:.0f} tokens in and {:.0f} out", load.mean_prompt_tokens(),
                                          load.mean_output_tokens());
}

/// That of the point with the most tokens for a GPU, which is the one that a buyer would size by.
std::string accuracy_of(const ClusterFrontier& cluster, Load load) {
    const std::vector<FrontierPoint> frontier = frontier_of(cluster);
    if (frontier.empty()) return "";
    load = load.at_rate(all_at_once);
    load.max_concurrency = frontier.back().max_concurrency;
    return describe_confidence(
        confidence_in({*cluster.setup, frontier.back().layout, std::nullopt, cluster.setup->gpus}, load,
                      &frontier.back().metrics));
}

}  // namespace

std::string as_json(const SweepResult& result) {
    Json json = verdict_json(result.verdict, result.findings, result.clusters.front().setup->model);
    json["points"] = Json::array();
    for (const ClusterFrontier& cluster : result.clusters) {
        for (const FrontierPoint& point : cluster.points) {
            Json& entry = json["points"].emplace_back(Json{{"topology", cluster.topology}});
            add_layout(entry, point.layout);
            entry.update({{"max_concurrency", point.max_concurrency},
                          {"verdict", name_in(verdict_names, point.verdict)},
                          {"output_throughput_per_gpu", point.tokens_per_gpu_s()},
                          {"output_throughput_per_user", point.tokens_per_user_s()},
                          {"on_frontier", point.is_on_frontier},
                          {"simulated_whole", point.is_simulated}});
            if (const std::optional<double> cost = cluster.cost_per_million_tokens(point))
                entry["cost_per_million_tokens"] = *cost;
            add_metrics(entry, point.metrics);
            if (point.is_on_frontier) entry["launch"] = vllm_launch_line(*cluster.setup, point.layout).command;
        }
    }
    json["assumptions"] = result.assumptions;
    return dumped(json);
}

std::string as_text(const SweepResult& result) {
    const Setup& setup = *result.clusters.front().setup;
    std::string text =
        fmt::format("Model    {}\nEngine   {}\nLoad     {}\nVerdict  {}\n", printable(setup.model.name),
                    setup.engine.title(), describe_lengths(result.load), name_in(verdict_names, result.verdict));
    text += frontier_chart(result);
    for (std::size_t index = 0; index < result.clusters.size(); ++index) {
        const ClusterFrontier& cluster = result.clusters[index];
        text += fmt::format("\n{} {}\n", mark_of(index), printable(cluster.topology));
        text += frontier_of(cluster).empty()
                    ? why_no_frontier(cluster) + "\n"
                    : format_table(frontier_rows(cluster)) + "\n" + accuracy_of(cluster, result.load);
    }
    return text + list_findings(result.findings) + list_assumptions(result.assumptions);
}

std::string as_page(const SweepResult& result) {
    const Setup& setup = *result.clusters.front().setup;
    Page page{.command = "sweep",
              .verdict = result.verdict,
              .headline = "No layout serves this load as asked",
              .facts = {{"Model", setup.model.name},
                        {"Engine", setup.engine.title()},
                        {"Load", describe_lengths(result.load)}},
              .findings = result.findings,
              .assumptions = result.assumptions};
    Json chart{{"kind", "curves"},
               {"title", "The frontier"},
               {"x_axis", user_axis},
               {"y_axis", "Tokens a second for each GPU"},
               {"series", Json::array()}};
    for (const ClusterFrontier& cluster : result.clusters) {
        const std::vector<FrontierPoint> frontier = frontier_of(cluster);
        Section& section = page.sections.emplace_back(
            Section{.id = fmt::format("cluster-{}", page.sections.size() + 1), .title = "On " + cluster.topology});
        if (frontier.empty()) {
            section.paragraphs = {why_no_frontier(cluster)};
            continue;
        }
        section.tables = {frontier_rows(cluster)};
        section.notes = {accuracy_of(cluster, result.load)};
        Json& series = chart["series"].emplace_back(Json{{"name", cluster.topology}});
        for (const FrontierPoint& point : frontier) {
            series["points"].push_back({{"x", point.tokens_per_user_s()},
                                        {"y", point.tokens_per_gpu_s()},
                                        {"note", fmt::format("{}, {}", name_layout(point.layout),
                                                             counted(point.max_concurrency, "client"))}});
        }
        page.figures.push_back(
            {rounded(frontier.back().tokens_per_gpu_s()), "tokens/s for each GPU, at most", cluster.topology});
        page.figures.push_back(
            {rounded(frontier.front().tokens_per_user_s()), "tokens/s for each user, at most", cluster.topology});
    }
    if (chart["series"].empty()) return as_html(page);
    page.headline = "The faster each user is served, the more GPUs it takes";
    page.sections.insert(
        page.sections.begin(),
        Section{.id = "frontier",
                .title = "Throughput against speed",
                .paragraphs = {"Higher needs fewer GPUs, and further right feels faster. A point is a "
                               "layout with a number of clients."},
                .charts = {chart}});
    return as_html(page);
}

}  // namespace rankcast
