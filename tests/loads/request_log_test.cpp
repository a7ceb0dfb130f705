#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <tuple>

#include "base/text.hpp"
#include "loads/request_log.hpp"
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
    spec.log_path = folder.write("trace", text);
    return rows_of_file(spec);
}

RequestLog trace_of(const std::string& text, const LoadSpec& spec = {}) {
    return read_request_log(ScratchFolder().write("trace", text), spec);
}

LoadSpec with_columns(const std::string& columns) {
    return {.log_columns = Field{columns, "--columns"}};
}

std::string warnings_of(const RequestLog& trace) {
    std::string ids;
    for (const Finding& finding : trace.findings) ids += (ids.empty() ? "" : " ") + finding.id;
    return ids;
}

std::string refusal(const std::string& text, const LoadSpec& spec = {}) {
    return refusal_of([&] { rows_of(text, spec); });
}

const Rows clean_rows{{0, 5, 6}, {1500, 7, 8}, {4000, 9, 1}};
const std::string azure = "TIMESTAMP,ContextTokens,GeneratedTokens\n";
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
        "Timestamp,Session ID,Elapsed time,Model,Request tokens,Response tokens,Total tokens,Log Type\n"
        "10.0,,3,GPT-4,5,6,11,API log\n11,,0,GPT-4,3,0,3,API log\n11.5,a,2,GPT-4,7,8,15,API "
        "log\n14,,1,GPT-4,9,1,10,API log",
        "[Export, May]\nsep=,\n\"a,b\"," + vidur + "x,10,5,6\n\"a,b\"," + vidur + "y,11.5,7,8\nz,14,9,1",
        R"([{"arrived_at": 10, "num_prefill_tokens": 5, "num_decode_tokens": 6}, {"arrived_at": 11.5,
            "num_prefill_tokens": 7, "num_decode_tokens": 8}, {"arrived_at": 14, "num_prefill_tokens": 9,
            "num_decode_tokens": 1, "tags": [{"num_decode_tokens": 2}], "more": {"num_decode_tokens": 3}}])",
        R"(// exported on Monday
           {"timestamp": 0, "input_length": 5, "output_length": 6, "hash_ids": [1]}
           # restarted

           {"input_length": "7", "timestamp": 1500, "output_length": 8}
           {"timestamp": 4000.0, "input_length": 9, "output_length": 1})");
    INFO(text);
    CHECK(rows_of(text) == clean_rows);
}

TEST_CASE("a count may have marks between its thousands, unless they could start decimals") {
    for (const char* count : {"\"1,830\"", "1 830", "1\u00a0830", "1\u202f830", "1'830", "1.83E+03"})
        CHECK(rows_of(fmt::format("{}0,{},6", vidur, count)) == Rows{{0, 1830, 6}});
    for (const char* count : {"\"18,30\"", "18 30", "\"0,830\"", "1.830", "1.8305e3"})
        CHECK_THAT(refusal(fmt::format("{}0,{},6", vidur, count)), has("is not a count of tokens"));
    CHECK_THAT(refusal("num_prefill_tokens\tnum_decode_tokens\n412,000\t6"), has("'412,000'"));
}

TEST_CASE("times under an unknown name are never dropped in silence") {
    const std::string counts = ",input_tokens,output_tokens\n";
    for (const char* name : {"started_at", "Start (s)", "ts_ms", "epoch", "offset_s"})
        CHECK_THAT(refusal(name + counts + "1,5,6"), has(name) && has("arrival=none"));
    for (const char* cell :
         {"2024-05-10 10:00:00", "10.05.2024 10:00", "1742290200", "1742290200350", "1742290200.5"}) {
        CHECK_THAT(refusal("Zeit" + counts + cell + ",5,6"), has("'Zeit' looks like arrival times"));
        CHECK_THAT(refusal(counts + cell + ",5,6"), has("column 1 looks like arrival times"));
        CHECK_THAT(refusal(fmt::format(R"({{"got": "{}", "input_tokens": 5, "output_tokens": 6}})", cell)),
                   has("'got'"));
        CHECK(rows_of("Zeit" + counts + cell + ",5,6", with_columns("arrival=none")).size() == 1);
    }
    CHECK(rows_of("status,chat,restarts" + counts + "200,1,0,5,6").size() == 1);
    CHECK(rows_of("day" + counts + "45413.5,5,6\n45413.75,7,8", with_columns("arrival=day:days")) ==
          Rows{{0, 5, 6}, {21'600'000, 7, 8}});
}

