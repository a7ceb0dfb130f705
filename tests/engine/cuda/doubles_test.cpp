// What only the doubles can show: the calls that a run makes, machines that cannot run it, and planted faults.
#include <fmt/format.h>

#include <algorithm>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tests/engine/cuda/fp8_checkpoint.hpp"
#include "tests/engine/cuda/runs.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string short_load = "--num-prompts 5 --input-len 3:40 --output-len 3:8 --max-num-batched-tokens 48 ";
const std::string on_gpus = "--backend cuda --watchdog 120 ";
const std::string mixture =
    R"("model_type": "mixtral", "intermediate_size": 16, "num_local_experts": 5, "num_experts_per_tok": 2)";

std::vector<std::string> notes_of(const TinyRuns& runs, int rank) {
    return split(read_text_file(fmt::format("{}/{}.notes", runs.folder(), rank), mebibyte), '\n');
}

/// The first finding of a run that must fail.
json failure_of(const Finished& finished) {
    INFO(finished.output << finished.errors);
    REQUIRE(finished.status == 1);
    CHECK(finished.json().at("verdict") == "fails");
    return finished.json().at("findings").at(0);
}

/// Runs this program's own tests until the first fails.
Finished test_with_fault(const std::string& fault, const std::string& tests) {
    return TinyRuns().shell(fmt::format("DOUBLE_FAULT={} test_cuda --abort {}", fault, shell_word(tests)));
}

TEST_CASE("TP2 x PP2 gives just the CPU's tokens, by NCCL calls that pass the checker") {
    const TinyRuns runs;
    const TinyRuns::Agreement agreement = runs.compare_with_cpu(short_load, "--watchdog 120 --tp 2 --pp 2");
    // With this seed no two best logits are within BF16's rounding of each other. About half of all seeds are so.
    CHECK(agreement.equal_tokens == agreement.tokens);

    runs.shell("mkdir trace; mv *.jsonl trace");
    const std::string calls = runs.shell("cat trace/*").output;
    for (const char* op :
         {"all_reduce", "all_gather", "send", "recv", "group_start", "capture_begin", "graph_launch"})
        CHECK_THAT(calls, has(fmt::format(R"("op": "{}")", op)));
    const json checked = runs.shell("rankcast check --json --trace trace").json();
    CHECK(checked.at("verdict") == "ok");
    CHECK(checked.at("findings").empty());
    runs.shell(R"(tac trace/1.jsonl | sed '0,/graph_launch/{/graph_launch/d}' | tac >cut; mv cut trace/1.jsonl)");
    CHECK(runs.shell("rankcast check --trace trace").status == 1);
}

TEST_CASE("coupled replicas exchange their rows by NCCL calls that pass the checker") {
    const TinyRuns runs(mixture);
    CHECK(runs.run(on_gpus + short_load + "--tp 2 --dp 2 --enable-expert-parallel").status == 0);
    runs.shell("mkdir trace; mv *.jsonl trace");
    CHECK_THAT(runs.shell("cat trace/*").output, has(R"("op": "reduce_scatter")"));
    CHECK(runs.shell("rankcast check --json --trace trace").json().at("verdict") == "ok");
}

TEST_CASE("two pools move KV, and rows to their experts, by NCCL calls that pass the checker") {
    const TinyRuns runs(mixture + R"(, "num_hidden_layers": 2)");
    const std::string pools =
        "--prefill-tp 2 --decode-replicas 2 --decode-expert-parallel --expert-exchange all-to-all";
    CHECK(runs.run(on_gpus + short_load + pools).status == 0);
    runs.shell("mkdir trace; mv *.jsonl trace");
    // The first two ranks decode.
    const std::string calls = runs.shell("grep -h peer trace/0.jsonl").output;
    CHECK_THAT(calls, has(R"("peer": 1)") && has(R"("peer": 2)") && has(R"("peer": 3)"));
    CHECK_THAT(runs.shell("cat trace/*").output, !has("reduce_scatter"));
    const json checked = runs.shell("rankcast check --json --trace trace").json();
    CHECK(checked.at("verdict") == "ok");
    CHECK(checked.at("findings").empty());
    runs.shell(R"(tac trace/3.jsonl | sed '0,/"send"/{/"send"/d}' | tac >cut; mv cut trace/3.jsonl)");
    CHECK(runs.shell("rankcast check --trace trace").status == 1);
}

