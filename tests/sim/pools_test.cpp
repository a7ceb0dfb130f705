#include "sim/simgrid/simulate.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/program.hpp"
#include "tests/support/setups.hpp"

namespace rankcast::testing {

TEST_CASE("KV transfers slow a decode pool's own traffic, just where they share its links") {
    const Layout decode = GENERATE(Layout{2, 1, 1}, Layout{1, 1, 2, true});
    std::vector<Finding> findings;
    const Load load = make_load(
        {.input_tokens = {4000, 4000}, .output_tokens = {400, 400}, .count = 30, .requests_per_s = 1.0}, findings);
    const auto slowing = [&](const std::string& topology) {
        const Cluster cluster = load_cluster({.topology = {topology}, .network_gbps = Field{"4"}}).cluster;
        const auto setup = std::make_shared<const Setup>(Setup{model_named("Qwen3-30B-A3B"), cluster,
                                                               visible_gpus(cluster, std::nullopt),
                                                               load_engine_release({"vllm"}, {})});
        const Deployment pools = deploy_pools({*setup}, {*setup, decode}, &load);
        const auto mean_itl_ms = [&](bool plays_contention) {
            return simulate(pools, load, {.plays_contention = plays_contention})
                .figures.value()
                .metrics.latencies.at(Latency::itl)
                .mean_ms;
        };
        return mean_itl_ms(true) / mean_itl_ms(false);
    };
    CHECK(slowing("1xH100-SXM,1xH100-SXM,1xH100-SXM") > 1.03);
    CHECK(slowing("2xH100-SXM,1xH100-SXM") == 1);  // the pool talks over NVLink, and KV comes by the network
}

TEST_CASE("our own engine's KV waits for the prefill step that is under way, and vLLM's does not") {
    const auto mean_wait_share = [](const std::string& engine) {
        const nlohmann::json result = result_of(
            "simulate --model Qwen3-8B --topology 2xH100-SXM --prefill-tp 1 --num-prompts 2 --input-len 2048 "
            "--output-len 2 --max-num-batched-tokens 2048 --engine " +
            engine);
        return result.at("mean_kv_transfer_ms").get<double>() / result.at("p99_ttft_ms").get<double>();
    };
    // The second prompt's TTFT is two steps. The first waits for one of them, and the second for none.
    CHECK(mean_wait_share("reference") == Approx(0.25).epsilon(0.15));
    CHECK(mean_wait_share("vllm") < 0.02);
}

}  // namespace rankcast::testing