TEST_CASE("a column of any name is taken for times if its numbers are in order") {
    const auto log = [](const std::string& name, const std::vector<std::string>& cells) {
        std::string text = name + ";input_tokens;output_tokens\n";
        for (const std::string& cell : cells) text += cell + ";5;6\n";
        return text;
    };
    const std::vector<std::string> rising{"0", "350", "350", "1400", "2975"};
    for (const std::vector<std::string>& cells : {rising,
                                                  {"9,5", "7", "3,25", "0"},
                                                  {"", "09:30:00.35"},
                                                  {"0.1", "0.9", "0.7", "1.5", "2.2", "3.1", "3.3", "4.8"}})
        CHECK_THAT(refusal(log("Sekunden", cells)), has("trace:1") && has("'Sekunden' looks like arrival times"));
    CHECK_THAT(refusal(log("sentAt", {"1"})), has("'sentAt'"));
    CHECK(rows_of(log("x", rising), with_columns("arrival=x:ms")).back() == Rows::value_type{2975, 5, 6});
    std::string json;
    for (const std::string& cell : rising)
        json += R"({"input_tokens": 5, "output_tokens": 6, "m": {"x": )" + cell + "}}\n";
    CHECK_THAT(refusal(json), has("'m.x'"));

    for (const char* name : {"", "request_id", "requestId", "total_tokens", "Unnamed: 0"})
        CHECK(rows_of(log(name, rising)).size() == 5);
    for (const std::vector<std::string>& cells :
         {std::vector<std::string>{"7", "8", "9", "10"}, {"3", "9", "1", "5", "2"}, {"0", "0", "1", "1"}})
        CHECK(rows_of(log("x", cells)).size() == cells.size());
    CHECK(rows_of(log("latency", {"0:00:01.5"})).size() == 1);
}

TEST_CASE("a time far from the others is refused at its line, and a long pause is told of") {
    const std::string rows = "2025-03-18 09:30:00,5,6\n2025-03-18 09:30:01,5,6\n2025-03-18 09:30:09,5,6\n";
    CHECK_THAT(refusal(azure + rows + "1970-01-01 00:00:00,5,6"),
               has("trace:5") && has("1970") && has("55 years before"));
    CHECK_THAT(refusal(azure + "2025-03-20 09:30:09,5,6\n" + rows), has("trace:2") && has("2 days after"));
    CHECK_THAT(refusal(azure + "2099-01-01 00:00:00,5,6\n" + rows + "1970-01-01 00:00:00,5,6"), has("2099"));
    CHECK_THAT(refusal(vidur + "0,5,6\n0,5,6\n1742290200,5,6\n1742290201,5,6"), has("trace:2") && has("2 rows"));
    CHECK(rows_of(azure + rows + "1970-01-01 00:00:00,5,0").size() == 3);

    CHECK(warnings_of(trace_of(azure + rows + "2025-03-18 17:30:04,5,6")) == "long-pause");
    CHECK(warnings_of(trace_of(azure + rows + with_replaced(rows, "-18", "-25"))) == "long-pause");
    CHECK(warnings_of(trace_of(vidur + "0,5,6\n90000,5,6\n100000,5,6\n300000,5,6")).empty());
}

TEST_CASE("a spreadsheet's serial dates are not read as the usual unit of their column") {
    const std::string rows = "45734.5,5,6\n45734.5000173611,7,8\n45734.5000462963,9,1\n";
    for (const std::string& header : {vidur, std::string("timestamp,input_length,output_length\n")})
        CHECK_THAT(refusal(header + rows), has("trace:2") && has("serial dates") && has(":days"));
    CHECK(rows_of(vidur + rows, with_columns("arrival=arrived_at:days")) == clean_rows);
    CHECK(rows_of(vidur + rows, with_columns("arrival=arrived_at:s")).size() == 3);
    CHECK(rows_of(vidur + "45734,5,6\n45735.5,7,8\n45738,9,1") == clean_rows);
}

