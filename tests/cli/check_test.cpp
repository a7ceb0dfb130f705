#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string small_model = "--model meta-llama/Meta-Llama-3-8B ";

bool has_finding(const json& result, const std::string& id) {
    const json& findings = result.at("findings");
    return std::any_of(findings.begin(), findings.end(), [&](const json& found) { return found.at("id") == id; });
}

}  // namespace

TEST_CASE("each founding report is found in its example, and is gone with the fix that the manual gives") {
    const auto [example, verdict, id, fix] = GENERATE(table<std::string, std::string, std::string, std::string>({
        {"drivers-by-position", "deadlock", "deadlock", "--driver-selection by-rank"},
        {"stream-on-rank0", "deadlock", "deadlock", "--stream-consumers all"},
        {"open-files-mi300x", "fails", "hipblaslt-open-files", "--open-files 131072"},
        {"lazy-collectives-gaudi", "fails", "gaudi-lazy-collectives", "--env PT_HPU_ENABLE_LAZY_COLLECTIVES=true"},
        {"arc-on-host", "ok", "arc-on-host", "--container true"},
    }));
    const std::string command = fmt::format("check --config examples/{}.yaml ", example);
    const json failing = result_of(command);
    CHECK(failing.at("verdict") == verdict);
    CHECK(has_finding(failing, id));
    const json fixed = result_of(command + fix);
    CHECK(fixed.at("verdict") == "ok");
    CHECK_FALSE(has_finding(fixed, id));
}

TEST_CASE("on two nodes of four, drivers by position get wrong roles in 34 of the 35 worker orders") {
    const std::string command =
        "check " + small_model + "--topology 4xH100-SXM --nodes 2 --tp 4 --pp 2 --worker-ranks any";
    const json result = result_of(command + " --driver-selection by-position");
    CHECK(result.at("verdict") == "unsafe");
    CHECK(result.at("worker_orders").at("tried") == 35);
    CHECK(result.at("worker_orders").at("with_wrong_roles") == 34);
    CHECK(result_of(command).at("verdict") == "ok");
}

TEST_CASE("the longest context that fits does start, and a block more does not") {
    const std::string command = "check --model meta-llama/Llama-3.1-8B-Instruct --topology 1xL4";
    const json whole = result_of(command);
    CHECK(whole.at("verdict") == "fails");
    const int fits = whole.at("max_model_len_that_fits");
    CHECK(result_of(fmt::format("{} --max-model-len {}", command, fits)).at("verdict") == "ok");
    CHECK(result_of(fmt::format("{} --max-model-len {}", command, fits + 16)).at("verdict") == "fails");
}

TEST_CASE("a hazard whose input was not given is listed as unchecked") {
    const std::string command = "check " + small_model + "--topology 8xMI300X --tp 8 --engine-version 0.6.3";
    CHECK_THAT(result_of(command).at("unchecked").dump(), has("--open-files"));
    CHECK_THAT(result_of(command + " --open-files 131072").at("unchecked").dump(), !has("--open-files"));
}

TEST_CASE("an undecided check exits 3 with a result, and a malformed trace 2 with none") {
    const Finished undecided =
        run_shell("rankcast check " + small_model + "--topology 1xH100-SXM --max-states 3 --json");
    CHECK(undecided.status == 3);
    CHECK(undecided.json().at("verdict") == "unknown");
    const ScratchFolder folder;
    const Finished refused =
        run_shell("rankcast check --json --trace " + folder.write("cut.jsonl", "{\"world\": 2}\n{\"ra"));
    CHECK(refused.status == 2);
    CHECK(refused.output.empty());
    CHECK_THAT(refused.errors, has("cut.jsonl:2"));
}

TEST_CASE("the example traces get the verdicts that the manual shows") {
    CHECK(result_of("check --trace examples/traces/crossed-sends.jsonl").at("verdict") == "unsafe");
    CHECK(result_of("check --trace examples/traces/cache-hit.jsonl").at("verdict") == "deadlock");
}

TEST_CASE("Graphviz draws the wait-for graph, and a name from the trace stays text") {
    const ScratchFolder folder;
    const std::string trace = folder.write("trace.jsonl", R"({"world": 2}
        {"comm": "a\" color=\"red\\N<b>&amp;", "ranks": [0, 1]}
        {"rank": 0, "op": "barrier", "comm": "a\" color=\"red\\N<b>&amp;"})");
    const Finished drawn = run_shell(fmt::format(
        "rankcast check --trace {0} --graph {1}/waits.dot >&2; dot -Tjson {1}/waits.dot", trace, folder.path()));
    REQUIRE(drawn.status == 0);
    const json graph = drawn.json();
    CHECK(graph.at("edges").size() == 1);
    CHECK_THAT(graph.at("objects").at(0).at("_ldraw_").dump(), has(R"(a\" color=\"red\\N<b>&amp;)"));
}

TEST_CASE("simulate and plan refuse what hangs, even if the load would not meet the hang") {
    const std::string hanging =
        small_model + "--topology 2xH100-SXM --stream-consumers rank0 --num-prompts 4 --output-len 1 ";
    CHECK(result_of("simulate " + hanging + "--tp 2").at("verdict") == "deadlock");
    CHECK(result_of("simulate " + hanging + "--tp 2 --no-check").at("verdict") == "ok");
    const json layouts = result_of("plan " + hanging).at("layouts");
    CHECK(layouts.at(0).at("verdict") == "ok");
    for (const json& layout : layouts)
        CHECK((layout.at("verdict") == "deadlock") == (layout.at("tp") == 2 || layout.at("pp") == 2));
}

TEST_CASE("plan rejects the layouts that a hazard stops") {
    const json layouts = result_of(
                             "plan --model meta-llama/Meta-Llama-3-8B --topology 8xMI300X --engine-version 0.6.3 "
                             "--open-files 1024 --pp 1 --dp 1 --num-prompts 20")
                             .at("layouts");
    for (const json& layout : layouts) {
        const int tp = layout.at("tp");
        CHECK(has_finding(layout, "hipblaslt-open-files") == (tp == 8));
        CHECK((layout.at("verdict") == "ok") == (tp == 1 || tp == 2 || tp == 4));
    }
}

TEST_CASE("every shared case gets its verdict", "[.shared]") {
    const Finished finished = run_shell("python3 " + shared_data_path("../tools/run_cases.py"));
    INFO(finished.output);
    CHECK(finished.status == 0);
}

}  // namespace rankcast::testing
