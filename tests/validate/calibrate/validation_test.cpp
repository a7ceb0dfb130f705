#include "validate/validation.hpp"

#include <fmt/format.h>

#include "base/cores.hpp"
#include "base/files.hpp"
#include "models/synthetic.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"
#include "tests/support/setups.hpp"
#include "topologies/load.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

/// The products of a core that reads 20 GB/s and does 100 GFLOP/s, and is limited by whichever takes longer.
HardwareTimings ideal_core(double slowness) {
    HardwareTimings timings;
    for (int index = 0; index < std::ssize(cpu_timed_shapes); ++index) {
        const SyntheticShape& shape = cpu_timed_shapes.at(index);
        for (const int rows : {1, 2, 32, 256}) {
            const BatchHeader batch{BatchHeader::Kind::serve, rows, rows, rows, rows};
            for (const auto& [kernel, columns] :
                 {std::pair(Kernel::mlp, 3 * shape.mlp_width), {Kernel::logits, shape.vocabulary}}) {
                const double weights = 1.0 * shape.hidden * columns;
                timings.kernels.push_back({index, kernel, batch, false,
                                           slowness * std::max(2 * weights / 20e9, 2 * rows * weights / 100e9)});
            }
        }
    }
    return timings;
}

/// Runs that take 1, 2 and 4 seconds in turn, and an engine that answers `hung` where a hang is tried.
Validation validate_on_double(Verdict hung) {
    int round = 0;
    const auto run = [&](const Trial& trial, bool may_hang) {
        if (may_hang) return RunResult{trial.name == "drivers by rank" ? Verdict::ok : hung};
        Metrics metrics{.completed = 1, .duration_s = 1.0 * (1 << round++), .output_tokens = 10};
        for (const Latency latency : {Latency::ttft, Latency::tpot})
            metrics.latencies[latency] = {30, {{median_percentile, 30}, {tail_percentile, 30}}};
        return RunResult{.metrics = metrics};
    };
    const Trial trial{.name = "one", .load = {.input_tokens = {1, 1}, .output_tokens = {10, 10}, .count = 1}};
    return validate_on(
        {load_cluster({{"1xCPU"}}).cluster, [] { return ideal_core(1); }, run, [](const std::string&) {},
         [](const Trial&) { return model_named("HuggingFaceTB/SmolLM2-135M"); }},
        {trial}, {}, 3);
}

}  // namespace

TEST_CASE("calibration finds a core's rates, and one disturbed round does not move them") {
    const MeasuredRates rates =
        calibrate_on({ideal_core(1), ideal_core(5), ideal_core(1)}, load_cluster({{"1xCPU"}}).cluster).curves.rates;
    CHECK(rates.memory_gb_per_s == Approx(20).epsilon(0.03));
    CHECK(rates.tflops == Approx(0.1).epsilon(0.03));
}

TEST_CASE("calibration finds a GPU's product rates, and keeps our own kernels out of other engines' curves") {
    // An H100 whose products reach half of its data sheet's 989 TFLOP/s and 3,350 GB/s, after 5 microseconds.
    const auto product_s = [](double outputs, double inputs, int rows) {
        const double bytes = 2 * (outputs * inputs + rows * (outputs + inputs));
        return 5e-6 + 2 * std::max(bytes / 3350e9, 2 * rows * outputs * inputs / 989e12);
    };
    HardwareTimings timings{.layer_launches = {{40e-6}}, .step_overheads = {{25e-6}}};
    for (const int rows : {1, 16, 2048, 4096}) {
        for (const int side : {1024, 4096, 16384})
            timings.products.push_back({side, 4096, rows, product_s(side, 4096, rows)});
        const SyntheticShape& shape = gpu_timed_shapes.front();
        timings.kernels.push_back({0,
                                   Kernel::sample,
                                   {BatchHeader::Kind::serve, rows, rows, rows, rows},
                                   false,
                                   15e-6 + 4.0 * rows * shape.vocabulary / 3350e9});
    }
    const Cluster cluster = load_cluster({{"1xH100-SXM"}}).cluster;
    const Calibration calibration = calibrate_on({timings}, cluster);
    CHECK(calibration.curves.matmul_16_bit.compute_efficiency == Approx(0.5).epsilon(0.05));
    CHECK(calibration.curves.matmul_16_bit.memory_efficiency == Approx(0.5).epsilon(0.05));
    CHECK(calibration.engine.costs.host_step_us == Approx(25));
    CHECK(calibration.engine.costs.sampler_bytes_per_logit < EngineCosts().sampler_bytes_per_logit / 2);
    GpuCurves others = calibration.curves;
    others.matmul_16_bit = curves_for(calibration.gpu()).matmul_16_bit;
    CHECK(others == curves_for(calibration.gpu()));
}