TEST_CASE("weights stay in FP8 only where the GPU and the checkpoint's method allow it") {
    const std::string weights_only =
        R"({"quant_method": "compressed-tensors", "config_groups": {"all": {"targets": ["Linear"], )"
        R"("weights": {"type": "float", "num_bits": 8, "strategy": "channel"}}}, "ignore": ["lm_head"]})";
    const auto [method, machine, plan] = GENERATE_COPY(table<std::string, std::string, std::string>({
        {fp8_by_blocks, "", "plan FP8 in blocks"},
        {fp8_by_blocks, "DOUBLE_MAJOR=10", ""},
        {fp8_by_rows, "DOUBLE_MAJOR=10", "plan FP8"},
        {fp8_by_rows, "DOUBLE_MAJOR=8", ""},
        {fp8_by_rows, "DOUBLE_CODE=80", ""},
        {weights_only, "", ""},
    }));
    CAPTURE(method, machine);
    const auto runs = runs_in_fp8(method);
    const Finished finished = runs->run(
        on_gpus + "--prompt-token-ids 1,2 --output-len 2 --max-num-batched-tokens 4 --max-num-seqs 1 --tp 2",
        machine);
    INFO(finished.output << finished.errors);
    CHECK(finished.status == 0);
    CHECK(trimmed(runs->shell("grep FP8 0.notes | sort -u").output) == plan);
    runs->shell("mkdir trace; mv *.jsonl trace");
    CHECK(runs->shell("rankcast check --json --trace trace").json().at("verdict") == "ok");
}

TEST_CASE("experts that the kernels cannot hold are refused") {
    const json finding =
        failure_of(TinyRuns(mixture + R"(, "intermediate_size": 24)").run(on_gpus + "--prompt-token-ids 1 --tp 2"));
    CHECK(finding.at("id") == "experts-unsupported");
    CHECK_THAT(finding.at("message"), has("12 by 64"));
}

TEST_CASE("a step allocates, plans and connects nothing, and waits once") {
    const TinyRuns runs = GENERATE(false, true) ? TinyRuns(mixture) : TinyRuns();
    const json result = runs.run(on_gpus + short_load + "--tp 2 --pp 2").json();
    for (int rank = 0; rank < 4; ++rank) {
        CAPTURE(rank);
        const std::vector<std::string> notes = notes_of(runs, rank);
        // Start-up ends with the graphs, for batches of 1, 2, 4 and 8.
        CHECK(std::count(notes.begin(), notes.end(), "instantiate") == 4);
        const auto serving = std::find(notes.rbegin(), notes.rend(), "instantiate").base();
        const auto count = [&](const char* event) { return std::count(serving, notes.end(), event); };
        CHECK(count("wait") - 1 == result.at("steps"));  // one is for the barrier that follows them
        CHECK(count("launch graph") > 2);
        CHECK(count("wait") + count("launch graph") + count("") == notes.end() - serving);
    }
}

TEST_CASE("ranks connect at start-up, also those that no request brings together") {
    const TinyRuns runs(mixture + R"(, "num_hidden_layers": 1, "num_experts_per_tok": 1)");
    CHECK(runs.run(on_gpus + "--prompt-token-ids 1 --output-len 2 --prefill-replicas 1 --decode-replicas 3 "
                             "--decode-expert-parallel --expert-exchange all-to-all")
              .status == 0);
    // To and from two peers, and from the prefill rank.
    for (int rank = 0; rank < 3; ++rank) CHECK(std::ranges::count(notes_of(runs, rank), "connect") == 5);
}

TEST_CASE("a transfer of KV that never ends is named, with the ranks of both pools") {
    const json result = TinyRuns()
                            .run(
                                "--backend cuda --num-gpu-blocks-override 40 --prompt-token-ids 1,2 --output-len 2 "
                                "--prefill-replicas 1 --watchdog 5",
                                "DOUBLE_FAULT=lost-transfer")
                            .json();
    CHECK(result.at("verdict") == "deadlock");
    CHECK(result.at("findings").at(0).at("id") == "kv-transfer-stuck");
    CHECK_THAT(result.at("findings").at(0).at("message"), has("Sending: rank 1. Receiving: rank 0."));
}