TEST_CASE("a failed request may lack its counts in any usual way") {
    for (const char* counts : {"700,", ",", "700,NULL", "NaN,nan", "None,None", "700,-", "700,N/A", "\\N,\\N"}) {
        const RequestLog log = trace_of(fmt::format("{}0,5,6\n,{}\n1,7,8", vidur, counts));
        CHECK(log.requests.size() == 2);
        CHECK(warnings_of(log) == (std::string_view(counts) == "," ? "" : "empty-requests"));
    }
    const std::string served = R"({"usage": {"in": 5, "out": 6}})";
    const RequestLog log =
        trace_of(R"({"error": "busy"})" + served + R"({"usage": null}{"usage": {"in": 5, "out": null}})" + served,
                 with_columns("input=usage.in,output=usage.out"));
    CHECK(log.requests.size() == 2);
    CHECK_THAT(log.findings.at(0).message, has("3 rows"));
    CHECK_THAT(refusal(served + "\n" + served), has("trace:1") && has("usage.in"));
    CHECK_THAT(refusal(vidur + "0,5,\n1,5,"), has("both a prompt and an output"));
}

TEST_CASE("a Markdown table is a table") {
    CHECK(rows_of("| arrived_at | num_prefill_tokens | num_decode_tokens |\n|---|--:|:-:|\n| 0 | 5 | 6 |\n| 1.5 | "
                  "7 | 8 |\n| 4 | 9 | 1 |\n") == clean_rows);
}

TEST_CASE("a time that is not hours, minutes and seconds is refused") {
    for (const char* time : {"234:14:46 PM", "10:144:46", "10:14", "10:14:", "10:14:.5", "10::46"})
        CHECK_THAT(refusal(fmt::format("{}2023-11-16 {},5,6", azure, time)), has("a time with its seconds"));
}

TEST_CASE("a zone behind UTC is read with one digit or more, and refused if it is cut short") {
    const auto log = [](const std::string& time) {
        return "TIMESTAMP,ContextTokens,GeneratedTokens\n2025-03-18 17:00:00Z,5,6\n2025-03-18 " + time + ",7,8";
    };
    for (const char* zone : {"-8", "-08", "-0800", "-8:00"})
        CHECK(rows_of(log(std::string("09:30:05") + zone)) == rows_of(log("17:30:05Z")));
    for (const char* zone : {"-", "- 8", "-x", "-8 09:30"})
        CHECK_THAT(refusal(log(std::string("09:30:05") + zone)), has("trace:3") && has("is not a date"));
}

TEST_CASE("JSON that stops anywhere is read or refused, with a line that it has") {
    const std::string whole = "{\"input_length\": 5,\n\"output_length\": 6} 12 \"a\" true [1.5]";
    for (std::size_t size = 1; size <= whole.size(); ++size)
        CHECK_THAT(refusal(whole.substr(0, size)), has("trace:1:") || has("trace:2:") || has("accepted"));
}

TEST_CASE("a total is noticed whatever its label, and a row that starts with a hash is kept") {
    const std::string rows = "prompt,input_tokens,output_tokens\n# Write a poem,100,20\nb,200,30\n";
    CHECK(trace_of(rows).requests.size() == 2);
    CHECK_THAT(refusal(rows + "Grand Total,300,50"), has("trace:4") && has("a total"));
    for (const char* label : {"All", ""}) CHECK(warnings_of(trace_of(rows + label + ",300,50")) == "total-row");
    CHECK(warnings_of(trace_of(rows + "c,300,51")).empty());
}

