#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

/// Qwen3-8B keeps 36 layers x 8 heads x 128 values x 2 bytes, for keys and for values.
constexpr double offloaded_token_bytes = 147'456;

/// Four documents of 8,192 tokens, asked about in turn, twice. The GPU has room for two and a bit.
class Documents {
public:
    Documents() {
        std::string log;
        for (int request = 0; request < 8; ++request) {
            std::vector<int> pieces(16);
            std::iota(pieces.begin(), pieces.end(), request % 4 * 100);
            log +=
                fmt::format(R"({{"timestamp": {}, "input_length": 8200, "output_length": 2, "hash_ids": [{}, {}]}})"
                            "\n",
                            request * 5000, fmt::join(pieces, ", "), 1000 + request);
        }
        folder_.write("log.jsonl", log);
    }

    nlohmann::json with(const std::string& flags) const {
        return result_of(
            fmt::format("simulate --requests {}/log.jsonl --max-kv-tokens 20000 --max-model-len 9000 {}",
                        folder_.path(), flags));
    }

private:
    ScratchFolder folder_;
};

const std::string qwen_on_h100s = "--model Qwen3-8B --topology 2xH100-SXM ";

bool warns_of(const nlohmann::json& result, const std::string& id) {
    return std::ranges::any_of(result.at("findings"),
                               [&](const nlohmann::json& finding) { return finding.at("id") == id; });
}

TEST_CASE("documents that outgrow the GPU's cache come back from the host, at the PCIe link's rate") {
    const Documents documents;
    const nlohmann::json without = documents.with(qwen_on_h100s);
    CHECK(without.at("prefix_cache_hit_rate") == 0);
    CHECK_FALSE(without.contains("kv_offload_load_rate"));
    const nlohmann::json offloaded = documents.with(qwen_on_h100s + "--kv-offload-gb 8");
    CHECK(offloaded.at("prefix_cache_hit_rate") == Approx(4 * 8192 / (8 * 8200.0)));
    CHECK(offloaded.at("kv_offload_load_rate") == offloaded.at("prefix_cache_hit_rate"));

    // Beside a GPU that holds them all, half of the requests wait for a load. PCIe 5.0 x16 carries up to 63 GB/s.
    const nlohmann::json held = documents.with(qwen_on_h100s + "--num-gpu-blocks-override 4000");
    const double load_ms = 2 * (offloaded.at("mean_ttft_ms").get<double>() - held.at("mean_ttft_ms").get<double>());
    CHECK(8192 * offloaded_token_bytes / load_ms / 1e6 == Approx(57).margin(7.1));
}

TEST_CASE("a host tier that is written through must hold all the documents by itself") {
    const Documents documents;
    // They take 4.5 GiB. With 3 GiB, the two tiers would have room for them between them.
    CHECK(documents.with(qwen_on_h100s + "--kv-offload-gb 3").at("prefix_cache_hit_rate") == 0);
    CHECK(warns_of(documents.with(qwen_on_h100s + "--kv-offload-gb 2"), "kv-offload-too-small"));
    // Each of two ranks has half of the heads.
    CHECK(documents.with(qwen_on_h100s + "--kv-offload-gb 3 --tp 2").at("prefix_cache_hit_rate") > 0.49);
}

TEST_CASE("the engines' flags size the host tier in their own units") {
    const Documents documents;
    const auto holds_all = [&](const std::string& line) {
        const nlohmann::json result = documents.with("--topology 2xH100-SXM --launch '" + line + "'");
        CHECK_FALSE(warns_of(result, "prefix-cache-tiers-not-modelled"));
        return result.at("prefix_cache_hit_rate") > 0.49;
    };
    // The documents take 4.5 GiB, or 4.83 GB, in all.
    CHECK(holds_all("vllm serve Qwen/Qwen3-8B -tp 2 --kv-offloading-size 4.6"));
    CHECK_FALSE(holds_all("vllm serve Qwen/Qwen3-8B -tp 2 --kv-offloading-size 4.4"));
    const std::string sglang = "python -m sglang.launch_server --model-path Qwen/Qwen3-8B --tp 2 ";
    CHECK(holds_all(sglang + "--enable-hierarchical-cache --hicache-size 3"));
    CHECK_FALSE(holds_all(sglang + "--enable-hierarchical-cache --hicache-size 2"));
    CHECK(holds_all(sglang + "--enable-hierarchical-cache"));
    CHECK_FALSE(holds_all(sglang + "--enable-hierarchical-cache --hicache-ratio 1.5"));
    CHECK_FALSE(holds_all(sglang + "--hicache-size 3"));
}

