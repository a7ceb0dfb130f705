#include <fmt/format.h>

#include <random>

#include "check/deployments/pools_run.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

const std::string check_two_pools = "check --topology 8xH100-SXM --max-model-len 4096 --prefill-replicas 1 ";

TEST_CASE(
    "the search of two pools meets a full decode pool, and a death or an abort at each point of a hand-over") {
    const SchedulerConfig given{.max_sequences = 8};
    const PoolsScenario scenario = small_pools_scenario(given, given, KvRelease::always);
    FrontEndStates states;
    std::mt19937 random(1);
    std::string stories;
    for (int walk = 0; walk < 2000; ++walk) {
        std::vector<std::string> journal;
        PoolsRun run(states, scenario, &journal);
        // A death is the last option, and would otherwise end most walks early.
        while (run.options() > 0)
            run.take(static_cast<int>(std::min(random() % run.options(), random() % run.options())));
        REQUIRE(run.ending() == Ending::finished);
        REQUIRE(run.reader().scheduler().free_blocks() == scenario.decode.usable_blocks());
        stories += fmt::format("{}\n", fmt::join(journal, "; "));
    }
    for (const char* events :
         {"the decode replica has no room for the next request; the prefill replica dies",
          "and keeps its KV cache; the prefill replica dies", "the read of request 1's KV cache fails",
          "request 3 arrives; request 2 is aborted", "and keeps its KV cache; request 2 is aborted"}) {
        INFO(events);
        CHECK(stories.find(events) != std::string::npos);
    }
}

TEST_CASE("the hand-over is sound under each engine's scheduler, and a lost release is found under each") {
    const std::string flags =
        check_two_pools + GENERATE("--model Qwen3-8B --prefill-pp 2", "--model Qwen3-8B --engine sglang --pp 2",
                                   "--model Qwen3-8B --engine trtllm", "--model gpt-oss-20b --decode-tp 2");
    INFO(flags);
    const nlohmann::json sound = result_of(flags);
    CHECK(sound.at("verdict") == "ok");
    CHECK_THAT(sound.dump(), has("the death of the prefill replica"));
    CHECK(result_of(flags + " --kv-release never").at("verdict") == "deadlock");
}

TEST_CASE("a release that only an abort loses is found, with the way to it") {
    const nlohmann::json result = result_of(check_two_pools + "--model Qwen3-8B --kv-release unless-aborted");
    CHECK(result.at("verdict") == "deadlock");
    CHECK_THAT(result.at("findings").at(0).at("message"),
               has("computes request 2, and keeps its KV cache") && has("request 2 is aborted") &&
                   has("prefill replica 0: waiting to be told to free the KV cache of 1 request"));
    CHECK_THAT(result.at("findings").at(0).at("fix"), has("--kv-release always"));
}

}  // namespace
}  // namespace rankcast::testing