TEST_CASE("a kernel gets over 48 KiB of shared memory only if that was granted") {
    const TinyRuns runs(R"("num_hidden_layers": 1, "head_dim": 128)");
    const std::string flags = on_gpus + "--prompt-token-ids 1,2,3 --output-len 1 --enforce-eager";
    CHECK(runs.run(flags).status == 0);
    failure_of(runs.run(flags, "DOUBLE_FAULT=no-grant"));
}

TEST_CASE("--enforce-eager captures no graph") {
    const TinyRuns runs;
    CHECK(runs.run(on_gpus + "--prompt-token-ids 1,2 --output-len 3 --enforce-eager").status == 0);
    const std::vector<std::string> notes = notes_of(runs, 0);
    CHECK(std::count(notes.begin(), notes.end(), "wait") > 3);
    CHECK(std::count(notes.begin(), notes.end(), "instantiate") == 0);
}

TEST_CASE("sampled tokens follow the seed") {
    const TinyRuns runs;
    const auto outputs = [&](const std::string& flags) {
        return runs.run(on_gpus + "--prompt-token-ids 1,2 --prompt-token-ids 1,2 --output-len 6 " + flags)
            .json()
            .at("outputs");
    };
    const json sampled = outputs("--temperature 1 --top-k 50 --top-p 0.9");
    CHECK(sampled.at(0) != sampled.at(1));
    CHECK(sampled == outputs("--temperature 1 --top-k 50 --top-p 0.9 --enforce-eager"));
}

TEST_CASE("the KV pool takes the memory that is free on the tightest rank") {
    const TinyRuns runs;
    const auto pool_mib = [&](const std::string& flags, const std::string& before) {
        const json result = runs.run(on_gpus + "--prompt-token-ids 1 --output-len 1 " + flags, before).json();
        // A token takes 2 KV heads x 16 values x 2 bytes, for keys and for values, in each of 4 layers.
        return result.at("kv_cache_tokens").get<double>() * 512 / mebibyte;
    };
    // cuBLASLt's workspace takes 32 MiB, and all else less than one.
    CHECK(pool_mib("--gpu-memory-utilization 0.5", "DOUBLE_MEMORY_MIB=100") == Approx(17.5).margin(0.5));
    // The second stage has three layers of the four.
    CHECK(pool_mib("--pp 2 --env VLLM_PP_LAYER_PARTITION=1,3", "DOUBLE_MEMORY_MIB=100") ==
          Approx(57.5 * 4 / 3).margin(0.7));
    CHECK(pool_mib("--dp 2 --comm mpi", "DOUBLE_MEMORY_MIB=100 DOUBLE_GPUS=1") == Approx(57.5 / 2).margin(0.3));
}

TEST_CASE("a machine that cannot run the job says why") {
    const auto [before, flags, id, words] = GENERATE(table<std::string, std::string, std::string, std::string>({
        {"DOUBLE_DRIVER=0", "", "no-gpu-driver", "No NVIDIA driver"},
        {"DOUBLE_DRIVER=11040", "", "no-gpu-driver", "supports CUDA 11.4"},
        {"DOUBLE_GPUS=0", "", "no-gpu", "shows no GPU"},
        {"DOUBLE_MAJOR=7", "", "gpu-too-old", "compute capability 7.0"},
        {"DOUBLE_GPUS=2", "--tp 2 --pp 2", "too-few-gpus", "4 ranks and this host shows 2 GPUs"},
        {"DOUBLE_GPUS=1 mpirun --allow-run-as-root --oversubscribe -n 2", "--pp 2", "too-few-gpus",
         "Ranks 0 and 1 would share a GPU"},
        {"DOUBLE_MEMORY_MIB=8", "--pp 2", "out-of-memory", "8 of its 8 MiB are free"},
        {"DOUBLE_MEMORY_MIB=35", "--pp 2", "out-of-memory", "room for 0 blocks"},
        {"", "--num-gpu-blocks-override 100000", "out-of-memory", "ran out of memory"},
    }));
    CAPTURE(before, flags);
    const json finding = failure_of(TinyRuns().run(on_gpus + "--prompt-token-ids 1,2 " + flags, before));
    CHECK(finding.at("id") == id);
    CHECK_THAT(finding.at("message"), has(words));
}