TEST_CASE("validation predicts from the microbenchmarks alone, and reports the median and spread of the runs") {
    const Validation validation = validate_on_double(Verdict::deadlock);
    CHECK(validation.verdict == Verdict::ok);
    REQUIRE(validation.rows.size() == 3);
    const Comparison& throughput = validation.rows.front();
    CHECK(throughput.measured == 5);
    CHECK(throughput.spread == (10 - 2.5) / 5);
    // A token reads 269 MB of weights at 20 GB/s.
    CHECK(throughput.predicted.value_or(0) == Approx(20 / 0.269).epsilon(0.05));
    // 106M of the 135M weights are in layers, and three quarters of those in the MLPs.
    CHECK(validation.phases.at(0).predicted.at(static_cast<int>(Phase::mlp)) ==
          Approx(10 * 0.159 / 20).epsilon(0.05));
}

TEST_CASE("a predicted hang that does not hang fails the validation") {
    const Validation validation = validate_on_double(Verdict::ok);
    CHECK(validation.verdict == Verdict::fails);
    CHECK(validation.findings.at(0).id == "hang-not-confirmed");
}

TEST_CASE("only layouts that the model allows, and that have a core a rank, are tried") {
    using Layouts = std::vector<TrialLayout>;
    const TrialLayout pools{.prefill = Layout()};
    CHECK(layouts_to_try(model_named("HuggingFaceTB/SmolLM2-135M"), 2) == Layouts{{{1, 1}}, {{1, 2}}, pools});
    CHECK(layouts_to_try(model_named("Qwen/Qwen3-0.6B"), 3) == Layouts{{{1, 1}}, {{2, 1}}, {{1, 2}}, pools});
    CHECK(layouts_to_try(model_named("Qwen/Qwen3-0.6B"), 1).size() == 1);
    CHECK(expert_layouts_to_try(model_named("Qwen/Qwen3-0.6B"), 2).empty());
    CHECK(expert_layouts_to_try(model_named("Qwen/Qwen3-30B-A3B"), 2) ==
          Layouts{{{2, 1, 1, true}}, {{1, 1, 2, true}}, {{1, 1, 2, true}, {}, true}});
    const Finished refused =
        run_shell(fmt::format("rankcast validate --backend cpu --dp {}", allowed_cores().size() + 1));
    CHECK(refused.status == 2);
    CHECK_THAT(refused.errors, has("share a core"));
}

TEST_CASE("validate runs the real engine, and simulate repeats its predictions from the profile that it kept") {
    const ScratchFolder folder;
    const std::string profile = folder.path() + "/cpu.yaml";
    const std::string trial =
        "--model examples/tiny-model --tp 1 --num-prompts 3 --input-len 10:30 --output-len 8 ";
    const json result =
        result_of("validate --backend cpu --rounds 1 --load-format dummy " + trial + "--output " + profile);
    CHECK(result.at("verdict") == "ok");
    CHECK(result.at("hangs").dump() ==
          R"([{"measured":"deadlock","name":"drivers by position","predicted":"deadlock"},)"
          R"({"measured":"ok","name":"drivers by rank","predicted":"ok"},)"
          R"({"measured":"deadlock","name":"stream on rank 0","predicted":"deadlock"}])");
    const json simulated = result_of("simulate --topology 1xCPU " + trial + "--profile " + profile);
    REQUIRE(result.at("rows").size() == 3);
    for (const json& row : result.at("rows")) {
        CHECK(row.at("predicted") == simulated.at(row.at("metric").get<std::string>()));
        CHECK(row.at("measured") > 0);
    }
    CHECK(result.at("phases").at(0).at("measured_s").at("attention") > 0);
    for (const json& fit : result.at("fits")) CHECK(fit.at("error_after").is_number());
}

TEST_CASE("a trial has the pools, the exchange and the limits that were given, and no flag is dropped") {
    if (allowed_cores().size() < 2) return;
    const ScratchFolder folder;
    const std::string profile =
        folder.write("cpu.yaml", write_profile(calibrate_on({ideal_core(1)}, load_cluster({{"1xCPU"}}).cluster)));
    const std::string load =
        "--model examples/tiny-mixture --num-prompts 4 --input-len 30 --output-len 8 --profile " + profile;
    for (const char* layout : {" --prefill-tp 1 --decode-max-num-seqs 1",
                               " --dp 2 --enable-expert-parallel --expert-exchange all-to-all"}) {
        const json row =
            result_of("validate --backend cpu --rounds 1 --load-format dummy " + load + layout).at("rows").at(0);
        const json simulated =
            result_of("simulate --topology 2xCPU --engine reference --expert-skew 0 " + load + layout);
        CHECK(row.at("predicted") == simulated.at("output_throughput"));
        CHECK(row.at("gpus") == 2);
        CHECK(row.contains("prefill") == simulated.contains("prefill"));
    }
    const Finished refused = run_shell("rankcast validate --backend cpu --kv-cache-dtype fp8");
    CHECK(refused.status == 2);
    CHECK_THAT(refused.errors, has("--kv-cache-dtype"));
}

