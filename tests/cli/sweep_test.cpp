#include <fmt/format.h>

#include <set>

#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const std::string swept_load = " --model Qwen3-8B --input-len 200:600 --output-len 30:90 ";

TEST_CASE("a sweep's frontier is the points that none beats, and simulate gives their figures") {
    const json points = result_of("sweep --topology 2xH100-SXM --max-concurrency 1,8,64" + swept_load).at("points");
    CHECK(points.size() == 3 * 3);
    int on_frontier = 0;
    for (const json& point : points) {
        const auto beats = [&](const json& other) {
            return other.at("output_throughput_per_gpu") > point.at("output_throughput_per_gpu") &&
                   other.at("output_throughput_per_user") > point.at("output_throughput_per_user");
        };
        CHECK(point.at("on_frontier") == std::ranges::none_of(points, beats));
        const json simulated = result_of(
            fmt::format("simulate --topology 2xH100-SXM{}--tp {} --pp {} --max-concurrency {} --num-prompts {}",
                        swept_load, point.at("tp").dump(), point.at("pp").dump(),
                        point.at("max_concurrency").dump(), point.at("completed").dump()));
        const double tolerance = point.at("on_frontier") == true ? 1e-6 : 0.08;
        CHECK(point.at("output_throughput_per_user") ==
              Approx(1000 / simulated.at("mean_tpot_ms").get<double>()).epsilon(tolerance));
        CHECK(point.at("output_throughput_per_gpu") ==
              Approx(simulated.at("output_throughput").get<double>() / point.at("gpus").get<int>())
                  .epsilon(tolerance));
        on_frontier += point.at("on_frontier") == true ? 1 : 0;
    }
    CHECK(on_frontier >= 3);
}

TEST_CASE("each compared cluster has its own frontier and price") {
    const std::string command = "sweep --compare 1xH100-SXM=3.6 --compare 1xL40S=1.8" + swept_load;
    std::set<std::string> topologies;
    const json points = result_of(command).at("points");
    for (const json& point : points) {
        if (point.at("on_frontier") == true) topologies.insert(point.at("topology").get<std::string>());
        const double cost_a_second = point.at("topology") == "1xL40S" ? 0.0005 : 0.001;
        CHECK(point.at("cost_per_million_tokens") ==
              Approx(1e6 * cost_a_second / point.at("output_throughput_per_gpu").get<double>()));
    }
    CHECK(topologies.size() == 2);
    CHECK_THAT(run_shell("rankcast " + command).output, has("\no 1xH100-SXM") && has("\n+ 1xL40S") && has("|  +"));
}

TEST_CASE("a sweep says when there is no frontier") {
    const json slow = result_of("sweep --topology 1xL40S --tpot-slo-ms 1" + swept_load);
    CHECK(slow.at("verdict") == "misses-targets");
    CHECK(
        std::ranges::none_of(slow.at("points"), [](const json& point) { return point.at("on_frontier") == true; }));
    const json too_large = result_of("sweep --model Llama-3.1-70B --topology 2xL4");
    CHECK(too_large.at("verdict") == "fails");
    CHECK_THAT(too_large.at("findings").dump(), has("memory"));
    for (const char* flags : {"--max-concurrency 4,x", "--request-rate 3", "--output-len 1"})
        CHECK(run_shell(std::string("rankcast sweep --model Qwen3-8B --topology 1xL40S ") + flags).status == 2);
}

TEST_CASE("plan sizes for the window that is worst, even if another is busier") {
    // A minute each: quiet; the most tokens, evenly; quiet; and a burst of long prompts in its first second.
    std::string log = "arrived_at,num_prefill_tokens,num_decode_tokens\n";
    for (int second = 0; second < 180; ++second) {
        for (int request = 0; request < (second / 60 == 1 ? 5 : 1); ++request)
            log += fmt::format("{},1000,50\n", second + request / 5.0);
    }
    const bool has_burst = GENERATE(false, true);
    for (int request = 0; has_burst && request < 24; ++request)
        log += fmt::format("{},4000,5\n", 180.5 + request / 50.0);
    const ScratchFolder folder;
    const std::string flags =
        " --model Qwen3-8B --topology 8xH100-SXM --tp 1 --pp 1 --ttft-slo-ms 700 --window-seconds 60 --requests " +
        folder.write("log.csv", log);
    const json planned = result_of("plan --no-disaggregation" + flags);
    CHECK(planned.at("verdict") == "ok");
    CHECK_THAT(planned.at("assumptions").dump(),
               has(has_burst ? "from 180 s to 240 s" : "from 60 s to 120 s, as if its 300 requests"));
    const json& best = planned.at("layouts").at(0);
    const auto worst_ttft_ms = [&](int replicas) {
        double worst_ms = 0;
        const json run = result_of(fmt::format("simulate{} --dp {} --max-num-batched-tokens {}", flags, replicas,
                                               best.at("max_num_batched_tokens").dump()));
        for (const json& window : run.at("windows"))
            worst_ms = std::max(worst_ms, window.value("p99_ttft_ms", 0.0));
        return worst_ms;
    };
    CHECK(worst_ttft_ms(best.at("dp")) <= 700);
    if (has_burst) CHECK(worst_ttft_ms(best.at("dp").get<int>() - 1) > 700);
}

}  // namespace
}  // namespace rankcast::testing