TEST_CASE("calibrate and validate also say why a machine will not do") {
    const TinyRuns runs;
    for (const std::string command : {"calibrate --output profile.yaml", "validate"}) {
        CHECK(failure_of(runs.shell("DOUBLE_GPUS=0 rankcast " + command + " --backend cuda --json")).at("id") ==
              "no-gpu");
        const Finished unknown = runs.shell("rankcast " + command + " --backend cuda");
        CHECK(unknown.status == 2);
        CHECK_THAT(unknown.errors, has("no built-in data sheet for the Double"));
    }
}

TEST_CASE("heads that the kernels cannot hold are refused") {
    for (const char* keys : {R"("head_dim": 12)", R"("head_dim": 264)"})
        CHECK(failure_of(TinyRuns(keys).run(on_gpus + "--prompt-token-ids 1")).at("id") == "head-size-unsupported");
}

TEST_CASE("NCCL's asynchronous error stops the run, and every rank aborts its communicators") {
    const TinyRuns runs;
    const json finding = failure_of(runs.run(on_gpus + short_load + "--tp 2 --pp 2", "DOUBLE_FAULT=remote-error"));
    CHECK(finding.at("id") == "nccl-error");
    CHECK_THAT(finding.at("message"), has("remote process exited"));
    for (int rank = 0; rank < 4; ++rank) {
        const std::vector<std::string> notes = notes_of(runs, rank);
        CHECK(std::count(notes.begin(), notes.end(), "abort") == 2);
    }
}

TEST_CASE("a stage that waits on its GPU for the one before is reported as receiving") {
    const std::string flags =
        "--tp 2 --pp 2 --worker-ranks 0,1,3,2 --driver-selection by-position --prompt-token-ids 1,2 --output-len "
        "2 ";
    const json on_cpu = TinyRuns().run(flags + "--watchdog 2").json();
    const json on_gpu = TinyRuns().run(flags + "--watchdog 3 --backend cuda").json();
    CHECK(on_gpu.at("verdict") == "deadlock");
    CHECK(on_gpu.at("findings") == on_cpu.at("findings"));
}

TEST_CASE("the product's module takes CUDA, cuBLASLt and NCCL from their libraries, and has no double") {
    const auto of_module = [](const std::string& command) {
        return run_shell(command + " " + shell_word(own_folder() + "/../../librankcast-cuda.so")).output;
    };
    CHECK_THAT(of_module("nm --dynamic --undefined-only"),
               has("cudaMalloc") && has("cublasLtMatmul") && has("ncclAllReduce"));
    CHECK_THAT(of_module("nm --demangle"), has("prefill_attention") && !has("doubles"));
}

TEST_CASE("the tests fail without any one of the kernels' barriers", "[faults]") {
    const Finished found = run_shell("cd engine/cuda/kernels; grep -n __syncthreads *.cu *.cuh | cut -d: -f1,2");
    const std::vector<std::string> barriers = split(trimmed(found.output), '\n');
    CHECK(barriers.size() >= 6);
    for (const std::string& barrier : barriers) {
        CAPTURE(barrier);
        const Finished finished =
            test_with_fault("no-barrier-" + barrier, barrier.starts_with("decode")     ? "decode*"
                                                     : barrier.starts_with("sampling") ? "sampling*"
                                                                                       : "[kernels]");
        CHECK(finished.status != 0);
        // It is the comparison of that kernel's values with the reference's that fails, and not the program.
        const char* comparison = barrier.starts_with("sampling") ? "CHECK( actual[row] =="
                                 : barrier.starts_with("values") ? "gpu().add_and_norm("
                                                                 : "< attention_tolerance";
        CHECK_THAT(finished.output, has(comparison) && has("with expansion"));
    }
}

TEST_CASE("the tests fail with a wrong leading dimension, an allocation in a capture or a short count",
          "[faults]") {
    const auto [fault, tests, words] = GENERATE(table<std::string, std::string, std::string>({
        {"long-leading-dimension", "[products]", "lies inside its buffer"},
        {"short-leading-dimension", "[products]", "an unsupported value"},
        {"allocation-in-capture", "[tokens]", "capture"},
        {"short-count", "[nccl]", "the other rank also calls all_reduce"},
    }));
    const Finished finished = test_with_fault(fault, tests);
    CHECK(finished.status != 0);
    // Catch2 breaks long lines.
    CHECK_THAT(name_key(finished.output + finished.errors), has(name_key(words)));
}

}  // namespace
}  // namespace rankcast::testing
