#include <fmt/format.h>

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string run_in_float32 = "run --model examples/tiny-model --load-format dummy --dtype float32 ";
const std::string load_for_pools = "--num-prompts 7 --input-len 1:70 --output-len 1:30 ";
const std::string tiny_model_on_cpus = "--model examples/tiny-model --topology 8xCPU --engine reference ";

TEST_CASE("the tokens are the same with and without pools, at equal and unequal TP") {
    const json expected = result_of(run_in_float32 + load_for_pools).at("outputs");
    // The model has two KV heads, so four ranks have copies of them.
    for (const char* pools : {"--tp 2 --prefill-replicas 1", "--prefill-tp 4 --decode-pp 3",
                              "--prefill-pp 2 --decode-tp 4 --async-scheduling --block-size 32",
                              "--prefill-replicas 2 --decode-replicas 2 --max-concurrency 3"}) {
        INFO(pools);
        const json result = result_of(run_in_float32 + load_for_pools + pools);
        CHECK(result.at("outputs") == expected);
        CHECK(result.at("kv_transfer_bytes") > 0);
    }
}

TEST_CASE("full caches, cached prefixes and windows change no bit of what the decode pool computes") {
    const ScratchFolder folder;
    const auto [keys, load] = GENERATE(table<std::string, std::string>({
        {R"("model_type": "llama")",
         "--num-prompts 7 --prefix-len 33 --input-len 3:30 --output-len 20:30 --enable-prefix-caching "
         "--num-gpu-blocks-override 7"},
        // A prompt has more blocks than are moved at once.
        {R"("model_type": "mistral", "sliding_window": 2100)", "--num-prompts 1 --input-len 2200 --output-len 3"},
    }));
    folder.write("config.json",
                 fmt::format(R"({{{}, "num_hidden_layers": 2, "hidden_size": 48, "num_attention_heads": 2,)"
                             R"("intermediate_size": 32, "vocab_size": 300, "max_position_embeddings": 4096}})",
                             keys));
    const auto digest = [&, &flags = load](const std::string& pools) {
        const json result = result_of(fmt::format(
            "run --model {0} --load-format dummy --logits-output {0}/logits {1} {2}", folder.path(), flags, pools));
        CHECK((result.at("preemptions") > 0) == (flags.find("override") != std::string::npos));
        return run_shell("cksum <" + folder.path() + "/logits").output;
    };
    CHECK(digest("--prefill-replicas 1") == digest(""));
}

TEST_CASE("a run with pools moves the bytes that the simulator does, and its trace passes the checker") {
    const ScratchFolder folder;
    const std::string flags = load_for_pools + "--prefill-tp 2 --decode-pp 2 --decode-tp 2 ";
    const json real = result_of(fmt::format(
        "run --model examples/tiny-model --load-format dummy {} --trace-output {}/trace", flags, folder.path()));
    const json simulated = result_of("simulate " + tiny_model_on_cpus + flags);
    for (const char* key : {"kv_transfer_bytes", "gpus", "completed"}) CHECK(real.at(key) == simulated.at(key));
    CHECK(real.at("prefill").at("pp") == 1);
    CHECK(result_of("check --trace " + folder.path() + "/trace").at("verdict") == "ok");
}

TEST_CASE("a release that is never sent hangs the checker, the simulator and the real engine alike") {
    // With the larger cache every request is answered, and the prefill replica then cannot stop.
    const int blocks = GENERATE(6, 60);
    const ScratchFolder folder;
    const std::string flags = fmt::format(
        "--prefill-tp 2 --kv-release never --num-prompts 5 --input-len 20 --output-len 3 "
        "--max-model-len 64 --prefill-num-gpu-blocks-override {} ",
        blocks);
    const json real = result_of(run_in_float32 + flags + "--watchdog 1 --trace-output " + folder.path() + "/trace");
    const json simulated = result_of("simulate --no-check " + tiny_model_on_cpus + flags);
    const json checked = result_of("check " + tiny_model_on_cpus + flags);
    for (const json& result : {real, simulated, checked}) {
        CHECK(result.at("verdict") == "deadlock");
        CHECK_THAT(result.at("findings").at(0).at("message"), has("prefill replica 0: waiting to be told to free"));
        CHECK_THAT(result.at("findings").at(0).at("fix"), has("--kv-release always"));
    }
    CHECK(real.at("findings") == simulated.at("findings"));
    CHECK_THAT(real.at("findings").dump(),
               has(blocks == 6 ? "3 requests, with no room for 2 more" : "5 requests\\n"));
}

TEST_CASE("a lost release is a deadlock also where a prompt's first chunk would always fit") {
    const ScratchFolder folder;
    const std::string flags =
        "--engine vllm --engine-version 0.18 --async-scheduling --no-enable-prefix-caching --prefill-replicas 1 "
        "--num-prompts 4 --input-len 60 --output-len 3 --max-model-len 64 --max-num-batched-tokens 16 "
        "--max-num-seqs 2 --prefill-num-gpu-blocks-override 7 ";
    const std::string real = run_in_float32 + "--watchdog 2 --trace-output " + folder.path() + "/trace ";
    for (const std::string& command : {real, "simulate --no-check " + tiny_model_on_cpus}) {
        CHECK(result_of(command + flags).at("completed") == 4);
        CHECK(result_of(command + flags + "--kv-release never").at("verdict") == "deadlock");
    }
}

TEST_CASE("a hang in the prefill pool names that pool's ranks, which follow the decode pool's") {
    const ScratchFolder folder;
    const json result = result_of(
        "run --model examples/tiny-mixture --load-format dummy --prefill-replicas 2 --prefill-expert-parallel "
        "--dummy-passes never --num-prompts 1 --input-len 5 --output-len 3 --watchdog 1 --trace-output " +
        folder.path() + "/trace");
    CHECK(result.at("verdict") == "deadlock");
    CHECK(result.at("culprit_ranks") == std::vector{2});
    CHECK_THAT(result.at("findings").at(0).at("message"),
               has("rank 1: blocked in the agreement on padding, waiting for rank 2"));
}

TEST_CASE("pools that cannot share KV, or a prompt, are refused before any rank starts") {
    const auto [flags, words] = GENERATE(table<std::string, std::string>({
        {"--prefill-block-size 32", "give both one size"},
        {"--prefill-model examples/tiny-mixture", "--prefill-model"},
        {"--decode-dtype bfloat16", "the same dtype"},
        {"--prefill-max-model-len 20 --input-len 20", "no room in the prefill pool"},
        {"--prefill-tp 2 --dp 2", "--prefill-replicas"},
    }));
    const Finished finished = run_shell("rankcast " + run_in_float32 + flags);
    CHECK(finished.status == 2);
    CHECK_THAT(finished.errors, has(words));
}

}  // namespace
}  // namespace rankcast::testing
