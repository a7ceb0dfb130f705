#include "sim/screen/quick_run.hpp"
#include "tests/sim/runs.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

const std::string dense =
    "--model Llama-3.1-8B --topology 4xH100-SXM --max-model-len 4096 --input-len 500:1500 --output-len 50:150 ";
const std::string mixture = dense + "--model Qwen3-30B-A3B --topology 4xH200-SXM ";

Figures screened(const ResolvedDeployment& resolved) {
    const Deployment& deployment = resolved.deployment;
    StepTable steps(deployment, DeploymentCost(deployment), 0);
    return QuickGroup{deployment, 0, steps}.figures(LoadShare::of(deployment, resolved.load), {}, {});
}

}  // namespace

TEST_CASE("the screen follows the simulator under each engine, layout and feature") {
    const std::string flags = GENERATE(
        dense + "--request-rate 15", dense + "--request-rate 15 --max-num-batched-tokens 256",
        dense + "--request-rate 15 --no-async-scheduling", dense + "--request-rate 15 --engine sglang",
        dense + "--request-rate 15 --engine trtllm", dense + "--request-rate 15 --engine-version 0.6.3",
        dense + "--request-rate 25 --tp 2", dense + "--request-rate 40 --dp 3", dense + "--request-rate 40 --pp 4",
        dense + "--request-rate 20 --pp 2 --engine sglang", dense + "--request-rate 20 --pp 2 --engine trtllm",
        dense + "--max-concurrency 32", dense + "--max-concurrency 32 --pp 2", dense + "--max-num-seqs 16",
        dense + "--num-gpu-blocks-override 1500 --block-size 16",
        dense + "--num-gpu-blocks-override 1500 --block-size 16 --engine trtllm",
        dense + "--num-gpu-blocks-override 1500 --block-size 16 --engine sglang",
        dense + "--request-rate 15 --prefix-len 1000",
        dense + "--request-rate 15 --speculative-method eagle --num-speculative-tokens 3",
        dense + "--request-rate 10 --model google/gemma-2-9b --input-len 3000",
        mixture + "--request-rate 30 --dp 4 --enable-expert-parallel",
        mixture + "--request-rate 20 --dp 2 --tp 2 --enable-expert-parallel --engine sglang");
    INFO(flags);
    const ResolvedDeployment resolved = resolved_from(flags);
    const Figures simulated = simulate(resolved.deployment, resolved.load, {}).figures.value();
    const Figures quick = screened(resolved);
    CHECK(quick.metrics.duration_s == Approx(simulated.metrics.duration_s).epsilon(0.05));
    for (const Latency latency : {Latency::ttft, Latency::tpot, Latency::itl}) {
        INFO(latency_names.at(static_cast<std::size_t>(latency)));
        CHECK(mean_ms(quick, latency) == Approx(mean_ms(simulated, latency)).epsilon(0.05));
    }
    CHECK(quick.prefix_cache_hit_rate.value_or(0) ==
          Approx(simulated.prefix_cache_hit_rate.value_or(0)).margin(0.03));
}

TEST_CASE("the screen's throughput is that of a long flood") {
    const std::string flags = dense + GENERATE("", "--input-len 1000 --output-len 100 --max-num-seqs 128",
                                               "--engine sglang --max-num-seqs 64");
    const ResolvedDeployment resolved = resolved_from(flags);
    const Deployment& deployment = resolved.deployment;
    StepTable steps(deployment, DeploymentCost(deployment), 0);
    CHECK(QuickGroup{deployment, 0, steps}.throughput_per_s(
              LoadShare::of(deployment, resolved.load).resized_to(3000)) ==
          Approx(figures_for(flags + " --num-prompts 20000").metrics.request_throughput()).epsilon(0.03));
}

TEST_CASE("the first replicas fare on their share of a load as they do among all") {
    const std::string flags =
        dense + "--input-len 1000 --output-len 100 " + GENERATE("--request-rate 50", "--max-concurrency 30");
    const ResolvedDeployment all = resolved_from(flags + " --dp 4");
    const Simulation among_all = simulate(all.deployment, all.load, {.logs_batches = true});
    const Simulation alone = simulate(resolved_from(flags + " --dp 2").deployment, dealt_to_first(all.load, 2, 4),
                                      {.logs_batches = true});
    for (const int replica : {0, 1}) {
        REQUIRE(alone.batches.at(replica).size() > 100);
        CHECK(alone.batches.at(replica).size() == among_all.batches.at(replica).size());
    }
}

TEST_CASE("a replica's share of a repeated load has the whole load's lengths") {
    // Dealt in turn to four replicas, the first would get only the long prompts.
    const Load four{std::make_shared<const std::vector<LoadRequest>>(
        std::vector<LoadRequest>{{0, 900, 1}, {1, 100, 1}, {2, 100, 1}, {3, 100, 1}})};
    CHECK(dealt_to_first(four.repeated_to(400), 1, 4).mean_prompt_tokens() == Approx(300));
}

}  // namespace rankcast::testing
