#include <fmt/format.h>

#include "base/text.hpp"
#include "sim/report/json.hpp"
#include "sim/report/reports.hpp"
#include "sim/report/text_parts.hpp"

namespace rankcast {
namespace {

std::string context_text(const Deployment& deployment) {
    const int longest = deployment.longest_context_that_fits();
    if (longest == 0) return "No context fits.\n";
    return fmt::format("The longest context that fits is {} tokens{}.\n", with_commas(longest),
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

}  // namespace

std::string as_text(const CheckReport& report) {
    const Exploration& exploration = report.check.exploration;
    const Deployment* deployment = report.deployment;
    std::string text;
    if (deployment != nullptr)
        text =
            fmt::format("{}Layout   {}\n", describe_setup(*deployment->setup), describe_layout(deployment->layout));
    text += fmt::format("Verdict  {}\n", name_in(verdict_names, exploration.verdict));
    if (!exploration.culprit_ranks.empty())
        text += fmt::format("Culprit  {}\n", name_ranks(exploration.culprit_ranks));
    text += list_findings(exploration.findings);
    if (deployment != nullptr && !deployment->replicas.empty())
        text += memory_table(*deployment) + context_text(*deployment);
    if (!exploration.explored.empty())
        text += fmt::format("\nExplored\n  {}\n", fmt::join(exploration.explored, "\n  "));
    return text + list_unchecked(report.check.unchecked) + list_assumptions(exploration.assumptions);
}

std::string as_json(const CheckReport& report) {
    const Exploration& exploration = report.check.exploration;
    const Deployment* deployment = report.deployment;
    Json json{{"verdict", name_in(verdict_names, exploration.verdict)},
              {"findings", findings_json(exploration.findings)}};
    if (deployment != nullptr) {
        json = verdict_json(exploration.verdict, exploration.findings, deployment->setup->model);
        add_layout(json, deployment->layout);
    }
    json["culprit_ranks"] = exploration.culprit_ranks;
    json["explanation"] = explanation_json(exploration.explanation);
    json["unchecked"] = Json::array();
    for (const Unchecked& check : report.check.unchecked)
        json["unchecked"].push_back({{"id", check.id}, {"needs", check.needs}});
    json["memory"] = Json::array();
    json["max_model_len_that_fits"] = nullptr;
    if (deployment != nullptr && !deployment->replicas.empty()) {
        add_replica(json, deployment->tightest_replica());
        json["max_model_len_that_fits"] = deployment->longest_context_that_fits();
    }
    if (const std::optional<OrderCounts>& orders = report.check.orders) {
        json["worker_orders"] = {{"tried", orders->tried},
                                 {"are_all", orders->are_all},
                                 {"with_wrong_roles", orders->with_wrong_roles},
                                 {"failing", orders->failing}};
    }
    json["states"] = exploration.states;
    json["explored"] = exploration.explored;
    json["assumptions"] = exploration.assumptions;
    return dumped(json);
}

}  // namespace rankcast
