#include <fmt/format.h>

#include "base/text.hpp"
#include "report/page.hpp"
#include "report/progress_report.hpp"
#include "report/reports.hpp"

namespace rankcast {
namespace {

std::string context_text(const Deployment& deployment) {
    const int longest = deployment.longest_context_that_fits();
    if (longest == 0) return "The KV cache has no room for a context of any length.";
    return fmt::format("The longest context that fits is {} tokens{}.", with_commas(longest),
                       longest == deployment.setup->model.max_positions ? ", the model's own limit" : "");
}

std::string list_unchecked(const std::vector<Unchecked>& unchecked) {
    std::string text = unchecked.empty() ? "" : "\nNot checked\n";
    for (const Unchecked& check : unchecked)
        text += printable(fmt::format("  {}: needs {}", check.id, fmt::join(check.needs, "; "))) + "\n";
    return text;
}

Json explanation_json(const Explanation& explanation) {
    if (explanation.events.empty() && explanation.waits.empty()) return nullptr;
    Json waits = Json::array();
    for (const Wait& wait : explanation.waits)
        waits.push_back({{"ranks", wait.ranks}, {"state", wait.state}, {"waits_for", wait.awaited}});
    return {{"events", explanation.events},
            {"is_shortest", explanation.is_shortest},
            {"waits", waits},
            {"chain", explanation.chain}};
}

Json program_json(const ProgramRuns& runs, const Helpers& helpers) {
    Json processes = Json::array();
    for (const std::string& name : helpers.names)
        processes.push_back({{"number", helpers.first + std::ssize(processes)}, {"name", name}});
    Json choices = Json::array();
    for (const ProgramChoice& choice : runs.choices) {
        choices.push_back(
            {{"rank", choice.rank}, {"at", choice.source}, {"option", choice.option}, {"value", choice.value}});
    }
    return {{"runs", runs.runs},        {"are_all", runs.are_all},
            {"choices", choices},       {"torch_version", runs.torch_version},
            {"helpers", processes},     {"ran", runs.ran},
            {"replaced", runs.replaced}};
}

Section coverage_section(const DeploymentCheck& check) {
    if (check.exploration.explored.empty() && check.unchecked.empty()) return {};
    Section section{.id = "coverage", .title = "What was checked", .paragraphs = check.exploration.explored};
    if (check.unchecked.empty()) return section;
    Table& table = section.tables.emplace_back(Table{"ll", {{"not checked", "needs"}}});
    for (const Unchecked& skipped : check.unchecked)
        table.rows.push_back({skipped.id, fmt::format("{}", fmt::join(skipped.needs, "; "))});
    return section;
}

/// Where the logs decide nothing, what they lack is the answer.
void add_progress(Page& page, const JobProgress& progress) {
    page.sections.push_back(start_up_section(progress));
    page.sections.push_back(progress_section(progress));
    if (!progress.differences.empty()) page.summary.push_back(progress.differences.front());
    if (page.verdict != Verdict::unknown) return;
    page.headline = page.findings.front().id == "log-shows-no-fault" ? "The logs show no fault"
                                                                     : "The logs do not show why this job stopped";
    page.summary.push_back(fmt::format("{}. Next: {}.", page.findings.front().message, page.findings.front().fix));
}

}  // namespace

std::string as_text(const CheckResult& report) {
    const Exploration& exploration = report.check.exploration;
    const std::optional<Deployment>& deployment = report.deployment;
    std::string text;
    if (deployment)
        text = fmt::format("{}Layout   {}\n", describe_setup(*deployment), describe_layout(*deployment));
    text += fmt::format("Verdict  {}\n", name_in(verdict_names, exploration.verdict));
    if (!exploration.culprit_ranks.empty())
        text +=
            fmt::format("Culprit  {}\n", name_ranks(exploration.culprit_ranks, exploration.explanation.helpers));
    text += list_findings(exploration.findings);
    if (report.progress) text += progress_text(*report.progress);
    if (deployment && !deployment->replicas.empty())
        text += memory_table(*deployment) + context_text(*deployment) + "\n";
    if (!exploration.explored.empty())
        text += fmt::format("\nExplored\n  {}\n", fmt::join(exploration.explored, "\n  "));
    if (report.program && !report.program->ran.empty())
        text += fmt::format("\nRan\n  {}\n", fmt::join(report.program->ran, "\n  "));
    if (report.program && !report.program->replaced.empty())
        text += fmt::format("\nReplaced, and so not checked\n  {}\n", fmt::join(report.program->replaced, "\n  "));
    return text + list_unchecked(report.check.unchecked) + list_assumptions(exploration.assumptions);
}

std::string as_json(const CheckResult& report) {
    const Exploration& exploration = report.check.exploration;
    const std::optional<Deployment>& deployment = report.deployment;
    Json json{{"verdict", name_in(verdict_names, exploration.verdict)},
              {"findings", findings_json(exploration.findings)}};
    if (deployment) {
        json = verdict_json(exploration.verdict, exploration.findings, deployment->setup->model);
        add_deployment(json, *deployment);
    }
    json["culprit_ranks"] = exploration.culprit_ranks;
    json["explanation"] = explanation_json(exploration.explanation);
    json["unchecked"] = Json::array();
    for (const Unchecked& check : report.check.unchecked)
        json["unchecked"].push_back({{"id", check.id}, {"needs", check.needs}});
    if (!json.contains("memory")) json["memory"] = Json::array();
    json["max_model_len_that_fits"] = nullptr;
    if (deployment && !deployment->replicas.empty())
        json["max_model_len_that_fits"] = deployment->longest_context_that_fits();
    if (const std::optional<OrderCounts>& orders = report.check.orders) {
        json["worker_orders"] = {{"tried", orders->tried},
                                 {"are_all", orders->are_all},
                                 {"with_wrong_roles", orders->with_wrong_roles},
                                 {"failing", orders->failing}};
    }
    if (report.program) json["program"] = program_json(*report.program, exploration.explanation.helpers);
    if (report.progress) json["progress"] = progress_json(*report.progress);
    json["states"] = exploration.states;
    json["explored"] = exploration.explored;
    json["assumptions"] = exploration.assumptions;
    return dumped(json);
}

std::string as_page(const CheckResult& report) {
    const Exploration& exploration = report.check.exploration;
    const std::optional<Deployment>& deployment = report.deployment;
    Page page{.command = "check",
              .verdict = exploration.verdict,
              .headline = exploration.verdict == Verdict::ok
                              ? "No hang or failure was found"
                              : headline_for(exploration.verdict, deployment ? "This deployment" : "This job"),
              .sections = {waits_section(exploration)},
              .findings = exploration.findings,
              .assumptions = exploration.assumptions};
    if (!exploration.culprit_ranks.empty())
        page.summary.push_back(
            fmt::format("Culprit: {}.", name_ranks(exploration.culprit_ranks, exploration.explanation.helpers)));
    if (deployment) {
        page.facts = setup_facts(*deployment);
        page.facts.push_back({"Layout", describe_layout(*deployment)});
        if (exploration.verdict == Verdict::ok) page.summary.push_back(context_text(*deployment));
        page.sections.push_back(memory_section(Json::parse(as_json(report)), *deployment));
        if (!deployment->replicas.empty()) page.sections.back().paragraphs.push_back(context_text(*deployment));
        page.sections.push_back(topology_section(*deployment, {}, exploration.culprit_ranks));
    } else {
        page.facts.push_back({report.program ? "Script" : "Input", report.trace_name});
    }
    if (report.progress) add_progress(page, *report.progress);
    if (exploration.verdict == Verdict::ok && !report.check.unchecked.empty()) {
        page.summary.push_back(fmt::format("rankcast needs more information to check {}. See the list below.",
                                           counted(std::ssize(report.check.unchecked), "hazard")));
    }
    page.sections.push_back(coverage_section(report.check));
    if (report.program && !report.program->ran.empty())
        page.sections.push_back({.id = "ran", .title = "What ran", .paragraphs = report.program->ran});
    if (report.program && !report.program->replaced.empty()) {
        page.sections.push_back({.id = "replaced",
                                 .title = "What was replaced, and so not checked",
                                 .paragraphs = report.program->replaced});
    }
    return as_html(page);
}

}  // namespace rankcast
