#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "base/text.hpp"
#include "sim/plan/launch_line.hpp"
#include "sim/report/reports.hpp"
#include "sim/report/table.hpp"
#include "sim/report/text_parts.hpp"

namespace rankcast {
namespace {

std::string describe_targets(const Targets& targets) {
    std::vector<std::string> limits;
    for (const auto& [latency, limit_ms] : targets.limits_ms) {
        limits.push_back(
            fmt::format("p{:g} {} within {:g} ms", targets.percentile, name_in(latency_labels, latency), limit_ms));
    }
    return limits.empty() ? "none" : fmt::format("{}", fmt::join(limits, ", "));
}

std::string winner_text(const PlanReport& report) {
    const PlannedLayout& best = report.layouts.front();
    const LaunchLine launch = vllm_launch_line(*report.request.setup, best.layout);
    std::string text =
        fmt::format("\nBest: {}, {} {:g} requests a second.\n{}\n\n  {}\n", describe_layout(best.layout),
                    report.request.load_is_given ? "the fewest that carry this load; it can take" : "up to",
                    best.max_request_rate, best.figures.value().bottleneck, printable(launch.command));
    for (const std::string& note : launch.notes) text += "  # " + note + "\n";
    constexpr std::size_t most_rivals = 3;
    std::vector<std::string> rivals;
    for (const PlannedLayout& planned : report.layouts) {
        if (!planned.is_too_close_to_call) continue;
        if (rivals.size() <= most_rivals)
            rivals.push_back(rivals.size() < most_rivals ? describe_layout(planned.layout) : "and more");
    }
    if (!rivals.empty())
        text += fmt::format("\nToo close to call, so measure these too: {}.\n", fmt::join(rivals, "; "));
    return text;
}

std::string ranking_table(const PlanReport& report) {
    constexpr std::size_t most_rows = 20;
    const Targets& targets = report.request.targets;
    std::vector<Latency> shown{Latency::ttft, Latency::tpot};
    if (targets.limits_ms.contains(Latency::e2el)) shown.push_back(Latency::e2el);

    std::vector<TableRow> rows{{"", "TP", "PP", "DP", "GPUs", "max req/s", "output tok/s"}};
    for (const Latency latency : shown)
        rows.front().push_back(fmt::format("p{:g} {} ms", targets.percentile, name_in(latency_labels, latency)));
    rows.front().emplace_back(report.gpu_hour_cost ? "cost/M tok" : "GPU-h/M tok");
    std::int64_t hidden = 0;
    for (const PlannedLayout& planned : report.layouts) {
        if (planned.verdict != Verdict::ok) break;
        if (rows.size() > most_rows) {
            ++hidden;
            continue;
        }
        const Layout& layout = planned.layout;
        TableRow row{fmt::format("{}{}", rows.size(), planned.is_simulated_whole ? "*" : " "),
                     std::to_string(layout.tp),
                     std::to_string(layout.pp),
                     std::to_string(layout.dp),
                     std::to_string(layout.gpus()),
                     rounded(planned.max_request_rate),
                     rounded(planned.output_throughput)};
        for (const Latency latency : shown)
            row.push_back(rounded(planned.figures.value().metrics.percentile_ms(latency, targets.percentile)));
        row.push_back(rounded(planned.gpu_hours_per_million_tokens() * report.gpu_hour_cost.value_or(1)));
        rows.push_back(row);
    }
    std::string text = "\n" + format_table(std::string(rows.front().size(), 'r'), rows);
    text += fmt::format("Figures are {}; cost is for output tokens{}.\n",
                        report.request.load_is_given ? "under this load" : "at the highest rate",
                        report.gpu_hour_cost ? "" : " (--gpu-hour-cost turns it into money)");
    text +=
        "* Simulated whole, with contention. The other rates are estimated from one replica on links of its own.\n";
    if (hidden > 0) text += fmt::format("{} more meet the targets; --json lists them.\n", hidden);
    return text;
}

/// Layouts that are rejected in the same words share a line.
std::string rejections_text(const PlanReport& report) {
    struct Group {
        Finding reason;
        int tp;
        std::vector<int> pp;
        std::vector<int> dp;
    };
    std::vector<const PlannedLayout*> rejected;
    for (const PlannedLayout& planned : report.layouts) {
        if (planned.verdict != Verdict::ok) rejected.push_back(&planned);
    }
    if (rejected.empty()) return "";
    std::stable_sort(rejected.begin(), rejected.end(), [](const PlannedLayout* a, const PlannedLayout* b) {
        return std::tie(a->layout.tp, a->layout.pp, a->layout.dp) <
               std::tie(b->layout.tp, b->layout.pp, b->layout.dp);
    });

    std::vector<Group> groups;
    for (const PlannedLayout* planned : rejected) {
        // An undecided layout has no error, and its last warning says why.
        const auto reason =
            std::find_if(planned->findings.begin(), planned->findings.end() - 1,
                         [](const Finding& finding) { return finding.severity == Severity::error; });
        const Layout& layout = planned->layout;
        if (groups.empty() || groups.back().reason != *reason || groups.back().tp != layout.tp)
            groups.push_back({*reason, layout.tp});
        for (const auto& [values, value] :
             {std::pair(&groups.back().pp, layout.pp), std::pair(&groups.back().dp, layout.dp)}) {
            if (values->empty() || values->back() < value) values->push_back(value);
        }
    }
    std::vector<TableRow> rows{{"TP", "PP", "DP", "reason"}};
    std::map<std::string, std::string> fixes;
    for (const Group& group : groups) {
        rows.push_back({std::to_string(group.tp), number_ranges(group.pp), number_ranges(group.dp),
                        split(group.reason.message, '\n').front()});
        fixes[group.reason.id] = group.reason.fix;
    }
    std::string text =
        fmt::format("\n{} ({})\n{}", report.verdict() == Verdict::unknown ? "Undecided or rejected" : "Rejected",
                    counted(std::ssize(rejected), "layout"), format_table("llll", rows, "  "));
    for (const auto& [id, fix] : fixes) {
        // With a winner in hand, only this fix is worth having: it costs nothing and may free GPUs.
        if (report.verdict() != Verdict::ok || id == "context-does-not-fit")
            text += fmt::format("  fix for {}: {}\n", id, fix);
    }
    return text;
}

}  // namespace

std::string as_text(const PlanReport& report) {
    const PlanRequest& request = report.request;
    std::string text = describe_setup(*request.setup);
    text += fmt::format("Load     {}{}\nTargets  {}\n", describe_requests(request.load),
                        request.load_is_given ? ", " + describe_pace(request.load) : "",
                        describe_targets(request.targets));
    text += list_findings(report.findings);
    if (report.verdict() == Verdict::ok) {
        text += winner_text(report) + list_findings(report.layouts.front().findings) + ranking_table(report) +
                describe_confidence(confidence_in(*request.setup, std::ssize(request.setup->gpus)));
    } else if (report.verdict() == Verdict::unknown) {
        text += "\nNo layout could be checked to the end.\n";
    } else {
        text += report.verdict() == Verdict::misses_targets ? "\nNo layout meets the targets.\n"
                                                            : "\nNo layout runs.\n";
    }
    return text + rejections_text(report) + list_assumptions(report.assumptions);
}

}  // namespace rankcast
