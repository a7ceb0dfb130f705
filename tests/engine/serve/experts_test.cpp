#include <fmt/format.h>

#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string run_mixture = "run --model examples/tiny-mixture --load-format dummy ";
const std::string simulate_mixture =
    "simulate --model examples/tiny-mixture --topology 8xCPU --engine reference --no-check ";
const std::string uneven_load = "--num-prompts 5 --input-len 3:50 --output-len 3:16 ";

TEST_CASE("the tokens are the same however the experts are split") {
    const std::string command = run_mixture + uneven_load + "--dtype float32 ";
    const json expected = result_of(command).at("outputs");
    CHECK(std::set<json>(expected.begin(), expected.end()).size() == 5);
    // Four ranks do not divide the six experts.
    for (const char* layout : {"--tp 2", "--tp 4 --enable-expert-parallel", "--tp 2 --dp 2 --couple-replicas",
                               "--pp 2 --dp 2 --enable-expert-parallel --max-num-batched-tokens 20"}) {
        INFO(layout);
        CHECK(result_of(command + layout).at("outputs") == expected);
    }
}

TEST_CASE("the tokens are the same under each exchange, also in pools") {
    const ScratchFolder folder;
    const std::string command = run_mixture + uneven_load + "--dtype float32 ";
    const json expected = result_of(command).at("outputs");
    for (const char* layout : {"--tp 2 --dp 2 --expert-exchange all-to-all",
                               "--pp 2 --dp 2 --max-num-batched-tokens 20 --expert-exchange all-to-all-by-node",
                               "--prefill-replicas 2 --decode-replicas 3 --decode-expert-exchange all-to-all"}) {
        INFO(layout);
        const std::string trace = folder.path() + "/trace";
        CHECK(result_of(fmt::format("{}--enable-expert-parallel {} --trace-output {}", command, layout, trace))
                  .at("outputs") == expected);
        CHECK(run_shell("grep -q all_to_all " + trace).status == 0);
        CHECK(result_of("check --trace " + trace).at("verdict") == "ok");
    }
}

TEST_CASE("no bit of a logit depends on the exchange, or on what the coupled replicas run beside it") {
    const ScratchFolder folder;
    const auto digest = [&](const std::string& pace) {
        const json result =
            result_of(fmt::format("{}{}--dp 3 --enable-expert-parallel --logits-output {}/logits {}", run_mixture,
                                  uneven_load, folder.path(), pace));
        CHECK(result.at("completed") == 5);
        return run_shell("cksum <" + folder.path() + "/logits").output;
    };
    const std::string expected = digest("");
    // One connection leaves two replicas with nothing but dummy passes; gaps leave all three asleep.
    CHECK(digest("--max-concurrency 1 --max-num-batched-tokens 9") == expected);
    CHECK(digest("--request-rate 15") == expected);
    CHECK(digest("--expert-exchange all-to-all") == expected);
}

TEST_CASE("a coupled run takes the simulator's steps, and its trace passes the checker") {
    const ScratchFolder folder;
    const std::string flags = uneven_load + "--tp 2 --pp 2 --dp 2 --enable-expert-parallel ";
    const json real = result_of(run_mixture + flags + "--trace-output " + folder.path() + "/trace");
    const json simulated = result_of(simulate_mixture + flags);
    CHECK(real.at("dummy_passes") > 0);
    for (const char* key : {"steps", "dummy_passes"}) CHECK(real.at(key) == simulated.at(key));
    CHECK(run_shell("grep -q reduce_scatter " + folder.path() + "/trace").status == 0);
    CHECK(result_of("check --trace " + folder.path() + "/trace").at("verdict") == "ok");
}

TEST_CASE("a skipped dummy pass really hangs, and the watchdog explains it as the simulator does") {
    const ScratchFolder folder;
    const std::string flags =
        "--tp 2 --dp 2 --enable-expert-parallel --dummy-passes never --num-prompts 1 --input-len 5 --output-len 3 ";
    const json real = result_of(run_mixture + flags + "--watchdog 1 --trace-output " + folder.path() + "/trace");
    CHECK(real.at("verdict") == "deadlock");
    CHECK(real.at("culprit_ranks") == std::vector{2, 3});
    CHECK_THAT(real.at("findings").dump(), has("--dummy-passes always"));
    CHECK(real.at("findings") == result_of(simulate_mixture + flags).at("findings"));
    CHECK(result_of("check --trace " + folder.path() + "/trace").at("verdict") == "deadlock");
}

TEST_CASE("experts that cannot be spread so are refused before any rank starts") {
    const auto fault = [](const std::string& flags) {
        return result_of(run_mixture + flags).at("findings").at(0).at("id");
    };
    CHECK(fault("--dp 7 --enable-expert-parallel") == "more-ranks-than-experts");
    CHECK(fault("--dp 5 --couple-replicas") == "mlp-not-divisible");
    CHECK(fault("--model examples/tiny-model --enable-expert-parallel") == "no-experts");
}

}  // namespace
}  // namespace rankcast::testing
