#include <algorithm>
#include <cmath>
#include <tuple>

#include "loads/load.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace rankcast::testing {
namespace {

using Rows = std::vector<std::tuple<long, int, int>>;  // milliseconds, tokens in, tokens out

Rows rows_of_file(const LoadSpec& spec) {
    std::vector<Finding> findings;
    const Load load = make_load(spec, findings);
    Rows rows;
    for (const LoadRequest& request : *load.requests) {
        rows.emplace_back(std::lround(1000 * request.arrival / load.requests_per_s), request.prompt_tokens,
                          request.output_tokens);
    }
    return rows;
}

Rows rows_of(const std::string& text, LoadSpec spec = {}) {
    const ScratchFolder folder;
    spec.trace_path = folder.write("trace", text);
    return rows_of_file(spec);
}

const std::string vidur = "arrived_at,num_prefill_tokens,num_decode_tokens\n";

}  // namespace

TEST_CASE("each trace format, however it was saved, gives the same requests") {
    const std::string text = GENERATE(
        vidur + "10,5,6\n11.5,7,8\n14,9,1", vidur + "14,9,1\n10,5,6\n12,3,0\n11.5,7.0,8\n",
        "\xEF\xBB\xBFMy trace\r\n\r\nNum Decode Tokens;Arrived At;note;Num Prefill "
        "Tokens\r\n6;10;\"a;\r\nb\";5\r\n;;;\r\n8;11,5;;7\r\n1;14;;9\r\n",
        "\"arrived_at\"\t\"num_prefill_tokens\"\t\"num_decode_tokens\"\r\"10\"\t5\t6\r11.5\t7\t8\r14\t9\t1\r",
        "TIMESTAMP,ContextTokens,GeneratedTokens\n2023-11-30 23:59:59.0000000,5,6\n2023-12-01 "
        "00:00:00.5000000,7,8\n2023-12-01 00:00:03,9,1",
        "timestamp, contexttokens, generatedtokens\n2024-05-10T00:00:00Z, 5, 6\n2024-05-10 02:00:01.5+02:00, 7, "
        "8\n2024/05/10 00:00:04, 9, 1",
        R"({"timestamp": 0, "input_length": 5, "output_length": 6, "hash_ids": [1]}

           {"input_length": "7", "timestamp": 1500, "output_length": 8}
           {"timestamp": 4000.0, "input_length": 9, "output_length": 1})");
    INFO(text);
    CHECK(rows_of(text) == Rows{{0, 5, 6}, {1500, 7, 8}, {4000, 9, 1}});
}

TEST_CASE("--num-prompts takes a trace's first rows, and --request-rate rescales it") {
    const std::string text = vidur + "0,1,1\n1,2,2\n4,3,3\n100,4,4\n";
    CHECK(rows_of(text, {.count = 3, .requests_per_s = 1}) == Rows{{0, 1, 1}, {500, 2, 2}, {2000, 3, 3}});
    CHECK(rows_of("num_prefill_tokens,num_decode_tokens\n1,1\n2,2\n") == Rows{{0, 1, 1}, {0, 2, 2}});
    CHECK(rows_of("num_prefill_tokens,num_decode_tokens\n1,1\n2,2\n", {.requests_per_s = 4}) ==
          Rows{{0, 1, 1}, {250, 2, 2}});
}

TEST_CASE("a trace that could be misread is refused at its line") {
    const auto refusal = [](const std::string& text) { return refusal_of([&] { rows_of(text); }); };
    CHECK_THAT(refusal(vidur + "0,5,6\n1,-5,6"), has("trace:3: num_prefill_tokens") && has("'-5'"));
    CHECK_THAT(refusal(vidur + "0,1,200,6"), has("trace:2") && has("4 cells"));
    CHECK_THAT(refusal(vidur + "0,1.200,6"), has("'1.200'"));
    CHECK_THAT(refusal(vidur + "0,5"), has("trace:2") && has("2 cells"));
    CHECK_THAT(refusal(vidur + "0,5,6\n1,\"5,6\n2,5,6"), has("trace:3") && has("quote"));
    CHECK_THAT(refusal(vidur + "# a comment, ignored\n#VALUE!,5,6"), has("trace:3") && has("#VALUE!"));
    CHECK_THAT(refusal(vidur), has("no requests"));
    CHECK_THAT(refusal("TIMESTAMP,ContextTokens,GeneratedTokens\n01/02/2024 10:00:00,5,6"), has("year first"));
    CHECK_THAT(refusal("TIMESTAMP,ContextTokens,GeneratedTokens\n1700000000,5,6"), has("not a date"));
    CHECK_THAT(refusal("start_time,ContextTokens,GeneratedTokens\n1,5,6"), has("'start_time'"));
    CHECK_THAT(refusal("a,b\n1,2"), has("ContextTokens"));
    CHECK_THAT(refusal("{\"input_length\": 1, \"output_length\": 1}\n{\"input_length\": 1, \"outp"),
               has("trace:2"));
}

TEST_CASE("the published traces are read whole", "[.shared]") {
    const auto read = [](const std::string& name) { return rows_of_file({shared_data_path("traces/" + name)}); };
    const Rows azure = read("AzureLLMInferenceTrace_conv.csv");
    const Rows vidur_copy = read("vidur_splitwise_conv.csv");  // the same requests, converted by Vidur's authors
    REQUIRE(azure.size() == 19'366);
    REQUIRE(vidur_copy.size() == azure.size());
    CHECK(std::equal(azure.begin(), azure.end(), vidur_copy.begin(), [](const auto& a, const auto& b) {
        return std::abs(std::get<0>(a) - std::get<0>(b)) <= 1 && std::get<1>(a) == std::get<1>(b) &&
               std::get<2>(a) == std::get<2>(b);
    }));
    CHECK(read("AzureLLMInferenceTrace_code.csv").size() == 8819);
    CHECK(read("mooncake_conversation_trace.jsonl").size() == 12'031);
    CHECK(read("vidur_arxiv_summarization_stats_llama2_tokenizer_filtered_v2.csv").size() == 20'000);
}

}  // namespace rankcast::testing
