#include "check/programs/check_program.hpp"

#include <fmt/format.h>

#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "check/programs/launcher.hpp"
#include "check/readers/json_lines.hpp"

namespace rankcast {
namespace {

/// What the launcher saw in one run, beside the calls.
struct LauncherReport {
    std::string trace;
    std::vector<ProgramChoice> choices;
    std::vector<int> failed_ranks;
    std::vector<Finding> failures;
    std::vector<Finding> blind_spots;  ///< each of which rules out `ok`
    std::vector<Finding> warnings;
    std::vector<std::string> assumptions;
    std::vector<std::string> ran;
    std::vector<std::string> replaced;
    std::string torch_version;
    bool was_cut_short = false;
    bool has_more = false;
};

std::vector<Finding> findings_in(const nlohmann::json& list, Severity severity) {
    std::vector<Finding> findings;
    for (const nlohmann::json& item : list) {
        const std::vector<std::string> lines = item.at("lines");
        findings.push_back({item.at("id"), severity, printable(lines.front()),
                            printable(item.at("fix").get<std::string>()), item.at("ranks")});
        for (std::size_t index = 1; index < lines.size(); ++index)
            findings.back().details += "\n" + printable(lines[index]);
    }
    return findings;
}

std::vector<std::string> sentences_in(const nlohmann::json& list) {
    std::vector<std::string> sentences;
    for (const nlohmann::json& item : list) sentences.push_back(printable(item.get<std::string>()));
    return sentences;
}

/// Python gets each word's bytes in hexadecimal, since a path or an argument need not be UTF-8.
std::string request_line(const ProgramSpec& spec) {
    std::vector<std::string> words{std::to_string(spec.world),
                                   std::to_string(spec.nodes),
                                   fmt::format("{}", spec.max_seconds),
                                   spec.engine ? "" : spec.script.path(),
                                   spec.engine ? spec.engine->model_config : "",
                                   spec.engine ? spec.engine->server_config : ""};
    std::vector<std::string> names;
    names.reserve(spec.environment.size());
    for (const auto& [name, value] : spec.environment) names.push_back(name);
    words.push_back(fmt::format("{}", fmt::join(names, "=")));
    append(words, spec.arguments);
    std::string line;
    for (const std::string& word : words) {
        for (const unsigned char byte : word) line += fmt::format("{:02x}", byte);
        line += ',';
    }
    return line;
}

LauncherReport next_report(const ScriptLauncher& launcher, const ProgramSpec& spec) {
    const std::optional<std::string> line = launcher.answer_to(request_line(spec));
    if (!line) {
        spec.python.refuse(in_quotes(spec.python.text) + " ended before the script was checked",
                           "see its messages above; Python 3.10 or later is needed");
    }
    const nlohmann::json json = nlohmann::json::parse(*line);
    if (json.contains("problem")) {
        const Field& field = json.at("about") == "script" ? spec.script : spec.python;
        field.refuse(printable(json.at("problem").get<std::string>()),
                     printable(json.at("fix").get<std::string>()));
    }
    LauncherReport report{.trace = json.at("trace"),
                          .failed_ranks = json.at("failed_ranks"),
                          .failures = findings_in(json.at("failures"), Severity::error),
                          .blind_spots = findings_in(json.at("doubts"), Severity::warning),
                          .warnings = findings_in(json.at("warnings"), Severity::warning),
                          .assumptions = sentences_in(json.at("assumptions")),
                          .ran = sentences_in(json.at("ran")),
                          .replaced = sentences_in(json.at("replaced")),
                          .torch_version = json.at("torch_version"),
                          .was_cut_short = json.at("was_cut_short"),
                          .has_more = json.at("has_more")};
    for (const nlohmann::json& choice : json.at("choices"))
        report.choices.push_back({choice.at("rank"), choice.at("at"), choice.at("value"), choice.at("option")});
    return report;
}

/// An exception comes first. The hang of those who wait for that rank is then part of its story.
void blame_failed_ranks(const LauncherReport& report, Exploration& result) {
    std::vector<Finding> failures = report.failures;
    const std::vector<int>& failed = report.failed_ranks;
    const bool is_consequence = result.verdict == Verdict::unknown ||
                                (result.verdict == Verdict::deadlock &&
                                 std::find_first_of(failed.begin(), failed.end(), result.culprit_ranks.begin(),
                                                    result.culprit_ranks.end()) != failed.end());
    if (is_consequence) {
        failures.front().details += result.explanation.lines();
        result.findings.erase(result.findings.begin());
    }
    result.findings.insert(result.findings.begin(), failures.begin(), failures.end());
    result.verdict = Verdict::fails;
    result.culprit_ranks = failed;
}

void add_blind_spots(const std::vector<Finding>& blind_spots, Exploration& result) {
    if (blind_spots.empty()) return;
    if (result.verdict > Verdict::unknown) return append(result.findings, blind_spots);
    // The launcher knows why a record was cut off, and what to do about it.
    std::erase_if(result.findings, [](const Finding& finding) { return finding.id == "cut-off"; });
    result.findings.insert(result.findings.begin(), blind_spots.begin(), blind_spots.end());
    result.findings.front().details += result.explanation.lines();
    result.verdict = Verdict::unknown;
}

/// The first options are the rule, so only the others are told, unless none was taken.
std::string choice_lines(std::vector<ProgramChoice> choices) {
    if (choices.empty()) return "";
    const auto firsts = std::erase_if(choices, [](const ProgramChoice& choice) { return choice.option == 0; });
    if (choices.empty()) return "\n  It happens when every choice takes its first option.";
    std::string text = "\n  It happens with these values from rankcast.choose:";
    for (const ProgramChoice& choice : choices)
        text +=
            fmt::format("\n    rank {}: {} at {}", choice.rank, printable(choice.value), printable(choice.source));
    return firsts == 0 ? text : text + "\n    every other choice: its first option";
}

/// vLLM's pipeline is built on a GPU's running a broadcast beside a send, and no flag changes that. So for an
/// engine the need is told, and decides no verdict.
Exploration check_engine_trace(const OperationTrace& trace, const NcclSettings& settings,
                               const SearchOptions& options) {
    Exploration strict = check_trace(trace, settings, options);
    const bool needs_overlap =
        strict.verdict == Verdict::unsafe && strict.findings.front().id == "needs-kernel-order";
    if (!needs_overlap && strict.verdict != Verdict::unknown) return strict;
    NcclSettings trusting = settings;
    trusting.kernels_overlap = true;
    Exploration result = check_trace(trace, trusting, options);
    if (!needs_overlap) return result;
    Explanation calls = strict.explanation;
    calls.events.clear();
    calls.is_replayed = false;
    std::erase_if(calls.waits, [](const Wait& wait) { return !wait.call || wait.call->is_by_hosts; });
    result.findings.push_back(
        {.id = "needs-kernel-overlap",
         .severity = Severity::warning,
         .message = "The engine relies on each GPU's running NCCL kernels from two streams at once, "
                    "which NCCL does not guarantee. It would hang on a GPU that ran one at a time.",
         .fix = "none is needed unless the server hangs in these calls; then use a layout without them",
         .ranks = strict.culprit_ranks});
    result.findings.back().details = calls.lines();
    return result;
}

Exploration judge_run(const LauncherReport& report, const ProgramSpec& spec, const NcclSettings& settings,
                      const SearchOptions& options) {
    const OperationTrace trace =
        compile_trace(read_json_lines({{spec.engine ? "the engine" : spec.script.text, report.trace}}));
    Exploration result =
        spec.engine ? check_engine_trace(trace, settings, options) : check_trace(trace, settings, options);
    if (!report.failures.empty()) blame_failed_ranks(report, result);
    // Whatever else is cut off was blocked here, and would not have been on GPUs.
    for (Finding& finding : result.findings) {
        if (finding.id != "cut-off") continue;
        finding.fix =
            "make these calls in the same order on every rank: with real GPUs the script would continue without "
            "their results, but this check runs on CPUs and cannot";
    }
    add_blind_spots(report.blind_spots, result);
    if (result.verdict != Verdict::ok) result.findings.front().details += choice_lines(report.choices);
    append(result.assumptions, report.assumptions);
    return result;
}

std::string coverage_sentence(const ProgramRuns& runs, bool has_choices) {
    if (!has_choices) {
        return "One run of the script, which covers only the path that it took. Mark what can differ between ranks "
               "or runs with rankcast.choose.";
    }
    return fmt::format(
        "{} of the script, {}. Branches that rankcast.choose does not mark are covered only as taken.",
        counted(runs.runs, "run"),
        runs.are_all ? "one for each path through its choices"
                     : "starting with the paths that take the most first options");
}

}  // namespace

ProgramCheck check_program(const ProgramSpec& spec, const NcclSettings& settings, const SearchOptions& options) {
    const ScriptLauncher launcher(spec.python, spec.environment);
    ProgramCheck check;
    Exploration& kept = check.exploration;
    std::vector<Finding> warnings;
    std::int64_t states = 0;
    LauncherReport report;
    do {
        report = next_report(launcher, spec);
        Exploration judged = judge_run(report, spec, settings, options);
        states += judged.states;
        for (const Finding& warning : report.warnings) {
            if (std::count(warnings.begin(), warnings.end(), warning) == 0) warnings.push_back(warning);
        }
        if (++check.runs.runs > 1 && judged.verdict <= kept.verdict) continue;
        kept = std::move(judged);
        check.runs.choices = report.choices;
        check.trace = report.trace;
    } while (report.has_more && !report.was_cut_short && kept.verdict <= Verdict::unknown &&
             check.runs.runs < spec.max_runs);

    check.runs.are_all = !report.has_more;
    check.runs.torch_version = report.torch_version;
    check.runs.ran = report.ran;
    check.runs.replaced = report.replaced;
    if (kept.verdict == Verdict::ok && report.has_more) {
        kept.verdict = Verdict::unknown;
        kept.findings.push_back(
            {"run-budget", Severity::warning,
             fmt::format("No hang was found in {}, but some combinations of the script's choices were not tried",
                         counted(check.runs.runs, "run")),
             "raise --max-runs, or check fewer ranks, steps or choices at a time"});
    }
    append(kept.findings, warnings);
    // What the explorer says of every timing holds only for a script that was followed to its end.
    if (kept.verdict != Verdict::ok) kept.explored.resize(1);
    kept.states = states;
    if (check.runs.runs > 1)
        kept.explored.front().insert(0, kept.verdict > Verdict::unknown ? "In the last run, " : "In one run, ");
    kept.explored.insert(kept.explored.begin(),
                         spec.engine
                             ? "One run of the engine, from start-up through a few requests to the stop. It covers "
                               "only the paths that these took."
                             : coverage_sentence(check.runs, check.runs.runs > 1 || !check.runs.choices.empty()));
    return check;
}

}  // namespace rankcast
