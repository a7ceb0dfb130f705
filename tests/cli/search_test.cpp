#include <fmt/format.h>

#include <set>

#include "base/files.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

/// Prompts hold up decodes, so pools win.
const std::string long_prompts =
    " --model Llama-3.1-8B --max-model-len 8192 --input-len 4000 --output-len 50 --tpot-slo-ms 10 "
    "--ttft-slo-ms 1000 --num-prompts 300 ";

/// Minutes of work.
const std::string huge_question =
    "rankcast plan --json --model Llama-3.1-70B --topology 8xH100-SXM --nodes 128 --max-model-len 8192 "
    "--input-len 500:1500 --output-len 100:300 --num-prompts 100000 --tpot-slo-ms 60 ";

std::string shape_flags(const json& layout, const std::string& pool = "") {
    return fmt::format(" --{0}tp {1} --{0}pp {2} --{0}dp {3} --{0}groups {4}", pool, layout.at("tp").dump(),
                       layout.at("pp").dump(), layout.at("dp").dump(), layout.at("groups").dump());
}

std::string limit_flags(const json& layout, const std::string& pool = "") {
    return fmt::format(" --{0}max-num-seqs {1} --{0}max-num-batched-tokens {2}", pool,
                       layout.at("max_num_seqs").dump(), layout.at("max_num_batched_tokens").dump());
}

double rate_of(const json& layout) {
    return layout.at("max_request_rate");
}

bool says_it_stopped(const json& result) {
    return std::ranges::any_of(result.at("findings"),
                               [](const json& finding) { return finding.at("id") == "search-stopped"; });
}

}  // namespace

TEST_CASE("a row that was only screened is near the plan for that layout alone") {
    const std::string flags =
        "plan --no-disaggregation --model Llama-3.1-70B --topology 8xH100-SXM --max-model-len 8192 "
        "--input-len 500:1500 --output-len 100:300 --ttft-slo-ms 2000 --tpot-slo-ms 60";
    const json layouts = result_of(flags).at("layouts");
    int screened = 0;
    for (std::size_t place = 0; place < 12; ++place) {
        const json& row = layouts.at(place);
        if (row.at("simulated_whole") == true) continue;
        ++screened;
        const json own = result_of(flags + shape_flags(row)).at("layouts").at(0);
        REQUIRE(own.at("simulated_whole") == true);
        CHECK(rate_of(row) == Approx(rate_of(own)).epsilon(0.1));
    }
    CHECK(screened >= 4);
}

TEST_CASE("a plan finds the number of sequences that short requests need") {
    const std::string flags =
        "plan --model Llama-3.2-3B --topology 1xH100-SXM --engine sglang --max-model-len 4096 --input-len 32:64 "
        "--output-len 8:16 --ttft-slo-ms 1000 --tpot-slo-ms 80";
    CHECK(rate_of(result_of(flags).at("layouts").at(0)) * 1.05 >=
          rate_of(result_of(flags + " --max-num-seqs 128").at("layouts").at(0)));
}

TEST_CASE("a large cluster keeps a row for every shape that starts, and its winner holds for all replicas") {
    const std::string flags =
        " --model Llama-3.2-3B --topology 8xH100-SXM --nodes 3 --max-model-len 2048 --input-len 100:900 "
        "--output-len 10:50 --ttft-slo-ms 300 --tpot-slo-ms 20";
    const json layouts = result_of("plan --no-disaggregation" + flags).at("layouts");
    std::set<std::pair<int, int>> shapes;
    for (const json& layout : layouts) {
        if (layout.at("verdict") != "fails") shapes.emplace(layout.at("tp"), layout.at("pp"));
        if (layout.at("rank") <= 12) CHECK(layout.at("rough") == false);
    }
    // The model has 8 KV heads and 28 layers.
    for (const int tp : {1, 2, 4, 8}) {
        for (int pp = 1; tp * pp <= 24; ++pp) CHECK(shapes.contains({tp, pp}));
    }
    const json& best = layouts.at(0);
    REQUIRE(best.at("dp") > 4);
    const auto verdict_at = [&](double share) {
        return result_of(fmt::format("simulate{}{}{} --num-prompts {} --request-rate {}", flags, shape_flags(best),
                                     limit_flags(best), 1000 * best.at("dp").get<int>(), share * rate_of(best)))
            .at("verdict");
    };
    CHECK(verdict_at(0.95) == "ok");
    CHECK(verdict_at(1.1) == "misses-targets");
}

