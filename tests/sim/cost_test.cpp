#include <numeric>

#include "base/children.hpp"
#include "sim/deployment/deployment_cost.hpp"
#include "sim/simgrid/platform.hpp"
#include "tests/sim/deployments.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

constexpr double gigabyte = 1e9;

GpuCurves curves_of(const Cluster& cluster) {
    return curves_for(*cluster.gpu(0).sheet);
}

KernelCost kernels_of(const Model& model, const GpuSheet& gpu, const EngineCosts& costs = {},
                      const KernelCost::Options& options = {}) {
    EngineProfile engine = load_engine_profile({"reference"}, {});
    engine.costs = costs;
    return {model, gpu, curves_for(gpu), engine, options};
}

Transfer collective_of(const Cluster& cluster, int ranks, Collective collective, double bytes,
                       bool allows_custom = false) {
    std::vector<GpuId> gpus(ranks);
    std::iota(gpus.begin(), gpus.end(), 0);
    const Op op{.kind = OpKind::collective,
                .collective = collective,
                .payload = Payload::layer_output,
                .width = static_cast<std::uint64_t>(bytes / 2)};
    return TrafficCost::of_collectives(cluster, gpus, curves_of(cluster), {}, allows_custom).of(op, {.tokens = 1});
}

/// When each group ends if all start together in SimGrid, each with flows that would take a second alone.
std::vector<double> played_seconds(const Cluster& cluster, const std::vector<TrafficCost>& groups) {
    std::vector<double> seconds(groups.size());
    const std::size_t size = seconds.size() * sizeof(double);
    const auto job = [&](std::size_t /*index*/) {
        Platform platform(cluster);
        for (std::size_t group = 0; group < groups.size(); ++group) {
            platform.add_routes(groups[group].traffic());
            platform.add_actor(0, [&, group] {
                platform.play(groups[group], groups[group].traffic().flows, 1);
                seconds[group] = Platform::now_s();
            });
        }
        platform.run();
        return std::string(reinterpret_cast<const char*>(seconds.data()), size);
    };
    run_in_children(1, job, {}).front().copy(reinterpret_cast<char*>(seconds.data()), size);
    return seconds;
}

Contention contention_of(const Deployment& deployment) {
    DeploymentCost costs(deployment);
    costs.find_contention();
    return costs.stages(0).front().collectives.contention;
}

}  // namespace

TEST_CASE("collectives on a switch take the ring's closed form") {
    const Cluster cluster = cluster_named("8xH100-SXM");
    const CollectiveCurve curve = curves_for(*cluster.gpu(0).sheet).fabric_nccl;
    for (const int ranks : {2, 4, 8}) {
        const double rate = 450e9 * curve.switch_efficiency(ranks);
        CHECK(collective_of(cluster, ranks, Collective::all_reduce, gigabyte).wire_s ==
              Approx(2.0 * (ranks - 1) / ranks * gigabyte / rate));
        CHECK(collective_of(cluster, ranks, Collective::all_gather, gigabyte).wire_s ==
              Approx((ranks - 1) * gigabyte / rate));
        CHECK(collective_of(cluster, ranks, Collective::all_reduce, 2).total_s() ==
              Approx(1e-6 * (curve.start_up_us + 2 * (ranks - 1) * curve.hop_us)).epsilon(1e-4));
    }
}

TEST_CASE("a ring across nodes goes at the network's pace") {
    // 100 Gb/s of TCP carries 10 GB/s.
    CHECK(collective_of(cluster_named("1xL4,1xL4,1xL4,1xL4"), 4, Collective::all_reduce, gigabyte).wire_s ==
          Approx(2 * 3.0 / 4 / 10));
}

