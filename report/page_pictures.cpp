#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "report/page.hpp"
#include "report/wait_arrows.hpp"

namespace rankcast {
namespace {

/// A key of the JSON, and its name on the page.
using Part = std::pair<const char*, const char*>;

/// A stage's pass through one batch, a transfer, or the front end's work before a batch.
struct Bar {
    std::string kind;
    Timeline::Slice slice;
};

std::string kind_of(const Timeline::Slice& slice) {
    if (slice.rank == Timeline::front_end) return "scheduling";
    if (slice.name == "send" || slice.name == "receive") return "transfer between stages";
    return slice.has_prompts ? "step with prefill" : "decode step";
}

std::map<int, std::vector<Bar>> bars_by_rank(const Timeline& timeline) {
    std::map<int, std::vector<Bar>> lanes;
    for (const Timeline::Slice& slice : timeline.slices) {
        std::vector<Bar>& lane = lanes[slice.rank];
        const Bar bar{kind_of(slice), slice};
        // A pass begins with the embedding or after a transfer.
        if (!lane.empty() && lane.back().kind == bar.kind && bar.kind.find("step") != std::string::npos &&
            slice.name != "embed") {
            lane.back().slice.end_s = slice.end_s;
        } else {
            lane.push_back(bar);
        }
    }
    return lanes;
}

bool has_any_of(const std::vector<int>& ranks, const std::vector<int>& ascending) {
    return std::any_of(ranks.begin(), ranks.end(),
                       [&](int rank) { return std::binary_search(ascending.begin(), ascending.end(), rank); });
}

}  // namespace

Section time_section(const Json& result) {
    if (!result.contains("time_breakdown")) return {};
    Json series = Json::array();
    Table table{"", {{}, {}}};
    for (const auto& [key, name] :
         {Part("compute", "compute"), Part("memory", "memory reads"), Part("collectives", "communication"),
          Part("pipeline_idle", "pipeline bubbles"), Part("host", "host"), Part("no_work", "no work")}) {
        const double share = result["time_breakdown"][key];
        series.push_back({{"name", name}, {"values", {100 * share}}});
        table.alignment += 'r';
        table.rows.front().emplace_back(name);
        table.rows.back().push_back(percent(share));
    }
    return {.id = "time",
            .title = "Where the time goes",
            .paragraphs = {result["bottleneck"].get<std::string>()},
            .charts = {{{"kind", "stack"},
                        {"title", "Share of all the GPUs' time"},
                        {"unit", "%"},
                        {"axis", "% of the run"},
                        {"most", 100},
                        {"rows", {""}},
                        {"series", series}}},
            .tables = {table}};
}

Section memory_section(const Json& result, const Deployment& deployment) {
    if (deployment.replicas.empty()) return {};
    Json rows = Json::array();
    Json series = Json::array();
    Json capacities = Json::array();
    const auto gibibytes = [](const Json& bytes) { return bytes.get<double>() / gibibyte; };
    for (const Json& stage : result["memory"]) {
        rows.push_back(fmt::format("stage {}", rows.size()));
        capacities.push_back(gibibytes(stage["capacity"]));
    }
    for (const auto& [key, name] : {Part("weights", "weights"), Part("activations", "activations"),
                                    Part("overhead", "overhead"), Part("kv_cache", "KV cache")}) {
        Json& part = series.emplace_back(Json{{"name", name}});
        for (const Json& stage : result["memory"]) part["values"].push_back(gibibytes(stage[key]));
    }
    return {.id = "memory",
            .title = "Memory",
            .paragraphs = {describe_kv_cache(deployment)},
            .charts = {{{"kind", "stack"},
                        {"title", deployment.prefill ? "One GPU of each decode stage" : "One GPU of each stage"},
                        {"unit", "GiB"},
                        {"axis", "GiB"},
                        {"rows", rows},
                        {"capacities", capacities},
                        {"series", series}}},
            .tables = {memory_rows(deployment)}};
}

Section timeline_section(const Timeline& timeline, const Layout& layout) {
    if (timeline.slices.empty()) return {};
    const std::map<int, std::vector<Bar>> lanes = bars_by_rank(timeline);
    // Stages are recorded a batch at a time, so a full timeline is whole only up to the first lane's end.
    double start_s = all_at_once;
    std::vector<double> ends_s;
    for (const auto& [rank, bars] : lanes) {
        start_s = std::min(start_s, bars.front().slice.start_s);
        if (rank != Timeline::front_end || lanes.size() == 1) ends_s.push_back(bars.back().slice.end_s);
    }
    const auto [first_end_s, last_end_s] = std::minmax_element(ends_s.begin(), ends_s.end());
    const double end_s = timeline.is_cut_short() ? *first_end_s : *last_end_s;
    const auto since_start_ms = [&](double time_s) { return std::round((time_s - start_s) * 1e6) / 1e3; };

    Json chart{{"kind", "timeline"}, {"title", "What each stage does"}, {"span_ms", since_start_ms(end_s)}};
    for (const auto& [rank, bars] : lanes) {
        const std::size_t lane = chart["lanes"].size();
        chart["lanes"].push_back(rank == Timeline::front_end ? "front end"
                                                             : fmt::format("stage {}", rank / layout.tp));
        for (const auto& [kind, slice] : bars) {
            if (slice.start_s >= end_s) break;
            chart["bars"][kind].push_back(
                {lane, since_start_ms(slice.start_s), since_start_ms(slice.end_s), slice.tokens, slice.sequences});
        }
    }
    const int stages = lanes.rbegin()->first / layout.tp + 1;
    return {.id = "timeline",
            .title = layout.pp > 1 ? "Pipeline timeline" : "Timeline",
            .paragraphs = {fmt::format("{} ms of {}{}, from {:.2f} s into the run. A gap is idle time.",
                                       rounded(since_start_ms(end_s)),
                                       stages < layout.pp ? fmt::format("the first {} stages of ", stages) : "",
                                       layout.dp > 1 ? "the first replica" : "the replica", start_s)},
            .charts = {chart},
            .notes = {
                "A step includes its all-reduces. To see every rank for the whole run, use simulate --timeline."}};
}

Section waits_section(const Exploration& exploration) {
    constexpr std::size_t most_boxes = 16;
    const std::vector<Wait>& waits = exploration.explanation.waits;
    if (waits.empty()) return {};
    const std::vector<std::set<std::size_t>> arrows = wait_arrows(waits);

    // Of too many waits, the culprits' are kept, and then those of the first ranks.
    std::set<std::size_t> shown;
    for (const bool wants_culprit : {true, false}) {
        for (std::size_t index = 0; index < waits.size() && shown.size() < most_boxes; ++index) {
            if (has_any_of(waits[index].ranks, exploration.culprit_ranks) == wants_culprit) shown.insert(index);
        }
    }
    Json boxes = Json::array();
    for (const std::size_t index : shown) {
        const Wait& wait = waits[index];
        std::vector<std::size_t> targets;
        std::set_intersection(arrows[index].begin(), arrows[index].end(), shown.begin(), shown.end(),
                              std::back_inserter(targets));
        boxes.push_back(
            {{"index", index},
             {"targets", fmt::format("{}", fmt::join(targets, " "))},
             {"ranks", name_ranks(wait.ranks, exploration.explanation.helpers)},
             {"state", wait.state},
             {"awaited", wait.awaited.empty() ? "" : name_ranks(wait.awaited, exploration.explanation.helpers)},
             {"is_culprit", has_any_of(wait.ranks, exploration.culprit_ranks)}});
    }
    Section section{
        .id = "waits",
        .title = "Who waits for whom",
        .paragraphs = {"Ranks in the same state share a box. An arrow points to the ranks that they wait for."},
        .diagram = {{"wait_graph", {{"boxes", boxes}}}}};
    if (shown.size() < waits.size()) {
        section.notes.push_back(
            fmt::format("These are {} of {} boxes; check --graph draws all.", shown.size(), waits.size()));
    }
    return section;
}

}  // namespace rankcast