TEST_CASE("times give the same arrivals however they are spelt") {
    const auto [separator, first, second, third] = GENERATE(table<char, std::string, std::string, std::string>({
        {',', "11/30/2023 11:59:59 PM", "12/1/2023 12:00:00.5 AM", "12/1/2023 12:00:03 AM"},
        {',', "30/11/2023 23:59:59", "01/12/2023 00:00:00.5", "01/12/2023 00:00:03"},
        {',', "01/02/2024 10:00:00", "01/02/2024 10:00:01.5", "01/02/2024 10:00:04"},
        {';', "01.02.2024 23:59:59", "02.02.2024 00:00:00,5", "02.02.2024 00:00:03"},
        {',', "30-Nov-2023 23:59:59", "Dec 1, 2023 00:00:00.500", "Fri, 01 December 2023 00:00:03 GMT"},
        {',', "2023-11-30T18:59:59-0500", "2023-12-01T00:00:00.500000000Z", "2023-12-01 00:00:03 UTC"},
        {',', "2023-11-30 23:59:59 +0000 UTC", "2023-12-01 01:00:00.5 +0100 CET m=+1.500000001",
         "2023-11-30 21:00:03 -0300 -03"},
        {',', "2023-12-01T00:59:59+01:00[Europe/Paris]", "2023-12-01T00:00:00.5Z[UTC]",
         "Fri Dec 01 2023 01:00:03 GMT+0100 (Central European Standard Time)"},
        {';', "999", "1 000,5", "1 003"},
        {';', "999", "1.000,5", "1.003"},
        {';', "10.125", "11.625", "14.1250"},
        {',', "999", "1,000.5", "1,003"},
        {'\t', "10,250", "11,75", "14,250"},
    }));
    const std::string text = fmt::format("t{0}a{0}b\n\"{1}\"{0}5{0}6\n\"{2}\"{0}7{0}8\n\"{3}\"{0}9{0}1", separator,
                                         first, second, third);
    INFO(text);
    CHECK(rows_of(text, with_columns("input=a,output=b,arrival=t:s")) == clean_rows);
}

TEST_CASE("--columns names any columns, and a time's unit") {
    const auto [unit, per_second] =
        GENERATE(table<std::string, double>({{"s", 1}, {"ms", 1e3}, {"us", 1e6}, {"NS", 1e9}}));
    std::string text;
    for (const auto& [time_ms, prompt, output] : clean_rows) {
        text += fmt::format(R"({{"At": {:.1f}, "usage": {{"in": {}, "out": {}}}, "input_length": 1}})",
                            (1.7e9 + time_ms / 1e3) * per_second, prompt, output);
    }
    CHECK(rows_of(text, with_columns("input=usage.in, output=usage.out, arrival=at:" + unit)) == clean_rows);
}

TEST_CASE("--columns may name only what is unusual") {
    CHECK(rows_of("start,input_tokens,output_tokens\n0,5,6\n1.5,7,8\n4,9,1", with_columns("arrival=start:s")) ==
          clean_rows);
    CHECK(rows_of("timestamp,input_length,output_length\n0,5,6\n1.5,7,8\n4,9,1",
                  with_columns("arrival=timestamp:s")) == clean_rows);
    CHECK(rows_of(azure + "soon,5,6", with_columns("arrival=none")) == Rows{{0, 5, 6}});
    CHECK(rows_of("输出 tokens,输入 tokens\n6,5", with_columns("input=输入 tokens,output=输出 tokens")) ==
          Rows{{0, 5, 6}});
    CHECK_THAT(refusal(vidur, with_columns("imput=a")), has("--columns") && has("did you mean input"));
    CHECK_THAT(refusal(vidur, with_columns("input")), has("does not name a column"));
    CHECK_THAT(refusal(vidur, with_columns("input=a,input=b")), has("twice"));
    CHECK_THAT(refusal(vidur, with_columns("arrival=t:min")), has("'min' is not a unit"));
    CHECK_THAT(refusal(vidur, with_columns("input=num_decode_tokens")), has("both the input and the output"));
    CHECK_THAT(refusal("prompt,answer\n1,2", with_columns("input=promt,output=answer")),
               has("trace:1") && has("did you mean 'prompt'"));
}

