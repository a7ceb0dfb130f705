#include <fmt/format.h>

#include "base/text.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string small_load = " --input-len 100:3000 --output-len 5:20 --num-prompts 12 --max-concurrency 4 ";

std::string both_lines(const std::string& prefill, const std::string& decode) {
    return fmt::format(" --prefill-launch {} --launch {} ", shell_word(prefill), shell_word(decode));
}

std::string finding_ids(const json& result) {
    std::vector<std::string> ids;
    for (const json& finding : result.at("findings")) ids.push_back(finding.at("id"));
    return fmt::format("{}", fmt::join(ids, " "));
}

json without_assumptions(json result) {
    result.erase("assumptions");
    return result;
}

/// SGLang's graphs follow a limit on requests only if it is given, so a default must stay one.
std::string sequences_flag(const json& layout) {
    const std::string line = layout.at("launch");
    const bool is_default =
        line.find("sglang") != std::string::npos && line.find("--max-running-requests") == std::string::npos;
    return is_default ? "" : " --max-num-seqs " + layout.at("max_num_seqs").dump();
}

void check_same_figures(const json& simulated, const json& planned) {
    for (const char* key : {"output_throughput", "p99_ttft_ms", "p99_tpot_ms", "gpus"})
        CHECK(simulated.at(key) == planned.at(key));
}

}  // namespace

TEST_CASE("plan's lines for a mixture read back to the layout and the features that were asked for") {
    const std::string engine = GENERATE("vllm", "sglang", "trtllm");
    const std::string features = GENERATE(
        "--expert-exchange all-to-all-by-node --expert-skew 0.5 --speculative-method eagle --routing "
        "least-loaded --no-async-scheduling",
        "--couple-replicas --speculative-model Qwen3-0.6B --acceptance-rate 0.55",
        "--expert-exchange all-to-all --speculative-method ngram --routing cache-aware --async-scheduling");
    const std::string shared = small_load + "--topology 2xH100-SXM --nodes 2 ";
    const std::string flags =
        fmt::format("{} --model Qwen3-30B-A3B --max-model-len 4096 --engine {} {}", shared, engine, features);
    const json layouts = result_of("plan --pp 1 --no-disaggregation" + flags).at("layouts");
    int coupled = 0;
    for (const json& layout : layouts) {
        if (layout.at("gpus") != 4 && !layout.at("simulated_whole")) continue;
        INFO(layout.at("launch"));
        const json simulated = result_of(
            fmt::format("simulate {} --launch {}", shared, shell_word(layout.at("launch").get<std::string>())));
        const json expected = result_of(fmt::format(
            "simulate {} --tp {} --dp {} --groups {} --enable-expert-parallel={} --max-num-batched-tokens {}{}",
            flags, layout.at("tp").dump(), layout.at("dp").dump(), layout.at("groups").dump(),
            layout.at("expert_parallel").dump(), layout.at("max_num_batched_tokens").dump(),
            sequences_flag(layout)));
        CHECK(without_assumptions(simulated) == without_assumptions(expected));
        CHECK(simulated.at("verdict") == layout.at("verdict"));
        if (layout.at("simulated_whole")) check_same_figures(simulated, layout);
        coupled += layout.at("coupled") ? 1 : 0;
    }
    CHECK(coupled >= 2);
}

TEST_CASE("plan's two lines for separate pools reproduce its figures") {
    const std::string engine = GENERATE("vllm", "sglang", "trtllm");
    const std::string model =
        GENERATE("Qwen3-8B --tp 1 --speculative-method eagle",
                 "Qwen3-30B-A3B --tp 1 --enable-expert-parallel --expert-exchange all-to-all");
    const std::string shared =
        " --input-len 2000 --output-len 20 --num-prompts 40 --request-rate 12 --topology 4xH100-SXM ";
    const json pools =
        result_of(fmt::format("plan {} --pp 1 --engine {} --model {}", shared, engine, model)).at("disaggregated");
    const std::string lines = both_lines(pools.at("prefill").at("launch"), pools.at("decode").at("launch"));
    INFO(lines);
    const json simulated = result_of("simulate" + shared + lines);
    CHECK(finding_ids(simulated).empty());
    check_same_figures(simulated, pools);
    const json alone = result_of("simulate" + shared + "--launch " +
                                 shell_word(pools.at("decode").at("launch").get<std::string>()));
    CHECK(finding_ids(alone) == "one-pool-only");
}

