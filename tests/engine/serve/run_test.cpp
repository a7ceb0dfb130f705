#include <fmt/format.h>

#include <set>

#include "base/files.hpp"
#include "sim/simgrid/simulate.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"
#include "tests/support/setups.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string tiny = "run --model examples/tiny-model --load-format dummy ";
const std::string load = "--num-prompts 7 --input-len 3:70 --output-len 5:40 ";

std::string config_with(const std::string& keys) {
    std::string text = read_text_file(source_path("examples/tiny-model/config.json"), 1000);
    return text.insert(text.rfind('}'), ", " + keys);
}

}  // namespace

TEST_CASE("every layout generates the same tokens") {
    const json expected = result_of(tiny + load + "--dtype float32").at("outputs");
    CHECK(std::set<json>(expected.begin(), expected.end()).size() == 7);
    for (const char* layout :
         {"--tp 2", "--pp 3", "--tp 4 --pp 2", "--tp 2 --dp 2", "--tp 2 --pp 2 --worker-ranks 0,1,3,2",
          "--pp 2 --env VLLM_PP_LAYER_PARTITION=1,3", "--threads 3"}) {
        INFO(layout);
        CHECK(result_of(tiny + load + "--dtype float32 " + layout).at("outputs") == expected);
    }
    CHECK(result_of(tiny + load + "--dtype float32 --seed 1").at("outputs") != expected);
}

TEST_CASE("batching, chunk size and forced preemption change no bit of any logit") {
    const ScratchFolder folder;
    const auto [keys, flags] = GENERATE(table<std::string, std::string>({
        {R"("attention_bias": true)", "--temperature 0.8 --top-k 40 --top-p 0.9"},
        {R"("model_type": "mistral", "sliding_window": 20)", "--tp 4 --pp 2"},
    }));
    folder.write("config.json", config_with(keys));
    const std::string command = fmt::format(
        "run --model {0} --load-format dummy --logits-output {0}/logits {1}{2} ", folder.path(), load, flags);
    const auto logits_digest = [&] { return run_shell("cksum <" + folder.path() + "/logits").output; };
    const json expected = result_of(command).at("outputs");
    const std::string expected_digest = logits_digest();
    CHECK_THAT(expected_digest, !has(" 0\n"));
    for (const std::string change :
         {"--max-num-seqs 1", "--max-num-batched-tokens 7",
          "--max-num-batched-tokens 20 --num-gpu-blocks-override 7", "--request-rate 300"}) {
        INFO(keys << " " << change);
        const json result = result_of(command + change);
        CHECK(result.at("outputs") == expected);
        CHECK(logits_digest() == expected_digest);
        CHECK((result.at("preemptions") > 0) == (change.find("override") != std::string::npos));
    }
}

TEST_CASE("the engine and the simulator issue the same operations on every rank") {
    const Layout layout = GENERATE(Layout{2, 2, 1}, Layout{1, 3, 2});
    const ScratchFolder folder;
    const std::string trace_file = folder.path() + "/trace.jsonl";
    const json real = result_of(fmt::format(
        "{}{} --tp {} --pp {} --dp {} --max-num-batched-tokens 24 --num-gpu-blocks-override 8 --trace-output {}",
        tiny, load, layout.tp, layout.pp, layout.dp, trace_file));

    const Cluster cluster = cluster_named("8xCPU");
    const Setup setup{
        model_named(source_path("examples/tiny-model")), cluster, visible_gpus(cluster, {}),
        load_engine_release({"reference"}, {}),
        Settings().with(setting::max_num_batched_tokens, 24).with(setting::num_gpu_blocks_override, 8)};
    std::vector<Finding> findings;
    const Load same_load = make_load({.input_tokens = {3, 70}, .output_tokens = {5, 40}, .count = 7}, findings);
    const Simulation simulated =
        simulate(deploy(std::make_shared<const Setup>(setup), layout, same_load.longest_request_tokens()),
                 same_load, {.fidelity = Fidelity::rank, .logs_operations = true});

    CHECK(real.at("preemptions") > 0);
    CHECK(real.at("preemptions") == simulated.figures.value().preemptions);
    CHECK(real.at("steps") == simulated.figures.value().steps);
    CHECK(simulated.operations.at(1).size() > 100);
    const std::string simulated_file =
        folder.write("simulated.jsonl", as_operation_trace(simulated.operations, layout));
    const std::string difference =
        run_shell(fmt::format("diff {} {} 2>&1 | head", trace_file, simulated_file)).output;
    INFO(difference);
    CHECK(difference.empty());
}

