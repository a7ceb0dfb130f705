#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

const std::string five_turns =
    "simulate --model Qwen3-8B --topology 2xH100-SXM --turns 5 --input-len 100 --output-len 156 ";

TEST_CASE("each turn holds the one before and its answer, and finds them in the cache") {
    const nlohmann::json result = result_of(five_turns + "--num-prompts 20");
    constexpr int prompt_tokens = 100 + 356 + 612 + 868 + 1124;
    CHECK(result.at("total_input_tokens") == 4 * prompt_tokens);
    // An answer's last token is never computed, so the block that it ends is not whole.
    CHECK(result.at("prefix_cache_hit_rate") == Approx((192 + 448 + 704 + 960.0) / prompt_tokens));
}

TEST_CASE("a turn waits for the answer before it and for the time to think") {
    const std::string one_at_a_time = five_turns + "--num-prompts 10 --max-concurrency 1";
    CHECK(figure(one_at_a_time + " --think-time-ms 3000", "duration") ==
          Approx(figure(one_at_a_time, "duration") + 2 * 4 * 3));
    CHECK(figure(five_turns + "--num-prompts 2000 --request-rate 1", "request_throughput") ==
          Approx(5).epsilon(0.02));
}

TEST_CASE("only cache-aware routing keeps a conversation on the replica that has its history") {
    const std::string two_replicas =
        five_turns + "--num-prompts 200 --dp 2 --request-rate 1 --think-time-ms 0:4000 --routing ";
    CHECK(figure(two_replicas + "cache-aware", "prefix_cache_hit_rate") > 0.74);
    CHECK(figure(two_replicas + "round-robin", "prefix_cache_hit_rate") < 0.65);
}

TEST_CASE("conversations are overloaded by their pace, and not by their pauses") {
    const std::string load = five_turns + "--num-prompts 100 --think-time-ms 1000:5000 --request-rate ";
    CHECK(result_of(load + "2").at("verdict") == "ok");
    // 400 conversations of 780 output tokens would be 312,000 tokens a second.
    CHECK(result_of(load + "400").at("findings").at(0).at("id") == "overloaded");
}

nlohmann::json replay_of(const std::string& rows, const std::string& flags = "--columns conversation=chat") {
    const ScratchFolder folder;
    folder.write("log.csv", "arrived_at,num_prefill_tokens,num_decode_tokens,chat\n" + rows);
    return result_of("simulate --model Qwen3-8B --topology 1xH100-SXM --requests " + folder.path() + "/log.csv " +
                     flags);
}

TEST_CASE("a log's turn waits for the answer before it, or for its own time if that is later") {
    const auto duration_s = [](const nlohmann::json& result) { return result.at("duration").get<double>(); };
    const double answer_s = duration_s(replay_of("0,100,1000,a\n"));
    const std::string hasty = "0,100,1000,a\n0.1,100,1000,a\n";
    CHECK(duration_s(replay_of(hasty)) == Approx(2 * answer_s).epsilon(0.01));
    CHECK(duration_s(replay_of(hasty, "")) < 1.2 * answer_s);
    CHECK(duration_s(replay_of("0,100,1000,\n0.1,100,1000,\n")) < 1.2 * answer_s);
    CHECK(duration_s(replay_of("60,100,1000,a\n20,100,5,b\n0,100,1000,a\n")) ==
          Approx(60 + answer_s).epsilon(0.001));
}

TEST_CASE("a log's turn finds in the cache what its length shows that it holds") {
    const auto hit_tokens = [](const std::string& rows, const std::string& flags = "") {
        const nlohmann::json result = replay_of(rows, "--columns conversation=chat " + flags);
        return std::lround(result.at("prefix_cache_hit_rate").get<double>() *
                           result.at("total_input_tokens").get<double>());
    };
    const std::string first = "0,640,641,a\n1,640,641,b\n";
    CHECK(hit_tokens(first + "30,1400,5,a\n") == 1280);
    CHECK(hit_tokens(first + "30,1000,5,a\n") == 640);
    CHECK(hit_tokens(first + "30,600,5,a\n") == 0);
    CHECK(hit_tokens(first + "30,320,65,a\n40,1400,5,a\n") == 384);
    // The engine refuses the second turn, whose successors go on without it.
    CHECK(hit_tokens(first + "30,9000,5,a\n40,320,65,a\n50,1400,5,a\n",
                     "--max-model-len 2000 --slo-percentile 50") == 384);
}

TEST_CASE("merging steps changes no figure of conversations") {
    const std::string load = five_turns + "--num-prompts 60 --request-rate 3 --think-time-ms 0:900";
    const nlohmann::json merged = result_of(load);
    const nlohmann::json stepped = result_of(load + " --no-merge-steps");
    for (const char* key : {"duration", "mean_ttft_ms", "mean_tpot_ms"})
        CHECK(merged.at(key) == Approx(stepped.at(key).get<double>()));
}

}  // namespace
}  // namespace rankcast::testing
