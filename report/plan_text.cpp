#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <span>

#include "base/text.hpp"
#include "plan/planned_servers.hpp"
#include "report/plan_tables.hpp"
#include "report/text_parts.hpp"

namespace rankcast {
namespace {

std::string launch_text(const PlannedLayout& planned, const PlanRequest& request) {
    std::string text;
    for (const PlannedServer& server : planned_servers(planned, request)) {
        text += fmt::format("\n  {}\n", printable(server.launch.command));
        for (const std::string& note : server.launch.notes) text += fmt::format("  # {}\n", note);
    }
    return text;
}

std::string winner_text(const PlanResult& report) {
    const PlannedLayout& best = report.layouts.front();
    std::string text =
        fmt::format("\nBest: {}, {}.\n{}\n{}\n{}", describe_layout(best), describe_best_rate(report),
                    describe_bill(report), best.figures.value().bottleneck, launch_text(best, report.request));
    for (const std::string& remark : {describe_doubt(best), describe_rivals(report), describe_alternatives(report)})
        text += remark.empty() ? "" : "\n" + remark + "\n";
    return text;
}

/// Where pools win, it gives the line for those who would rather not run them.
std::string pools_text(const PlanResult& report) {
    if (!report.has_tried_pools) return "";
    std::string text = "\n" + describe_pools(report) + "\n";
    const PlannedLayout& combined = *report.combined();
    if (!report.layouts.front().prefill || combined.verdict != Verdict::ok) return text;
    return text + fmt::format("The best layout without it is {}:\n{}", describe_layout(combined),
                              launch_text(combined, report.request));
}

std::string limit_text(const std::optional<int>& limit) {
    return limit ? std::to_string(*limit) : "-";
}

/// A cell has the prefill pool's value too, if there is one.
template <class Value, class Text>
std::string by_pool(const std::optional<Value>& prefill, const Value& own, const Text& text_of) {
    return (prefill ? text_of(*prefill) + "/" : "") + text_of(own);
}

std::size_t meeting_targets(const PlanResult& report) {
    return std::ranges::count(report.layouts, Verdict::ok, &PlannedLayout::verdict);
}

std::span<const PlannedLayout> shown_rows(const PlanResult& report) {
    return std::span(report.layouts).first(std::min(meeting_targets(report), shown_layouts));
}

bool spreads_experts(const PlanResult& report) {
    return std::ranges::any_of(shown_rows(report), [](const PlannedLayout& planned) {
        return planned.layout.expert_parallel || planned.prefill.value_or(Layout()).expert_parallel;
    });
}

bool tunes_limits(const PlanResult& report) {
    return std::ranges::any_of(shown_rows(report), [](const PlannedLayout& planned) {
        return !planned.limits.are_defaults() || !planned.prefill_limits.are_defaults();
    });
}

std::string replicas_text(const Layout& layout) {
    return (layout.groups > 1 ? fmt::format("{}x", layout.groups) : "") + std::to_string(layout.group_replicas());
}

std::string expert_ranks(const Layout& layout) {
    return layout.expert_parallel ? std::to_string(layout.split().expert_ranks()) : "-";
}

std::string ranking_text(const PlanResult& report) {
    const Table table = ranking_rows(report);
    return fmt::format("\n{}{}\n", format_table(table), fmt::join(ranking_notes(report), "\n"));
}

/// In the order of TP, PP and DP.
std::vector<const PlannedLayout*> rejected_layouts(const PlanResult& report) {
    std::vector<const PlannedLayout*> rejected;
    for (const PlannedLayout& planned : report.layouts) {
        if (planned.verdict != Verdict::ok) rejected.push_back(&planned);
    }
    std::stable_sort(rejected.begin(), rejected.end(), [](const PlannedLayout* a, const PlannedLayout* b) {
        return std::tie(a->layout.expert_parallel, a->layout.tp, a->layout.pp, a->layout.dp) <
               std::tie(b->layout.expert_parallel, b->layout.tp, b->layout.pp, b->layout.dp);
    });
    return rejected;
}

std::string rejections_text(const PlanResult& report) {
    const std::vector<const PlannedLayout*> rejected = rejected_layouts(report);
    if (rejected.empty()) return "";
    const Table table = rejection_rows(report);
    std::string text = fmt::format(
        "\n{} ({})\n{}",
        report.verdict() == Verdict::unknown && !report.has_winner() ? "Undecided or rejected" : "Rejected",
        counted(std::ssize(rejected), "layout"), format_table(table.alignment, table.rows, "  "));
    std::map<std::string, std::string> fixes;
    for (const PlannedLayout* planned : rejected)
        fixes[rejection_reason(*planned).id] = rejection_reason(*planned).fix;
    for (const auto& [id, fix] : fixes) {
        // With a winner in hand, only this fix is worth having: it costs nothing and may free GPUs.
        if (!report.has_winner() || id == "context-does-not-fit")
            text += fmt::format("  fix for {}: {}\n", id, fix);
    }
    return text;
}

}  // namespace

std::string describe_layout(const PlannedLayout& planned) {
    return describe_layout(planned.with_spares(), planned.prefill_with_spares());
}

std::vector<Latency> latencies_to_show(const Targets& targets) {
    std::vector<Latency> shown{Latency::ttft, Latency::tpot};
    if (targets.limits_ms.contains(Latency::e2el)) shown.push_back(Latency::e2el);
    return shown;
}

Table ranking_rows(const PlanResult& report) {
    const Targets& targets = report.request.targets;
    const std::vector<Latency> shown = latencies_to_show(targets);
    const bool has_ep = spreads_experts(report);
    const bool has_limits = tunes_limits(report);
    std::vector<TextRow> rows{{"", "TP", "PP", "DP"}};
    if (has_ep) rows.front().emplace_back("EP");
    rows.front().emplace_back("GPUs");
    if (has_limits) append(rows.front(), {"tokens", "seqs"});
    append(rows.front(), {"max req/s", "output tok/s"});
    for (const Latency latency : shown)
        rows.front().push_back(fmt::format("p{:g} {} ms", targets.percentile, name_in(latency_labels, latency)));
    rows.front().emplace_back(report.gpu_hour_cost ? "cost/M tok" : "GPU-h/M tok");
    for (const PlannedLayout& planned : shown_rows(report)) {
        const Bill bill = Bill::of(planned, report.request);
        TextRow row{fmt::format("{}{}{}", planned.bound == Verdict::unknown ? "?" : "", rows.size(),
                                planned.is_simulated_whole() ? "*" : " ")};
        const auto add_cell = [&](const auto& text_of) {
            row.push_back(by_pool(planned.prefill_with_spares(), planned.with_spares(), text_of));
        };
        add_cell([](const Layout& layout) { return std::to_string(layout.tp); });
        add_cell([](const Layout& layout) { return std::to_string(layout.pp); });
        add_cell(replicas_text);
        if (has_ep) add_cell(expert_ranks);
        row.push_back(std::to_string(planned.gpus()));
        for (const auto limit : {&BatchLimits::token_budget, &BatchLimits::max_sequences}) {
            if (!has_limits) break;
            row.push_back(by_pool(planned.prefill ? std::optional(planned.prefill_limits) : std::nullopt,
                                  planned.limits,
                                  [&](const BatchLimits& limits) { return limit_text(limits.*limit); }));
        }
        append(row, {rounded(planned.max_request_rate), rounded(bill.output_tokens_per_s)});
        for (const Latency latency : shown)
            row.push_back(rounded(planned.figures.value().metrics.percentile_ms(latency, targets.percentile)));
        row.push_back(rounded(bill.gpu_hours_per_million_tokens() * report.gpu_hour_cost.value_or(1)));
        rows.push_back(row);
    }
    return {std::string(rows.front().size(), 'r'), rows};
}

std::vector<std::string> ranking_notes(const PlanResult& report) {
    std::vector<std::string> notes{
        fmt::format("Figures are {}. Cost is per million output tokens{}.",
                    report.request.load_is_given ? "for your load" : "at each layout's highest rate",
                    report.gpu_hour_cost ? "" : " (add --gpu-hour-cost to see it in money)"),
        "* Simulated in full. The other rows are quick estimates, as if replicas shared no links."};
    if (report.layouts.size() > 1 && is_better(report.layouts[1], report.layouts.front(), report.request))
        notes.emplace_back("Layout 1 goes first because it is within 3% of layout 2, and simpler to run.");
    const auto is_doubted = [](const PlannedLayout& planned) { return planned.bound == Verdict::unknown; };
    if (std::ranges::any_of(shown_rows(report), is_doubted))
        notes.emplace_back(
            "? The verdict is unknown, and these rows rank below the others. --json has their warnings.");
    if (tunes_limits(report))
        notes.emplace_back(
            "tokens and seqs are --max-num-batched-tokens and --max-num-seqs. A dash is the engine's default.");
    if (std::ranges::any_of(shown_rows(report),
                            [](const PlannedLayout& planned) { return planned.prefill.has_value(); }))
        notes.emplace_back("A/B is a prefill pool with A and a decode pool with B.");
    const auto has_groups = [](const PlannedLayout& planned) {
        return std::max(planned.with_spares().groups, planned.prefill_with_spares().value_or(Layout()).groups) > 1;
    };
    if (std::ranges::any_of(shown_rows(report), has_groups))
        notes.emplace_back("A DP of 2x8 is two servers, each with DP 8.");
    if (const std::size_t hidden = meeting_targets(report) - shown_rows(report).size(); hidden > 0)
        notes.push_back(
            fmt::format("The table leaves out {} more that meet the targets; --json lists them.", hidden));
    return notes;
}

const Finding& rejection_reason(const PlannedLayout& planned) {
    const std::vector<Finding>& findings = planned.findings;
    auto reason = std::ranges::find(findings, Severity::error, &Finding::severity);
    if (reason == findings.end()) reason = std::ranges::find(findings, planned.verdict, &Finding::implies);
    // Where the search for hangs gave up, its last warning says why.
    return reason == findings.end() ? findings.back() : *reason;
}

std::vector<Finding> winner_findings(const PlanResult& report) {
    std::vector<Finding> findings = report.layouts.front().findings;
    std::erase_if(findings,
                  [&](const Finding& finding) { return std::ranges::count(report.findings, finding) > 0; });
    return findings;
}

Table rejection_rows(const PlanResult& report) {
    std::map<std::string, std::vector<const PlannedLayout*>> by_reason;
    for (const PlannedLayout* planned : rejected_layouts(report))
        by_reason[rejection_reason(*planned).id].push_back(planned);
    Table table{"rll", {{"layouts", "such as", "reason"}}};
    for (const auto& [id, rejected] : by_reason) {
        // One that starts shows how near the largest came. Of those that do not, the smallest is the plainest.
        const bool starts = rejected.front()->verdict <= Verdict::misses_targets || id == "out-of-memory";
        const PlannedLayout& example = *std::ranges::min(rejected, {}, [&](const PlannedLayout* planned) {
            return starts ? std::pair(-planned->max_request_rate, -planned->layout.dp_group_ranks())
                          : std::pair(0.0, static_cast<int>(planned->gpus()));
        });
        table.rows.push_back({std::to_string(rejected.size()), name_layout(example.with_spares()),
                              rejection_reason(example).message});
    }
    return table;
}

std::string describe_hardware(const PlanResult& report) {
    const Setup& setup = *report.request.setup;
    const Bill bill = Bill::of(report.layouts.front(), report.request);
    std::set<std::string> names;
    for (std::int64_t rank = 0; rank < report.layouts.front().gpus(); ++rank)
        names.insert(printable(setup.cluster.gpu(setup.gpus.at(rank)).sheet->name));
    return fmt::format("{} {} GPU{} in {}", bill.gpus, fmt::join(names, " and "), bill.gpus == 1 ? "" : "s",
                       counted(bill.nodes, "node"));
}

std::string describe_bill(const PlanResult& report) {
    const PlannedLayout& best = report.layouts.front();
    const Bill bill = Bill::of(best, report.request);
    std::string text = "You pay for " + describe_hardware(report);
    if (bill.gpus > best.gpus()) text += fmt::format(", of which it leaves {} idle", bill.gpus - best.gpus());
    if (report.gpu_hour_cost) {
        const double per_hour = bill.cost_per_hour(*report.gpu_hour_cost);
        text += fmt::format(": {} an hour, {} a month, {} a million output tokens", rounded(per_hour),
                            rounded(per_hour * hours_per_month),
                            rounded(*report.gpu_hour_cost * bill.gpu_hours_per_million_tokens()));
    }
    text += ".";
    if (const std::optional<double> room = headroom(best, report.request))
        text += fmt::format(" The load can grow by {:.0f}%.", 100 * *room);
    if (best.spare_groups > 0)
        text += fmt::format(" The figures are with {} down{}.",
                            counted(best.spare_groups, best.layout.is_coupled() ? "DP group" : "replica"),
                            best.prefill ? " in each pool" : "");
    return text;
}

std::string describe_alternatives(const PlanResult& report) {
    std::vector<std::string> gains;
    gains.reserve(report.alternatives.size());
    for (const Alternative& one : report.alternatives) {
        gains.push_back(fmt::format("{:+.0f}% with {} ({}{})", 100 * one.gain, one.description, one.flags,
                                    one.verdict == Verdict::unknown ? "; the verdict is unknown" : ""));
    }
    return gains.empty() ? ""
                         : fmt::format(
                               "This layout's highest rate would change by {}. Test the model's answers "
                               "before you choose one.",
                               fmt::join(gains, ";\n"));
}

std::string describe_best_rate(const PlanResult& report) {
    return fmt::format(
        "{} {:g} requests per second",
        report.request.load_is_given ? "the fewest GPUs that can serve this load, with room for up to" : "up to",
        report.layouts.front().max_request_rate);
}

std::string describe_doubt(const PlannedLayout& planned) {
    if (planned.bound != Verdict::unknown) return "";
    return "The verdict is unknown: rankcast cannot tell whether this layout works as predicted. See the warnings.";
}

std::string describe_rivals(const PlanResult& report) {
    constexpr std::size_t most_rivals = 3;
    std::vector<std::string> rivals;
    for (const PlannedLayout& planned : report.layouts) {
        if (!planned.is_too_close_to_call) continue;
        if (rivals.size() <= most_rivals)
            rivals.push_back(rivals.size() < most_rivals ? describe_layout(planned) : "and more");
    }
    return rivals.empty() ? ""
                          : fmt::format("These are within our error of the best, so benchmark them too: {}.",
                                        fmt::join(rivals, "; "));
}

std::string describe_pools(const PlanResult& report) {
    if (!report.has_tried_pools) return "";
    if (report.pools() == nullptr)
        return "rankcast found no prefill/decode disaggregation that fits and meets the targets.";
    const PlannedLayout& best = *report.combined();
    const PlannedLayout& pools = *report.pools();
    const bool is_close = (report.layouts.front().prefill ? best : pools).is_too_close_to_call;
    const auto merit = [&](const PlannedLayout& planned) {
        if (!report.request.load_is_given) return fmt::format("{:g} requests per second", planned.max_request_rate);
        return fmt::format("{} and a TPOT of {} ms", counted(planned.gpus(), "GPU"),
                           rounded(planned.tpot_ms(report.request)));
    };
    const char* standing = is_better(pools, best, report.request) ? "does better"
                           : pools.bound == Verdict::unknown      ? "ranks lower, since its verdict is unknown"
                                                                  : "does no better";
    return fmt::format(
        "Prefill/decode disaggregation {}, with {} {}:\n{}.{}{}", standing, merit(pools),
        best.verdict == Verdict::ok ? "against " + merit(best) : "where no other layout meets the targets",
        describe_layout(pools), is_close ? " The gap is within our error, so benchmark both." : "",
        pools.bound == Verdict::unknown && is_better(pools, best, report.request) ? " Its verdict is unknown."
                                                                                  : "");
}

Table comparison_rows(const PlanResult& report) {
    Table table{"lrlrrr", {{"cluster", "cost/GPU-h", "best layout", "max req/s", "cost/h", "cost/M tok"}}};
    for (const ComparedCluster& cluster : report.compared) {
        TextRow& row = table.rows.emplace_back(
            TextRow{printable(cluster.topology), fmt::format("{:g}", cluster.gpu_hour_cost)});
        if (!cluster.best) {
            append(row, {describe_no_winner(cluster.verdict), "", "", ""});
            continue;
        }
        append(row,
               {describe_layout(*cluster.best) + (cluster.verdict == Verdict::unknown ? " (unknown)" : ""),
                rounded(cluster.best->max_request_rate), rounded(cluster.bill.cost_per_hour(cluster.gpu_hour_cost)),
                rounded(cluster.gpu_hour_cost * cluster.bill.gpu_hours_per_million_tokens())});
    }
    return table;
}

std::string describe_rival_clusters(const PlanResult& report) {
    std::vector<std::string> rivals;
    for (const ComparedCluster& cluster : report.compared) {
        if (cluster.is_too_close_to_call) rivals.push_back(printable(cluster.topology));
    }
    return rivals.empty() ? "" : fmt::format("Within our error, {} could be cheaper. ", fmt::join(rivals, " or "));
}

std::string describe_no_winner(Verdict verdict) {
    if (verdict == Verdict::unknown) return "No layout could be fully checked";
    return verdict == Verdict::misses_targets ? "No layout meets the targets" : "No layout runs";
}

std::string as_text(const PlanResult& report) {
    const PlanRequest& request = report.request;
    std::string text = describe_setup(*request.setup);
    text += fmt::format("Load     {}{}\nTargets  {}\n", describe_requests(request.load),
                        request.load_is_given ? ", " + describe_pace(request.load) : "",
                        describe_targets(request.targets));
    text += list_findings(report.findings);
    if (!report.compared.empty())
        text += fmt::format("\n{}{}The rest of this plan is for the first cluster in the table.\n",
                            format_table(comparison_rows(report)), describe_rival_clusters(report));
    if (report.has_winner()) {
        text += winner_text(report) + list_findings(winner_findings(report)) + pools_text(report) +
                ranking_text(report) + describe_confidence(report.layouts.front().confidence(request));
    } else {
        text += "\n" + describe_no_winner(report.verdict()) + ".\n" + pools_text(report);
    }
    return text + rejections_text(report) + list_assumptions(report.assumptions);
}

}  // namespace rankcast