TEST_CASE("run takes simulate's loads and prints its keys") {
    const ScratchFolder folder;
    const std::string trace =
        folder.write("t.csv", "arrived_at,num_prefill_tokens,num_decode_tokens\n0,9,4\n0.1,20,2\n1.2,5,3\n");
    const std::string flags =
        " --model examples/tiny-model --topology 2xCPU --engine reference --pp 2 --metric-percentiles 90 " +
        GENERATE_COPY("--requests " + trace, load + "--max-concurrency 2 --prefix-len 4");
    // The trace idles for longer than the watchdog waits, which is no hang.
    const json real = result_of("run --load-format dummy --watchdog 0.8" + flags);
    const json simulated = result_of("simulate" + flags);
    for (const auto& [key, value] : simulated.items()) {
        if (key.ends_with("_ms") || key.ends_with("throughput") || key == "duration") CHECK(real.at(key) > 0);
    }
    for (const char* key : {"completed", "total_input_tokens", "total_output_tokens", "parameters"})
        CHECK(real.at(key) == simulated.at(key));
}

TEST_CASE("an end-of-sequence token ends its own output only") {
    const ScratchFolder folder;
    folder.write("config.json", config_with(R"("bos_token_id": 1)"));
    const std::string command =
        "run --load-format dummy --pp 2 --prompt-token-ids 5,6,7 --prompt : --output-len 12 --model " +
        folder.path();
    const json endless = result_of(command).at("outputs");
    const std::vector<int> tokens = endless.at(1).at("token_ids");
    folder.write("generation_config.json", fmt::format(R"({{"eos_token_id": [{}]}})", tokens.at(4)));
    const json outputs = result_of(command).at("outputs");
    for (const int request : {0, 1}) {
        std::vector<int> expected = endless.at(request).at("token_ids");
        const auto end = std::find(expected.begin(), expected.end(), tokens.at(4));
        if (end != expected.end()) expected.erase(end + 1, expected.end());
        CHECK(outputs.at(request).at("token_ids") == expected);
    }
    CHECK(result_of(command + " --ignore-eos").at("outputs") == endless);
}

TEST_CASE("it runs under the user's own mpirun, and says when the number of ranks is wrong") {
    const std::string mpirun =
        "mpirun --allow-run-as-root --oversubscribe --mca btl self,vader --mca plm_rsh_agent false -n ";
    CHECK(run_shell(mpirun + "2 rankcast " + tiny + load + "--pp 2 --json").json().at("outputs") ==
          result_of(tiny + load).at("outputs"));
    CHECK_THAT(run_shell(mpirun + "1 rankcast " + tiny + "--pp 2").errors, has("the layout has 2"));
}

TEST_CASE("bad input to run exits 2 before any rank starts") {
    const ScratchFolder folder;
    const auto variant = [&](const std::string& name, const std::string& keys) {
        return tiny + "--model " + folder.write(name, config_with(keys));
    };
    const std::string mixture = R"("model_type": "qwen3_moe", "head_dim": 8, "num_experts": 4,
                                   "num_experts_per_tok": 2, "moe_intermediate_size": 16, )";
    for (const auto& [arguments, words] : std::vector<std::pair<std::string, std::string>>{
             {"run --model some/absent-model", "hf download some/absent-model"},
             {"run --model examples/tiny-model", "--load-format dummy"},
             {tiny + "--max-model-len 4 --prompt-token-ids 1,2,3,4", "model's length of 4"},
             {tiny + "--input-len 70000", "model's length of 65536"},
             {tiny + "--prompt-token-ids 1,300", "vocabulary of 300"},
             {tiny + "--prompt ''", "no tokens"},
             {tiny + "--prompt a --num-prompts 3", "prompts are given"},
             {tiny + "--requests /dev/zero", "ordinary file"},
             {tiny + "--tp 16 --dp 32", "limit of 256"},
             {tiny + "--trace-output absent/trace", "cannot be written"},
             {tiny + "--model openai/gpt-oss-20b", "does not run 'gpt_oss'"},
             {tiny + "--model examples/tiny-mixture --dp 2 --couple-replicas --expert-exchange all-to-all",
              "whole experts"},
             {variant("c", mixture + R"("mlp_only_layers": [1])"), "1 dense layer among layers with experts"},
             {variant("d", mixture + R"("use_sliding_window": true, "sliding_window": 9, "max_window_layers": 2)"),
              "window in all layers or in none"},
             {variant("a", R"("rope_scaling": {"type": "longrope"})"), "'longrope' is not a RoPE variant"},
             {variant("b", R"("hidden_act": "gelu")"), "silu"}}) {
        // With no mpirun on the path, starting ranks would give another message.
        const Finished finished = run_shell("program=$(command -v rankcast); PATH= $program " + arguments);
        CHECK(finished.status == 2);
        CHECK_THAT(finished.errors, has(words));
    }
    CHECK_THAT(run_shell("program=$(command -v rankcast); PATH= $program " + tiny).errors, has("install Open MPI"));
    CHECK(result_of(tiny + "--tp 3").at("verdict") == "fails");
}

}  // namespace rankcast::testing
