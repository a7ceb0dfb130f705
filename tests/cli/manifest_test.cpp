#include <yaml-cpp/yaml.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

const std::string manifest_load = " --num-prompts 60 --input-len 300 --output-len 20 --request-rate 30 ";

class WrittenManifest {
public:
    std::string path() const { return folder_.path() + "/llm.yaml"; }
    std::string flag() const { return " --manifest " + path(); }
    std::string text() const { return read_text_file(path(), mebibyte); }

private:
    ScratchFolder folder_;
};

TEST_CASE("a manifest, given back to --launch, gives the same figures") {
    const auto [cluster, layout, kind] = GENERATE(table<std::string, std::string, std::string>({
        {"8xH100-SXM", "--model Qwen3-32B --tp 2 --dp 4 --max-num-seqs 7", "Deployment"},
        {"8xH100-SXM --nodes 3", "--model Qwen3-32B --tp 4 --dp 5 --routing least-loaded", "Deployment"},
        {"8xMI300X", "--model Qwen3-32B --tp 2 --kv-offload-gb 400", "amd.com/gpu: 2"},
        {"8xH100-SXM --nodes 4", "--model Qwen3-32B --tp 8 --pp 2 --dp 2", "LeaderWorkerSet"},
        {"8xH100-SXM --nodes 2", "--model Qwen3-30B-A3B --tp 2 --dp 2 --groups 4 --enable-expert-parallel",
         "Deployment"},
        {"8xH200-SXM --nodes 2", "--model Qwen3-30B-A3B --dp 16 --enable-expert-parallel", "LeaderWorkerSet"},
        {"8xH200-SXM --nodes 4", "--model DeepSeek-V3 --engine sglang --dp 16 --groups 2 --enable-expert-parallel",
         "LeaderWorkerSet"},
        {"8xH100-SXM", "--model Qwen3-32B --engine trtllm --tp 4 --dp 2 --no-enable-prefix-caching", "IMAGE"},
        {"8xH100-SXM",
         "--model Qwen3-32B --prefill-tp 2 --prefill-replicas 2 --decode-tp 4 --prefill-max-num-seqs 3 "
         "--kv-offload-gb 99",
         "-prefill"},
        {"8xH100-SXM", "--model Qwen3-32B --engine sglang --prefill-tp 2 --decode-tp 2 --decode-replicas 3",
         "-decode"},
    }));
    CAPTURE(cluster, layout);
    const WrittenManifest manifest;
    const std::string common = "simulate --topology " + cluster + manifest_load;
    const nlohmann::json direct = result_of(common + layout + manifest.flag());
    INFO(manifest.text());
    CHECK_THAT(manifest.text(), has(kind));
    const nlohmann::json read = result_of(common + "--launch " + manifest.path());
    INFO(read.at("findings"));
    CHECK(read.at("verdict") == direct.at("verdict"));
    for (const char* key : {"gpus", "output_throughput", "mean_ttft_ms", "mean_tpot_ms"})
        CHECK(read.at(key) == Approx(direct.at(key).get<double>()));
}

TEST_CASE("each worker of a group is told its own ranks") {
    const WrittenManifest manifest;
    result_of("simulate --model Qwen3-30B-A3B --topology 4xH200-SXM --nodes 3 --dp 10 --enable-expert-parallel" +
              manifest_load + manifest.flag());
    std::string script =
        YAML::Load(
            manifest.text())["spec"]["leaderWorkerTemplate"]["workerTemplate"]["spec"]["containers"][0]["args"][0]
            .Scalar();
    // As the kubelet would, but with a server that prints its arguments.
    script = with_replaced(with_replaced(script, "$$", "$"), "vllm serve", "echo");
    const auto on_worker = [&](int index) {
        return run_shell("LWS_LEADER_ADDRESS=lead LWS_WORKER_INDEX=" + std::to_string(index) + " bash -c " +
                         shell_word(script))
            .output;
    };
    CHECK_THAT(on_worker(1),
               has("-size-local 4 --data-parallel-address lead --data-parallel-start-rank 4 --headless"));
    CHECK_THAT(on_worker(2),
               has("-size-local 2 --data-parallel-address lead --data-parallel-start-rank 8 --headless"));
}

TEST_CASE("a manifest holds no secret, and a user's text stays text") {
    const WrittenManifest manifest;
    const std::string line =
        "MY_TOKEN=hunter1 CUDA_VISIBLE_DEVICES=2,3 vllm serve Qwen/Qwen3-8B --api-key hunter2 --host 127.0.0.1 "
        "--served-model-name '$(HF_TOKEN): \"x\" # y'";
    result_of("simulate --topology 4xH100-SXM --launch " + shell_word(line) + manifest_load + manifest.flag());
    CHECK_THAT(manifest.text(), !has("hunter") && !has("VISIBLE") && !has("127.0.0.1"));
    CHECK_THAT(manifest.text(), has("key: MY_TOKEN") && has("key: API_KEY") && has("'$$(HF_TOKEN)"));
    CHECK(result_of("check --topology 4xH100-SXM --launch " + manifest.path()).at("verdict") == "ok");
}

TEST_CASE("a layout that pods cannot run gets its answer, and no manifest") {
    const auto [layout, words] = GENERATE(table<std::string, std::string>({
        {"--engine trtllm --tp 8 --pp 2", "Ray or MPI"},
        {"--tp 2 --pp 3 --dp 4", "Pending"},
    }));
    const WrittenManifest manifest;
    const Finished finished = run_shell("rankcast simulate --model Qwen3-32B --topology 8xH100-SXM --nodes 3 " +
                                        layout + manifest_load + manifest.flag());
    CHECK(finished.status == 2);
    CHECK_THAT(finished.output, has("Throughput"));
    CHECK_THAT(finished.errors, has(words));
    CHECK_FALSE(path_exists(manifest.path()));
}

}  // namespace
}  // namespace rankcast::testing