TEST_CASE("two servers' lines are two pools, each with its own layout") {
    const std::string simulate = "simulate --topology 8xH100-SXM" + small_load;
    const std::string serve = R"(vllm serve Qwen3-30B-A3B --kv-transfer-config '{"kv_connector":"NixlConnector",)"
                              R"("kv_role":"kv_both"}' )";
    const std::string prefill = "CUDA_VISIBLE_DEVICES=0,1 " + serve + "-tp 2 # rankcast: --dp 2";
    const std::string decode = "CUDA_VISIBLE_DEVICES=4,5 " + serve + "-dp 2";
    const std::string flags =
        simulate + "--model Qwen3-30B-A3B --prefill-replicas 2 --decode-replicas 2 --decode-couple-replicas ";
    const json joined = result_of(simulate + both_lines(prefill, decode));
    CHECK(joined.at("decode").at("coupled"));
    CHECK_FALSE(joined.at("prefill").at("coupled"));
    CHECK(without_assumptions(joined) == without_assumptions(result_of(flags + "--prefill-tp 2")));
    CHECK(without_assumptions(result_of(simulate + both_lines(prefill, decode) + "--tp 2")) ==
          without_assumptions(result_of(flags + "--tp 2")));

    const std::string unlike = both_lines(serve + "--max-num-batched-tokens 4096 --max-num-seqs 2",
                                          serve + "--max-num-batched-tokens 256 --max-num-seqs 6");
    CHECK(without_assumptions(result_of(simulate + unlike)) ==
          without_assumptions(result_of(
              simulate + "--model Qwen3-30B-A3B --prefill-max-num-batched-tokens 4096 --prefill-max-num-seqs 2 "
                         "--decode-max-num-batched-tokens 256 --decode-max-num-seqs 6")));
    CHECK(finding_ids(result_of(simulate + "--prefill-replicas 1 --launch " + shell_word(serve))).empty());
}

TEST_CASE("lines that do not make two pools are refused") {
    const std::string serve = "sglang serve Qwen3-8B --disaggregation-mode ";
    const auto errors = [](const std::string& flags) {
        return run_shell("rankcast check --topology 2xH100-SXM " + flags).errors;
    };
    CHECK_THAT(errors(both_lines(serve + "decode", serve + "prefill")), has("this starts a decode server"));
    CHECK_THAT(errors(both_lines(serve + "prefill", serve + "prefill")), has("this starts a prefill server"));
    CHECK_THAT(errors(both_lines(serve + "prefill", "vllm serve Qwen3-8B")), has("two lines of one engine"));
    CHECK_THAT(errors("--prefill-launch " + shell_word(serve + "prefill")), has("line is missing"));
}

TEST_CASE("a shell writes the options file of a printed line as it was read") {
    const ScratchFolder folder;
    const std::string head = R"(it's "a\n" $(head))";
    const std::string line =
        result_of(fmt::format("plan {} --topology 1xH100-SXM --model Qwen3-8B --engine trtllm "
                              "--env GLOO_SOCKET_IFNAME=x --speculative-method eagle --speculative-model {}",
                              small_load, shell_word(head)))
            .at("layouts")
            .at(0)
            .at("launch");
    const std::string script = fmt::format(
        "cd {}; trtllm-serve() {{ [ \"$GLOO_SOCKET_IFNAME\" = x ] && cat \"${{!#}}\"; }}\n{}", folder.path(), line);
    CHECK(run_shell("bash -c " + shell_word(script)).json().at("speculative_config").at("speculative_model_dir") ==
          head);
}

}  // namespace rankcast::testing