TEST_CASE("a printed launch line keeps the host tier") {
    const std::string plan = "plan --topology 2xH100-SXM --tp 2 --pp 1 --num-prompts 20 ";
    const auto line_of = [&](const std::string& flags) {
        return result_of(plan + flags).at("layouts").at(0).at("launch").get<std::string>();
    };
    CHECK_THAT(line_of("--model Qwen3-8B --kv-offload-gb 100"), has("--kv-offloading-size 200 "));
    CHECK_THAT(line_of("--model Qwen3-8B --engine sglang --kv-offload-gb 100"),
               has("--enable-hierarchical-cache --hicache-size 108"));
    const std::string kept =
        line_of("--launch 'sglang serve --model-path Qwen/Qwen3-8B --enable-hierarchical-cache --hicache-ratio 3'");
    CHECK_THAT(kept, has("--enable-hierarchical-cache") && has("--hicache-ratio 3"));
}

TEST_CASE("vLLM offloads prompts, and SGLang answers too") {
    const std::string load =
        "simulate " + qwen_on_h100s +
        "--turns 2 --num-prompts 40 --input-len 640 --output-len 641 --think-time-ms 60000 "
        "--request-rate 1 --max-kv-tokens 4000 --max-model-len 3000 --kv-offload-gb 50 --engine ";
    constexpr double prompt_tokens = 640 + 1921;
    CHECK(figure(load + "vllm", "prefix_cache_hit_rate") == Approx(640 / prompt_tokens).margin(0.03));
    CHECK(figure(load + "sglang", "prefix_cache_hit_rate") == Approx(1280 / prompt_tokens).margin(0.001));
}

TEST_CASE("a host tier that is not modelled says so") {
    const std::string flags = " --topology 2xH100-SXM --kv-offload-gb 200 --num-prompts 4";
    CHECK(warns_of(result_of("simulate --model openai/gpt-oss-20b" + flags), "kv-offload-not-modelled"));
    CHECK(warns_of(result_of("simulate --model Qwen3-8B --no-enable-prefix-caching" + flags),
                   "kv-offload-not-modelled"));
}

TEST_CASE("with a host tier every request ends, and merging steps changes no figure") {
    std::mt19937 random(GENERATE(range(0, 12)));
    const auto one_of = [&](const std::vector<std::string>& choices) {
        return choices[random() % choices.size()] + " ";
    };
    std::string load =
        "simulate --model Qwen3-30B-A3B --topology 4xH200-SXM --turns 2:5 --num-prompts 70 --input-len 50:400 "
        "--output-len 20:300 --max-model-len 4000 --max-kv-tokens 4500 ";
    load += one_of({"--kv-offload-gb 0.6", "--kv-offload-gb 9"});
    load += one_of({"--engine vllm", "--engine sglang", "--engine trtllm"});
    load += one_of({"--tp 2", "--pp 2", "--dp 2 --routing cache-aware", "--dp 2 --enable-expert-parallel",
                    "--prefill-replicas 1 --decode-replicas 1"});
    load += one_of({"--request-rate 30 --think-time-ms 0:3000", "--max-concurrency 16", "--max-num-seqs 3"});
    INFO(load);
    const nlohmann::json merged = result_of(load);
    const nlohmann::json stepped = result_of(load + "--no-merge-steps");
    CHECK(merged.at("completed") == 70);
    CHECK(merged.at("kv_offload_load_rate") > 0);
    for (const char* key : {"duration", "mean_ttft_ms", "prefix_cache_hit_rate"})
        CHECK(merged.at(key) == Approx(stepped.at(key).get<double>()).epsilon(0.02));
}

}  // namespace
}  // namespace rankcast::testing