TEST_CASE("an interrupted calibration leaves the old profile, and no process") {
    const ScratchFolder folder;
    const std::string profile = folder.write("cpu.yaml", "old");
    const Finished finished =
        run_shell("timeout --preserve-status -s INT 2 rankcast calibrate --backend cpu --json --output " + profile);
    CHECK(finished.status == 1);
    CHECK(finished.json().at("verdict") == "fails");
    CHECK(read_text_file(profile, 10) == "old");
    CHECK(run_shell("pgrep -f 'rankcas[t] --time-hardware'").output.empty());
}

TEST_CASE("flags that would have no effect are refused") {
    const std::string arguments = GENERATE("calibrate --backend cpu --output p.yaml --topology 8xH100-SXM",
                                           "validate --measurements table.csv --rounds 2");
    const Finished finished = run_shell("rankcast " + arguments);
    CHECK(finished.status == 2);
    CHECK_THAT(finished.errors, has("fix: leave"));
}

TEST_CASE("a table is scored against what simulate gives, and a row with no answer counts as wholly wrong") {
    const double tpot_ms = result_of(
                               "simulate --model Qwen/Qwen3-0.6B --topology 1xL4 --input-len 50 --output-len 20 "
                               "--num-prompts 4 --max-model-len 70")
                               .at("mean_tpot_ms");
    std::string table = "model,topology,input-len,output-len,num-prompts,metric,value\n";
    for (const double ratio : {1.0, 1.25})
        table += fmt::format("Qwen/Qwen3-0.6B,1xL4,50,20,4,mean_tpot_ms,{}\n", tpot_ms * ratio);
    table += "meta-llama/Llama-3.1-70B,1xL4,50,20,4,mean_tpot_ms,10\n";
    const ScratchFolder folder;
    const json result = result_of("validate --measurements " + folder.write("table.csv", table));
    CHECK(result.at("median_error").get<double>() == Approx(0.2));
    CHECK(result.at("unanswered") == 1);
    CHECK(result.at("rows").at(2).at("predicted").is_null());
}

TEST_CASE("a prediction says where its GPU's curves come from, and names a GPU that no benchmark had") {
    const auto accuracy_on = [](const std::string& gpu) {
        return result_of("simulate --model Qwen/Qwen3-0.6B --num-prompts 1 --topology 1x" + gpu).at("accuracy");
    };
    const json measured = accuracy_on("H100-SXM");
    const json inherited = accuracy_on("RTX-4090");
    CHECK(measured.at("gpus").at("H100-SXM") == "measured");
    CHECK(inherited.at("gpus").at("RTX-4090") == "inherited");
    const json& band = inherited.at("error_band").at("speed");
    CHECK(band.at("p90") > band.at("median"));
    CHECK_THAT(inherited.at("scarcely_measured").dump(), has("the RTX-4090"));
    CHECK_THAT(measured.at("scarcely_measured").dump(), !has("H100"));
}

TEST_CASE("a layout within the band of the best is too close to call, unless it is fewer of the best's replicas") {
    // Here every layout has the wide band.
    const json result = result_of(
        "plan --model Qwen/Qwen3-8B --topology 4xGaudi2 --no-disaggregation --num-prompts 100 "
        "--input-len 64 --output-len 4");
    const json& layouts = result.at("layouts");
    const double reach = layouts.at(0).at("max_request_rate").get<double>() /
                         (1 + result.at("accuracy").at("error_band").at("layout_ratio").at("p90").get<double>());
    int close = 0;
    int fewer_within_reach = 0;
    for (std::size_t place = 1; place < layouts.size(); ++place) {
        const bool is_within_reach = layouts[place].at("max_request_rate") >= reach;
        const bool is_fewer =
            layouts[place].at("tp") == layouts[0].at("tp") && layouts[place].at("pp") == layouts[0].at("pp");
        CHECK(layouts[place].at("too_close_to_call") == (is_within_reach && !is_fewer));
        fewer_within_reach += is_within_reach && is_fewer ? 1 : 0;
        close += layouts[place].at("too_close_to_call") ? 1 : 0;
    }
    CHECK(layouts.at(0).at("too_close_to_call") == false);
    CHECK(close > 0);
    CHECK(fewer_within_reach > 0);
    CHECK(close + fewer_within_reach < std::ssize(layouts) - 1);
}

TEST_CASE("a smaller layout that only just misses a target is too close to call, and one far off is not") {
    const std::string load =
        "--model Qwen/Qwen3-32B --topology 2xH200-SXM --pp 1 --dp 1 --num-prompts 4 --input-len 16 "
        "--max-concurrency 1";
    const auto tpot_ms = [&](int tp) {
        return result_of(fmt::format("simulate {} --tp {}", load, tp)).at("p99_tpot_ms").get<double>();
    };
    const auto is_close = [&](double target_ms) {
        return result_of(fmt::format("plan {} --tpot-slo-ms {}", load, target_ms))
            .at("layouts")
            .at(1)
            .at("too_close_to_call")
            .get<bool>();
    };
    CHECK(is_close(0.99 * tpot_ms(1)));
    CHECK_FALSE(is_close(1.01 * tpot_ms(2)));
}

}  // namespace rankcast::testing