TEST_CASE("for a given rate, a large cluster gives the fewest replicas that simulate accepts") {
    const std::string flags =
        " --model Llama-3.1-8B --topology 8xH100-SXM --nodes 8 --tp 1 --pp 1 --max-model-len 2048 --input-len 1000 "
        "--output-len 20 --ttft-slo-ms 300 --max-num-seqs 256 --max-num-batched-tokens 4096 --request-rate " +
        std::to_string(GENERATE(400, 1500));
    const int replicas = result_of("plan --no-disaggregation" + flags).at("layouts").at(0).at("dp");
    const auto verdict_of = [&](int dp) {
        return result_of(fmt::format("simulate{} --dp {} --num-prompts {}", flags, dp, 1000 * dp)).at("verdict");
    };
    CHECK(verdict_of(replicas + replicas / 30) == "ok");
    CHECK(verdict_of(replicas - 1 - replicas / 30) == "misses-targets");
}

TEST_CASE("a mixture is also tried as several servers that each spread their experts") {
    const json layouts = result_of(
                             "plan --model Qwen3-30B-A3B --topology 4xH200-SXM --enable-expert-parallel --tp 1 "
                             "--max-model-len 2048 --output-len 5 --no-disaggregation")
                             .at("layouts");
    std::set<std::pair<int, int>> groups_and_replicas;
    for (const json& layout : layouts) groups_and_replicas.emplace(layout.at("groups"), layout.at("dp"));
    CHECK(groups_and_replicas == std::set<std::pair<int, int>>{{1, 2}, {2, 2}, {1, 4}});
}

TEST_CASE("pools that win come first in the ranking, and their own limits reproduce in simulate") {
    const std::string flags = long_prompts + "--topology 4xH100-SXM";
    const json planned = result_of("plan" + flags);
    const json& pools = planned.at("disaggregated");
    CHECK(pools.at("rank") == 1);
    CHECK(planned.at("layouts").at(0).at("rank") == 2);
    for (const json& layout : planned.at("layouts")) CHECK_FALSE(layout.contains("prefill"));
    std::string command = fmt::format("simulate{} --request-rate {}", flags, rate_of(pools));
    for (const std::string pool : {"prefill", "decode"})
        command += shape_flags(pools.at(pool), pool + "-") + limit_flags(pools.at(pool), pool + "-");
    const json simulated = result_of(command);
    CHECK(simulated.at("verdict") == "ok");
    CHECK(simulated.at("p99_ttft_ms") == pools.at("p99_ttft_ms"));

    const ScratchFolder folder;
    const std::string page = folder.path() + "/plan.html";
    CHECK_THAT(run_shell("rankcast plan --report " + page + flags).output,
               has("Best: Prefill at") && has("kv_role") && has("The best layout without it is TP"));
    CHECK_THAT(read_text_file(page, 1 << 24), has("The layout is Prefill at") && has("kv_role"));
}

TEST_CASE("a load that only pools can carry has a plan") {
    const std::string flags = "plan" + long_prompts + "--topology 4xH100-SXM --max-num-batched-tokens 8192 ";
    const double combined = rate_of(result_of(flags + "--no-disaggregation").at("layouts").at(0));
    const json planned = result_of(fmt::format("{} --request-rate {}", flags, 1.5 * combined));
    CHECK(planned.at("verdict") == "ok");
    CHECK(planned.at("disaggregated").at("beats_combined") == true);
    CHECK(planned.at("layouts").at(0).at("verdict") == "misses-targets");
}