TEST_CASE("a time's unit is never guessed in silence") {
    CHECK_THAT(refusal("t,a,b\n1,5,6", with_columns("input=a,output=b,arrival=t")),
               has("trace:2: t") && has("arrival=t:s"));
    CHECK_THAT(refusal("timestamp,a,b\n1,5,6", with_columns("input=a,output=b")), has("unit is not known"));
    CHECK_THAT(refusal("timestamp,prompt_tokens,completion_tokens\n1,5,6"), has("unit is not known"));
    CHECK_THAT(refusal("id,created,a,b\n1,1,5,6", with_columns("input=a,output=b")),
               has("'created'") && has("arrival=none"));
    CHECK_THAT(refusal(vidur + "1700000000000,5,6"), has(":ms"));
    const auto mooncake = [](const char* time) {
        return trace_of(
            fmt::format(R"({{"timestamp": {}, "input_length": 5, "output_length": 6, "hash_ids": [0]}})", time));
    };
    CHECK(warnings_of(mooncake("61114")).empty());
    CHECK(warnings_of(mooncake("61.114")) == "time-unit");
    CHECK(warnings_of(mooncake("1700000000")) == "time-unit");
    CHECK(warnings_of(trace_of("timestamp,input_length,output_length\n1,5,6")) == "time-unit");
    CHECK(warnings_of(trace_of("timestamp,input_length,output_length\n1,5,6", with_columns("arrival=timestamp:ms")))
              .empty());
}

TEST_CASE("failed requests are left out, and counted") {
    const RequestLog trace =
        trace_of("Timestamp,Request tokens,Response tokens\n1,5,0\n2,5,6\n3,0,0\n4,7,8", {.count = 2});
    CHECK(trace.requests.size() == 2);
    CHECK_THAT(trace.findings.at(0).message, has("2 rows"));
}

TEST_CASE("a result of vllm bench serve gives its requests and its pace") {
    const auto result = [](const std::string& keys) {
        return R"({"num_prompts": 4, "completed": 3, "total_input_tokens": 21, "total_output_tokens": 15, )" +
               keys + "}\n";
    };
    const std::string each =
        R"("input_lens": [5, 3, 9, 7], "output_lens": [6, 0, 1, 8], "itls": [[0.1], [], [], []], )";
    const std::string times = R"("start_times": [100, 0.0, 104, 101.5], )";
    CHECK(rows_of(result(each + times + R"("request_rate": 9, "burstiness": 0.5)")) == clean_rows);
    CHECK(rows_of(result(each + times + R"("request_rate": "inf")"), {.count = 2}) == Rows{{0, 5, 6}, {0, 9, 1}});
    CHECK(rows_of(result(each + R"("request_rate": 2.0)")).back() == Rows::value_type{1000, 7, 8});
    CHECK(rows_of(result(R"("request_rate": 2.0)"), {.requests_per_s = 4}).back() == Rows::value_type{500, 7, 5});
    CHECK(warnings_of(trace_of(result(R"("request_rate": 2.0)"))) == "requests-failed mean-lengths");

    const ScratchFolder folder;
    std::vector<Finding> findings;
    const std::string closed =
        folder.write("r.json", result(each + times + R"("request_rate": 2, "max_concurrency": 3)"));
    const Load load = make_load({closed}, findings);
    CHECK((load.max_concurrency == 3 && load.requests_per_s == 2 && load.is_poisson));
    CHECK(make_load({.log_path = closed, .max_concurrency = 1}, findings).max_concurrency == 1);

    CHECK_THAT(refusal(result(R"("request_rate": 2, "burstiness": 0.5)")),
               has("burstiness") && has("--request-rate"));
    CHECK_THAT(refusal(result(each + R"("start_times": [1])")), has("start_times") && has("1 item"));
    CHECK_THAT(refusal(result(R"("input_lens": [1, "x"], "output_lens": [1, 1])")),
               has("input_lens") && has("item 2"));
    CHECK_THAT(refusal(result(R"("a": 1)") + result(R"("a": 2)")), has("trace:2") && has("second result"));
    CHECK_THAT(refusal(R"({"num_prompts": 4})"), has("--save-detailed"));
}