TEST_CASE("all-reduce times are near NVIDIA's measurements on eight H100s") {
    const Cluster cluster = cluster_named("8xH100-SXM");
    CHECK(collective_of(cluster, 8, Collective::all_reduce, 16'384).total_s() == Approx(18e-6).epsilon(0.15));
    CHECK(collective_of(cluster, 8, Collective::all_reduce, 16'384, true).total_s() == Approx(5e-6).epsilon(0.15));
    CHECK(collective_of(cluster, 8, Collective::all_reduce, 1 << 28, true).total_s() ==
          Approx(1092e-6).epsilon(0.15));
}

TEST_CASE("two flows on one link halve, and flows apart or opposed do not") {
    const Cluster cluster = cluster_named("8xL40S");
    const auto send = [&](GpuId from, GpuId to) {
        return TrafficCost::of_transfers(cluster, {from}, {to}, curves_of(cluster));
    };
    const auto check_both_take = [&](const std::vector<TrafficCost>& sends, double expected_s) {
        for (const double seconds : played_seconds(cluster, sends)) CHECK(seconds == Approx(expected_s));
    };
    check_both_take({send(0, 2), send(1, 3)}, 2);
    check_both_take({send(0, 1), send(2, 3)}, 1);
    check_both_take({send(0, 2), send(3, 1)}, 1);
}

TEST_CASE("a collective played as flows takes its priced time, on any wiring") {
    const Cluster cluster =
        cluster_named(GENERATE("8xH100-SXM", "8xMI300X", "8xV100", "8xRTX-4090", "4xA100-SXM-80GB,4xL4"));
    CHECK(played_seconds(cluster, {TrafficCost::of_collectives(cluster, {0, 1, 2, 3, 4, 5, 6, 7},
                                                               curves_of(cluster), {}, true)})
              .front() == Approx(1));
}

TEST_CASE("only groups that can run at once and overfill a link contend") {
    CHECK(contention_of(deployment_of("8xH100-SXM", {4, 2, 1}, {}, "0,2,4,6,1,3,5,7")) == Contention::none);
    CHECK(contention_of(deployment_of("8xL40S", {4, 2, 1})) == Contention::none);
    CHECK(contention_of(deployment_of("8xL40S", {4, 2, 1}, {}, "0,2,4,6,1,3,5,7")) == Contention::within_replica);
    CHECK(contention_of(deployment_of("8xL40S", {4, 1, 2}, {}, "0,2,4,6,1,3,5,7")) == Contention::between_replicas);
}

TEST_CASE("no kernel beats the data sheet, and large ones come near it") {
    const Model model = model_named("Llama-3.1-70B");
    const double mlp_weights = 3.0 * 8192 * 28'672;
    for (const GpuSheetPtr& gpu : gpu_catalog()) {
        INFO(gpu->name);
        const KernelCost cost = kernels_of(model, *gpu);
        const Spent decode = cost.of(Kernel::mlp, {.tokens = 1});
        const Spent prefill = cost.of(Kernel::mlp, {.tokens = 8192});
        CHECK(2 * mlp_weights / gpu->memory_bytes_per_s / decode.total_s() == Approx(0.8).margin(0.2));
        CHECK(2 * mlp_weights * 8192 / gpu->bf16_flops_per_s / prefill.total_s() == Approx(0.75).margin(0.25));
        CHECK(decode.memory_s > decode.compute_s);
        CHECK(prefill.compute_s > prefill.memory_s);
    }
}

TEST_CASE("a mixture reads only the experts that its batch chooses") {
    const KernelCost cost = kernels_of(model_named("Mixtral-8x7B-v0.1"), *load_gpu_sheet({"H100-SXM"}));
    CHECK(cost.of(Kernel::mlp, {.tokens = 32}).total_s() / cost.of(Kernel::mlp, {.tokens = 1}).total_s() ==
          Approx(8.0 / 2).epsilon(0.1));
}

TEST_CASE("an engine's defaults follow its version and the GPU") {
    const auto vllm = [](const char* version) { return load_engine_profile({"vllm"}, Field{version}); };
    CHECK_FALSE(vllm("0.6.3.post1").chunked_prefill);
    CHECK(vllm("0.10.2").memory_utilization == 0.9);
    CHECK(vllm("0.20.0rc1").memory_utilization == 0.92);
    CHECK(vllm("0.10").batch_limits_for(*load_gpu_sheet({"H100-SXM"})).tokens == 8192);
    CHECK(vllm("0.10").batch_limits_for(*load_gpu_sheet({"A100-SXM-80GB"})).tokens == 2048);
    CHECK_THAT(refusal_of([&] { vllm("latest"); }), has("not a version"));
}

}  // namespace rankcast::testing
