#include <numeric>

#include "sim/cost/stage_cost.hpp"
#include "tests/sim/deployments.hpp"
#include "tests/support/catch.hpp"

/// The expected times are NVIDIA's, from AIConfigurator's microbenchmarks of DeepSeek-R1's shapes.
namespace rankcast::testing {
namespace {

KernelCost deepseek_on(const GpuSheet& gpu, const KernelCost::Options& options,
                       std::optional<WeightDtype> dtype = std::nullopt) {
    // A microbenchmark is too short to meet the power limit.
    CurveLibrary library = built_in_curves();
    library.derived = {};
    return {load_model({"DeepSeek-R1"}, dtype), gpu, library.for_gpu(gpu), load_engine_release({"reference"}, {}),
            options};
}

KernelCost deepseek_on(const char* gpu, const KernelCost::Options& options,
                       std::optional<WeightDtype> dtype = std::nullopt) {
    return deepseek_on(*load_gpu_sheet({gpu}), options, dtype);
}

double experts_us(const KernelCost& kernels, int tokens) {
    return 1e6 * kernels.of(Kernel::experts, {.tokens = tokens}).total_s();
}

/// What 128 decodes pay for 24,576 further tokens of context each.
double further_context_us(const KernelCost& kernels, int drafts = 0) {
    const auto total_s = [&](std::int64_t context) {
        BatchHeader header{.tokens = 128 * (1 + drafts), .sequences = 128, .decodes = 128};
        header.drafts = 128 * drafts;
        header.full.decode_context_tokens = 128 * context;
        return kernels.of(Kernel::attention, header).total_s();
    };
    return 1e6 * (total_s(32'768) - total_s(8192));
}

std::string nodes_of(int count, const std::string& node) {
    std::string all = node;
    for (int more = 1; more < count; ++more) all += "," + node;
    return all;
}

Setup deepseek_setup(const std::string& topology, const char* engine, const char* version = nullptr) {
    return {load_model({"DeepSeek-R1"}),
            cluster_named(topology),
            {},
            load_engine_release({engine}, version != nullptr ? std::optional(Field{version}) : std::nullopt)};
}

/// A dispatch and a combine among all the GPUs, with `tokens` on each.
double exchange_us(const std::string& topology, const char* engine, const char* exchange, int tokens) {
    Setup setup = deepseek_setup(topology, engine);
    setup.engine.costs = {};
    setup.settings = setup.settings.with(setting::expert_exchange, {exchange});
    const int ranks = setup.cluster.gpu_count();
    std::vector<std::vector<GpuId>> gpus(ranks);
    for (GpuId gpu = 0; gpu < ranks; ++gpu) gpus[gpu] = {gpu};
    const Split split{1, ranks, true};
    const ExpertGroup group = ExpertGroup::of(setup, split, gpus);
    const KernelCost kernels = deepseek_on(*setup.cluster.gpu(0).sheet, {.split = split});
    BatchHeader header{.tokens = tokens};
    header.most_tokens = tokens;
    header.all_tokens = tokens * ranks;
    return 1e6 * (group.price(Collective::dispatch, kernels, header).total_s() +
                  group.price(Collective::combine, kernels, header).total_s());
}

double small_all_reduce_us(const Setup& setup) {
    std::vector<GpuId> gpus(setup.cluster.gpu_count());
    std::iota(gpus.begin(), gpus.end(), 0);
    const TrafficCost cost = TrafficCost::of_collectives(
        setup.cluster, gpus, curves_for(*setup.cluster.gpu(0).sheet), {}, all_reduce_kernels(setup));
    return 1e6 * cost.all_reduce(16'384).total_s();
}

}  // namespace

TEST_CASE("the expert layer takes about its measured time, from one token to a prompt") {
    // A skew of 1 touches as many experts as the power law of the timings.
    const KernelCost::Options options{.split = {8}, .expert_skew = 1};
    const KernelCost fp8 = deepseek_on("H200-SXM", options);
    CHECK(experts_us(fp8, 1) == Approx(47).epsilon(0.25));
    CHECK(experts_us(fp8, 64) == Approx(315).epsilon(0.2));
    CHECK(experts_us(fp8, 4096) == Approx(1300).epsilon(0.25));
    const KernelCost fp4 = deepseek_on("B200", options, WeightDtype::nvfp4);
    CHECK(experts_us(fp4, 1) == Approx(21).epsilon(0.25));
    CHECK(experts_us(fp4, 64) == Approx(114).epsilon(0.2));
    CHECK(experts_us(fp4, 4096) == Approx(426).epsilon(0.25));
}

TEST_CASE("4-bit weights alone speed up a decode's experts and slow down a prompt's") {
    const KernelCost fp8 = deepseek_on("H200-SXM", {.split = {8}});
    const KernelCost int4 = deepseek_on("H200-SXM", {.split = {8}}, WeightDtype::int4);
    CHECK(experts_us(int4, 16) < experts_us(fp8, 16));
    CHECK(experts_us(int4, 4096) > 1.5 * experts_us(fp8, 4096));
}

TEST_CASE("a rank that is sent only its own rows does not pay for the others") {
    const Split split{1, 32, true};
    CHECK(experts_us(deepseek_on("H200-SXM", {.split = split, .is_sent_own_rows = true}), 16'384) <
          experts_us(deepseek_on("H200-SXM", {.split = split}), 16'384));
}

TEST_CASE("no GPU's experts beat its data sheet") {
    constexpr double weights = 3.0 * 7168 * 2048 / 8;
    for (const GpuSheetPtr& gpu : gpu_catalog()) {
        INFO(gpu->name);
        const KernelCost kernels = deepseek_on(*gpu, {.split = {8}}, WeightDtype::bf16);
        CHECK(experts_us(kernels, 1) > 1e6 * 8 * 2 * weights / gpu->memory_bytes_per_s);
        CHECK(experts_us(kernels, 8192) > 1e6 * 8192 * 8 * 2 * weights / gpu->bf16_flops_per_s);
    }
}

TEST_CASE("MLA in decode is bound by its reads with few heads, and by its arithmetic with many or with drafts") {
    const KernelCost sliced = deepseek_on("H200-SXM", {.split = {8}});
    const KernelCost whole = deepseek_on("H200-SXM", {});
    CHECK(further_context_us(sliced) == Approx(1100 - 289).epsilon(0.15));
    CHECK(further_context_us(whole) == Approx(1958 - 498).epsilon(0.15));
    CHECK(further_context_us(deepseek_on("B200", {.split = {8}, .kv_dtype = KvDtype::fp8})) ==
          Approx(380 - 105).epsilon(0.15));
    CHECK(further_context_us(sliced, 1) < 1.2 * further_context_us(sliced));
    CHECK(further_context_us(whole, 1) > 1.7 * further_context_us(whole));
}

TEST_CASE("an all-to-all takes about its measured time, within and across nodes") {
    CHECK(exchange_us("8xH100-SXM", "sglang", "all-to-all", 1) == Approx(13 + 14).epsilon(0.2));
    CHECK(exchange_us("8xH100-SXM", "sglang", "all-to-all", 128) == Approx(37 + 67).epsilon(0.25));
    const std::string four_nodes = nodes_of(4, "8xH100-SXM");
    CHECK(exchange_us(four_nodes, "sglang", "all-to-all", 128) == Approx(143 + 263).epsilon(0.2));
    CHECK(exchange_us("8xH100-SXM", "sglang", "all-to-all-by-node", 4096) == Approx(492 + 983).epsilon(0.2));
    CHECK(exchange_us(four_nodes, "sglang", "all-to-all-by-node", 4096) == Approx(1860 + 3634).epsilon(0.3));
    CHECK(exchange_us(nodes_of(2, "8xH100-SXM"), "sglang", "all-to-all-by-node", 4096) ==
          Approx(893 + 2150).epsilon(0.3));
    CHECK(exchange_us(nodes_of(8, "4xGB200"), "trtllm", "all-to-all", 128) == Approx(15 + 27 + 42).epsilon(0.2));
}

TEST_CASE("two ranks that halve one memory's bandwidth read their experts in the time of one rank") {
    GpuSheet slow = *load_gpu_sheet({"H100-SXM"});
    GpuCurves curves = built_in_curves().for_gpu(slow);
    slow.memory_bytes_per_s = 1e9;
    curves.rates.crowded_memory_share = 0.5;
    const int tokens = GENERATE(1, 3, 64);
    const auto read_us = [&](const KernelCost::Options& options) {
        return experts_us(
            {load_model({"DeepSeek-R1"}), slow, curves, load_engine_release({"reference"}, {}), options}, tokens);
    };
    CHECK(read_us({.split = {2, 1, true}, .is_crowded = true}) == Approx(read_us({})).epsilon(0.02));
}

TEST_CASE("an all-to-all is no slower on faster links") {
    const char* exchange = GENERATE("all-to-all", "all-to-all-by-node");
    const int tokens = GENERATE(1, 128, 4096);
    const double on_nvlink_us = exchange_us("8xH100-SXM", "vllm", exchange, tokens);
    CHECK(on_nvlink_us < exchange_us("8xH100-PCIe", "vllm", exchange, tokens));
    CHECK(on_nvlink_us < exchange_us(nodes_of(2, "4xH100-SXM"), "vllm", exchange, tokens));
}

TEST_CASE("a small all-reduce runs on the engine's own kernel, and on a fused one across a rack") {
    CHECK(small_all_reduce_us(deepseek_setup("8xB200", "trtllm")) == Approx(5.9).epsilon(0.15));
    CHECK(small_all_reduce_us(deepseek_setup("8xB200", "vllm", "0.14.0")) == Approx(8.1).epsilon(0.15));
    const std::string rack = nodes_of(2, "4xGB200");
    CHECK(small_all_reduce_us(deepseek_setup(rack, "trtllm")) < 7);
    CHECK(small_all_reduce_us(deepseek_setup(rack, "vllm", "0.14.0")) > 20);
    CHECK(small_all_reduce_us(deepseek_setup(nodes_of(2, "4xB200"), "trtllm")) > 20);
}

}  // namespace rankcast::testing