TEST_CASE("--num-prompts takes a trace's first rows, and --request-rate rescales it") {
    const std::string text = vidur + "0,1,1\n1,2,2\n4,3,3\n100,4,4\n";
    CHECK(rows_of(text, {.count = 3, .requests_per_s = 1}) == Rows{{0, 1, 1}, {500, 2, 2}, {2000, 3, 3}});
    CHECK(rows_of("num_prefill_tokens,num_decode_tokens\n1,1\n2,2\n") == Rows{{0, 1, 1}, {0, 2, 2}});
    CHECK(rows_of("num_prefill_tokens,num_decode_tokens\n1,1\n2,2\n", {.requests_per_s = 4}) ==
          Rows{{0, 1, 1}, {250, 2, 2}});
}

TEST_CASE("a trace that could be misread is refused at its line") {
    CHECK_THAT(refusal(vidur + "0,5,6\n1,-5,6"), has("trace:3: num_prefill_tokens") && has("'-5'"));
    CHECK_THAT(refusal(vidur + "0,1,200,6"), has("trace:2") && has("4 cells"));
    CHECK_THAT(refusal(vidur + "0,1.200,6"), has("'1.200'"));
    CHECK_THAT(refusal(vidur + "0,5"), has("trace:2") && has("2 cells"));
    CHECK_THAT(refusal(vidur + "0,5,6\n1,\"5,6\n2,5,6"), has("trace:3") && has("quote"));
    CHECK_THAT(refusal(vidur + "# a comment, ignored\n#VALUE!,5,6"), has("trace:3") && has("#VALUE!"));
    CHECK_THAT(refusal(vidur), has("no requests"));
    CHECK_THAT(refusal(azure + "01/02/2024 10:00:00,5,6\n02/02/2024 10:00:00,5,6"),
               has("trace:3") && has("day or the month"));
    CHECK_THAT(refusal(azure + "13/02/2024 10:00:00,5,6\n02/14/2024 10:00:00,5,6"),
               has("trace:3") && has("one format"));
    for (const char* time : {"2024-02-30 10:00:00", "2024-02-03 25:00:00", "2/3/24 10:00:00", "2024-02-03 10:00",
                             "15:46.7", "2024-02-03 10:00:."})
        CHECK_THAT(refusal(azure + time + ",5,6"), has("trace:2: TIMESTAMP") && has("year first"));
    CHECK_THAT(refusal(vidur + "\"1,250\",5,6\n2,5,6"), has("trace:2") && has("decimals or thousands"));
    CHECK_THAT(refusal("arrived_at;num_prefill_tokens;num_decode_tokens\n1,5;5;6\n2.5;5;6"),
               has("trace:3") && has("one format"));
    CHECK_THAT(refusal(vidur + "1,5,6\n2024-02-03 10:00:00,5,6"), has("trace:3") && has("one format"));
    CHECK_THAT(refusal("TIMESTAMP,ContextTokens,GeneratedTokens\n1700000000,5,6"), has("not a date"));
    CHECK_THAT(refusal("start_time,ContextTokens,GeneratedTokens\n1,5,6"), has("'start_time'"));
    CHECK_THAT(refusal("a,b\n1,2"), has("ContextTokens"));
    CHECK_THAT(refusal("{\"input_length\": 1, \"output_length\": 1}\n{\"input_length\": 1, \"outp"),
               has("trace:2"));
}

TEST_CASE("the published traces have the sums that Python's csv and json modules find", "[.shared]") {
    const auto [name, count, input_tokens, output_tokens, total_wait_s] =
        GENERATE(table<std::string, std::size_t, long, long, double>({
            {"AzureLLMInferenceTrace_code.csv", 8819, 18059974, 245896, 13327267.955},
            {"AzureLLMInferenceTrace_conv.csv", 19366, 22361870, 4088665, 33473340.385},
            {"mooncake_conversation_trace.jsonl", 12031, 144793823, 4122048, 22224626.588},
            {"vidur_arxiv_summarization_stats_llama2_tokenizer_filtered_v2.csv", 20000, 51634634, 5915485, 0.000},
            {"vidur_splitwise_conv.csv", 19366, 22361870, 4088665, 33473340.385},
        }));
    const RequestLog trace = read_request_log(shared_data_path("traces/" + name), {});
    std::tuple<long, long> tokens;
    double since_first_s = 0;
    for (const LoadRequest& request : trace.requests) {
        std::get<0>(tokens) += request.prompt_tokens;
        std::get<1>(tokens) += request.output_tokens;
        since_first_s += request.arrival - trace.requests.front().arrival;
    }
    CHECK(trace.requests.size() == count);
    CHECK(tokens == std::tuple(input_tokens, output_tokens));
    CHECK(std::abs(since_first_s - total_wait_s) < 0.002);
    CHECK(warnings_of(trace).empty());
}