TEST_CASE("each pool gets the spares") {
    const std::string flags = "plan" + long_prompts + "--topology 8xH100-SXM --tp 1 --pp 1 --request-rate 8 ";
    const json needed = result_of(flags).at("disaggregated");
    const json spared = result_of(flags + "--spare-replicas 1").at("disaggregated");
    for (const char* pool : {"prefill", "decode"})
        CHECK(spared.at(pool).at("dp") == needed.at(pool).at("dp").get<int>() + 1);
    CHECK(spared.at("gpus") == needed.at("gpus").get<int>() + 2);
    CHECK(spared.at("p99_ttft_ms") == needed.at("p99_ttft_ms"));
}

TEST_CASE("a plan's manifest, given back to --launch, gives the winner's figures") {
    const ScratchFolder folder;
    const std::string manifest = folder.path() + "/llm.yaml";
    const std::string load = " --topology 4xH100-SXM --input-len 4000 --output-len 50 --num-prompts 300 ";
    const bool has_pools = GENERATE(true, false);
    const json planned = result_of(fmt::format("plan{}{} --manifest {} {}", long_prompts, load, manifest,
                                               has_pools ? "" : "--no-disaggregation"));
    const json& best = has_pools ? planned.at("disaggregated") : planned.at("layouts").at(0);
    REQUIRE(best.at("rank") == 1);
    const json simulated =
        result_of(fmt::format("simulate{} --launch {} --request-rate {}", load, manifest, rate_of(best)));
    CHECK(simulated.at("p99_tpot_ms") == best.at("p99_tpot_ms"));
}

TEST_CASE("the highest rate holds on a longer load from another seed") {
    const std::string question =
        " --topology 2xH100-SXM --ttft-slo-ms 2000 --tpot-slo-ms 80 --input-len 1000:2000 --output-len 100:200 ";
    const json best =
        result_of("plan --model Qwen3-14B --engine sglang --max-model-len 4096 --no-disaggregation" + question)
            .at("layouts")
            .at(0);
    const std::string longer =
        fmt::format("simulate{} --launch '{}' --request-rate {} --seed 1 --num-prompts 10000", question,
                    best.at("launch").get<std::string>(), rate_of(best));
    CHECK(figure(longer, "p99_ttft_ms") < 1.25 * 2000);
}

TEST_CASE("a plan refuses a log's conversations") {
    const ScratchFolder folder;
    const std::string log =
        folder.write("log.csv", "input_tokens,output_tokens,t,id\n100,10,0,a\n150,10,1,a\n100,10,2,b\n");
    const Finished refused = run_shell(
        "rankcast plan --model Qwen3-8B --topology 2xH100-SXM --columns arrival=t:s,conversation=id --requests " +
        log);
    CHECK(refused.status == 2);
    CHECK_THAT(refused.errors, has("--columns") && has("use simulate"));
}

TEST_CASE("a search that is stopped says so, and calls no estimate ok") {
    // Without --foreground, `timeout` sends its signal twice, and the second ends the program.
    const auto [command, cause] = GENERATE(table<std::string, std::string>(
        {{huge_question + "--max-seconds 1", "--max-seconds"},
         {"timeout --foreground --preserve-status -s INT 3 " + huge_question, "interrupted"}}));
    const Finished finished = run_shell(command);
    const json result = finished.json();
    REQUIRE(says_it_stopped(result));
    CHECK_THAT(result.at("findings").dump(), has(cause));
    CHECK(result.at("verdict") == "unknown");
    CHECK(finished.status == 3);
}

TEST_CASE("a time limit that is not reached changes nothing") {
    const std::string flags = "plan" + long_prompts + "--topology 2xH100-SXM";
    const json limited = result_of(flags + " --max-seconds 100000");
    CHECK_FALSE(says_it_stopped(limited));
    CHECK(limited == result_of(flags));
}

}  // namespace rankcast::testing