TEST_CASE("saved results are read, or refused for their cause", "[.shared]") {
    const auto read = [](const std::string& name) {
        return read_request_log(shared_data_path("bench-json/" + name + ".json"), {});
    };
    const RequestLog detailed = read("2xA100-llama3-70b-tp2.2024-layout.trimmed");
    CHECK(detailed.requests.size() == 8);
    CHECK(detailed.requests.back().total_tokens() == 205 + 31);
    CHECK(warnings_of(detailed) == "empty-requests");
    const RequestLog totals = read("vllm-bench-serve.2026-layout");
    CHECK((totals.requests.size() == 199 && totals.requests[0].total_tokens() == 200 + 128 &&
           totals.requests_per_s == 1));
    CHECK_THAT(refusal_of([&] { read("4xL40S-llama3.2-3b.appended-jsonl"); }), has("second result"));
    CHECK_THAT(refusal_of([&] { read("llama8B-tp1-qps1.2025-layout"); }), has("how long its requests were"));
}

TEST_CASE("Azure's trace and Vidur's copy of it agree row by row", "[.shared]") {
    const auto read = [](const std::string& name) { return rows_of_file({shared_data_path("traces/" + name)}); };
    const Rows original = read("AzureLLMInferenceTrace_conv.csv");
    const Rows vidur_copy = read("vidur_splitwise_conv.csv");  // the same requests, converted by Vidur's authors
    REQUIRE(original.size() == 19'366);
    REQUIRE(vidur_copy.size() == original.size());
    CHECK(std::equal(original.begin(), original.end(), vidur_copy.begin(), [](const auto& a, const auto& b) {
        return std::abs(std::get<0>(a) - std::get<0>(b)) <= 1 && std::get<1>(a) == std::get<1>(b) &&
               std::get<2>(a) == std::get<2>(b);
    }));
}

TEST_CASE("times that were rounded until rows fell together are refused") {
    CHECK_THAT(refusal(vidur + "1.74229E+09,5,6\n1.74229E+09,7,8\n1.7423E+09,9,1"),
               has(":2: arrived_at") && has("rounded to 10000 seconds"));
    CHECK_THAT(refusal("arrived_at;num_prefill_tokens;num_decode_tokens\n1,74229E+09;5;6\n1,74229E+09;7;8"),
               has("rounded"));
    CHECK(rows_of(vidur + "1.7422900000E+09,5,6\n1.7422900015E+09,7,8\n1.742290004E+09,9,1") == clean_rows);
    CHECK(rows_of(vidur + "1.742290001e9,5,6\n1.742290001e9,7,8\n1.742290002e9,9,1").size() == 3);
    CHECK(rows_of(vidur + "1e+05,5,6\n1e+05,7,8\n100001,9,1").size() == 3);
}

TEST_CASE("what psql and mysql print is a log") {
    CHECK(rows_of(" arrived_at | num_prefill_tokens | num_decode_tokens\n---+---+---\n 10 | 5 | 6\n 11.5 | 7 | 8\n"
                  " 14 | 9 | 1\n(3 rows)\n") == clean_rows);
    CHECK(rows_of("+---+---+---+\n| arrived_at | num_prefill_tokens | num_decode_tokens |\n+---+---+---+\n| 10 | 5 "
                  "| 6 |\n"
                  "| 11.5 | 7 | 8 |\n| 14 | 9 | 1 |\n+---+---+---+\n3 rows in set (0.00 sec)\n") == clean_rows);
}

}  // namespace rankcast::testing
