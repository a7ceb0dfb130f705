#include <fmt/format.h>

#include <filesystem>
#include <random>
#include <set>

#include "check/readers/load_trace.hpp"
#include "check/readers/pickle.hpp"
#include "tests/check/shorthand.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"

namespace rankcast::testing {
namespace {

using namespace std::string_literals;

Exploration check_path(const std::string& path) {
    return check_records(path, {}, {}).exploration;
}

std::string entry(const std::string& name, int seq, const std::string& state, int values = 8) {
    const bool is_transfer = name.starts_with("send") || name.starts_with("recv") || name == "coalesced";
    return fmt::format(
        R"({{"process_group": ["0", "default_pg"], "profiling_name": "nccl:{0}", "collective_seq_id": {1},
            "p2p_seq_id": {1}, "is_p2p": {2}, "state": "{3}", "input_sizes": [[{4}]], "input_dtypes": ["Float"]}})",
        name, seq, is_transfer, state, values);
}

/// Moves an entry to the group of ranks 0 and 1.
std::string in_pair(std::string entry) {
    return entry.replace(entry.find(R"("0")"), 3, R"("1")");
}

/// Writes a job of three ranks. One with no entries gets no file.
Exploration check_dumps(const std::vector<std::vector<std::string>>& entries) {
    const ScratchFolder folder;
    for (std::size_t rank = 0; rank < entries.size(); ++rank) {
        if (entries[rank].empty()) continue;
        folder.write(fmt::format("job7_rank{}.json", rank),
                     fmt::format(R"({{"pg_config": {{"0": {{"ranks": "[0, 1, 2]"}}, "1": {{"ranks": "[0, 1]"}}}},
                                     "entries": [{}]}})",
                                 fmt::join(entries[rank], ",")));
    }
    return check_path(folder.path());
}

}  // namespace

TEST_CASE("a malformed trace is refused with its line and the cause") {
    const auto [line, cause] = GENERATE(table<std::string, std::string>({
        {R"({"rank": 0, "op": "all_redcue"})", "all_reduce"},
        {R"({"rank": 2, "op": "barrier"})", "out of range"},
        {R"({"rank": -1, "op": "barrier"})", "out of range"},
        {R"({"rank": 0, "op": "send", "peer": 5})", "out of range"},
        {R"({"rank": 0, "op": "send"})", "peer"},
        {R"({"rank": 0, "op": "broadcast"})", "root"},
        {R"({"rank": 0, "op": "barrier", "comm": "tp"})", "not declared"},
        {R"({"rank": 0, "op": "group_start"})", "never closed"},
        {R"({"rank": 0, "op": "group_end"})", "no group is open"},
        {R"({"rank": 0, "op": "capture_begin"})", "never ends"},
        {R"({"rank": 0, "op": "graph_launch"})", "no graph"},
        {R"({"rank": 0, "op": "jump", "to": "there"})", "no label"},
        {R"({"rank": 0, "op": "all_reduce", "count": 1.5})", "whole number"},
        {R"({"rank": 0, "op": "all_reduce", "dtype": "fp7"})", "no dtype"},
        {R"({"rank": 0, "op": "barrier", "seq": 9})", "make it 1"},
        {R"({"rank": 0, "rank": 1, "op": "barrier"})", "twice"},
        {R"({"rank": 0, "op": "all_re)", "cut off"},
        {R"({"comm": "tp", "ranks": [0, 0]})", "twice"},
        {R"({"comm": "world", "ranks": [0, 1], "host": true})", "something else"},
        {R"({"world": 3})", "3 ranks here"},
        {R"({"world": 2, "version": 3})", "newer"},
        {R"({"rank": 0, "op": "all_reduce", "reduction": "mean"})", "no reduction"},
        {R"({"rank": 0, "op": "all_gather", "reduction": "sum"})", "reduces nothing"},
        {R"({"rank": 0, "op": "await"})", "name"},
        {R"({"rank": 0, "op": "await", "name": "go", "peers": [2]})", "out of range"},
        {R"({"rank": 0, "op": "jump", "to": "top", "thread": "loader"})", "cannot also branch"},
    }));
    const std::string text = trace_text({"barrier seq=0", "barrier"}) + "\n" + line;
    CHECK_THAT(refusal_of([&] { check_text(text); }), has("trace.jsonl:5") && has(cause));
}

TEST_CASE("a call of the hosts is refused in a capture, and in a group with a GPU's") {
    const std::string program = GENERATE("capture_begin; barrier comm=gloo; capture_end",
                                         "group_start; barrier; barrier comm=gloo; group_end");
    const std::string text = trace_text({program}, R"({"comm": "gloo", "ranks": [0], "host": true})"
                                                   "\n");
    CHECK_THAT(refusal_of([&] { check_text(text); }),
               has("trace.jsonl:") && (has("capture") || has("both CPU and GPU calls")));
}

TEST_CASE("a trace as people save it gives the clean file's result") {
    const ScratchFolder folder;
    const std::string saved =
        GENERATE(as<std::string>{},
                 "\xEF\xBB\xBF{\"world\": 2}\r\n\r\n{\"rank\": 0, \"op\": \"all_reduce\", \"count\": 8}\r\n"
                 "{\"rank\": 1, \"op\": \"all_reduce\", \"count\": 8}",
                 "# my \"entries\"\n{\"World\": 2}\n  {\"Rank\": \"0\", \"Op\": \"AllReduce\", \"count\": 8.0, "
                 "\"comm\": null}\n"
                 "{\"rank\": 1, \"op\": \"all-reduce\", \"count\": 8, \"dtype\": \"torch.bfloat16\"}\n");
    const Exploration result = check_path(folder.write("trace.jsonl", saved));
    CHECK(result.verdict == Verdict::ok);
    CHECK(result.findings.empty());
}

TEST_CASE("a misspelt key is not passed over in silence") {
    const Exploration result = check_text(trace_text({"barrier steam=1"}));
    CHECK_THAT(result.findings.at(0).fix, has("stream"));
}

TEST_CASE("a folder with a file for each rank is one trace") {
    const ScratchFolder folder;
    folder.write("a.jsonl", trace_text({"barrier", ""}));
    CHECK(check_path(folder.path()).culprit_ranks == std::vector{1});
    folder.write("b.jsonl", trace_text({"", "barrier"}));
    CHECK(check_path(folder.path()).verdict == Verdict::ok);
}

TEST_CASE("a pickle of plain data reads as Python wrote it") {
    // pickle.dumps({"a": [x, x], 7: (None, True, -2, 2**40, 0.5)}, protocol), where x = {"k": 300}
    const std::string pickle = GENERATE(
        "\x80\x02}q\x00(X\x01\x00\x00\x00"
        "aq\x01]q\x02(}q\x03X\x01\x00\x00\x00kq\x04M,\x01sh\x03"
        "eK\x07(N\x88"
        "J\xfe\xff\xff\xff\x8a\x06\x00\x00\x00\x00\x00\x01G?\xe0\x00\x00\x00\x00\x00\x00tq\x05u."s,
        "\x80\x04\x95\x36\x00\x00\x00\x00\x00\x00\x00}\x94(\x8c\x01"
        "a\x94]\x94(}\x94\x8c\x01k\x94M,\x01sh\x03"
        "eK\x07(N\x88J\xfe\xff\xff\xff\x8a\x06\x00\x00\x00\x00\x00\x01G?\xe0\x00\x00\x00\x00\x00\x00t\x94u."s);
    CHECK(pickle_as_json(pickle, "dump") == R"({"a":[{"k":300},{"k":300}],"7":[null,true,-2,1099511627776,0.5]})");
    for (std::size_t length = 0; length < pickle.size(); ++length)
        CHECK_THAT(refusal_of([&] { pickle_as_json(pickle.substr(0, length), "dump"); }), has("cut off"));
}

TEST_CASE("every opcode that imports, builds or calls is refused, and so is a pickle without end") {
    // GLOBAL, STACK_GLOBAL, REDUCE, BUILD, INST, OBJ, NEWOBJ, NEWOBJ_EX, EXT1, EXT2, EXT4, PERSID, BINPERSID
    for (const char opcode : "c\x93Rbio\x81\x92\x82\x83\x84PQ"s) {
        CHECK_THAT(refusal_of([&] { pickle_as_json("\x80\x02NN"s + opcode + ".", "dump"); }),
                   has("byte 4") && has("not plain data"));
    }
    CHECK_THAT(refusal_of([] { pickle_as_json("\x80\x02]q\x01h\x01\x61.", "dump"); }), has("holds itself"));
    std::string doubling = "\x80\x02Nq\x01";
    for (int level = 0; level < 30; ++level) doubling += "h\x01\x86q\x01";
    CHECK_THAT(refusal_of([&] { pickle_as_json(doubling + ".", "dump"); }), has("unfolds"));
}

TEST_CASE("in flight-recorder dumps, the culprit is the rank with nothing pending or another size") {
    const std::string done = entry("all_reduce", 4, "completed");
    const std::vector waiting{done, entry("all_reduce", 5, "started")};
    const int rank = GENERATE(0, 1, 2);
    const auto [odd, verdict] = GENERATE_COPY(table<std::vector<std::string>, Verdict>({
        {std::vector{done}, Verdict::deadlock},
        {{done, entry("all_reduce", 5, "started", 9)}, Verdict::mismatch},
        {{done, entry("broadcast", 5, "scheduled")}, Verdict::mismatch},
    }));
    std::vector entries(3, waiting);
    CHECK(check_dumps(entries).findings.at(0).id == "stall-unexplained");
    entries[rank] = odd;
    const Exploration result = check_dumps(entries);
    CHECK(result.verdict == verdict);
    CHECK(result.culprit_ranks == std::vector{rank});
}

TEST_CASE("a rank that left no dump is never a culprit, and leaves no verdict ok") {
    const std::vector waiting{entry("all_reduce", 5, "started")};
    const std::vector idle{entry("all_reduce", 4, "completed")};
    const Exploration absent = check_dumps({waiting, {}, waiting});
    CHECK(absent.verdict == Verdict::unknown);
    CHECK(absent.culprit_ranks.empty());
    CHECK(absent.findings.at(0).id == "dumps-lack-cause");
    CHECK(absent.findings.at(0).ranks == std::vector{1});

    const Exploration beside_idle = check_dumps({waiting, {}, idle});
    CHECK(beside_idle.verdict == Verdict::deadlock);
    CHECK(beside_idle.culprit_ranks == std::vector{2});
    CHECK(beside_idle.findings.at(0).ranks == std::vector{2});
    CHECK(beside_idle.explanation.chain == std::vector{0, 2});

    CHECK(check_dumps({idle, idle, {}}).verdict == Verdict::unknown);
    const Exploration tie = check_dumps({waiting, {entry("all_reduce", 5, "started", 9)}, {}});
    CHECK(tie.verdict > Verdict::deadlock);
    CHECK(tie.culprit_ranks.empty());
}

TEST_CASE("nccl2's entries that name no peer or no known call refuse no dump, and blame nobody") {
    const std::string name = GENERATE("split", "new_window", "unknown", "recv 2<-?");
    const std::string stuck = entry("all_reduce", 5, "started");
    const Exploration pending = check_dumps({{stuck}, {stuck}, {entry(name, 5, "scheduled")}});
    CHECK(pending.verdict == Verdict::unknown);
    CHECK(pending.findings.at(1).id == "dump-calls-unfollowed");
    CHECK(pending.findings.at(1).ranks == std::vector{2});

    const std::string done = entry(name, 4, "completed");
    CHECK(check_dumps({{done, stuck}, {done, stuck}, {done}}).culprit_ranks == std::vector{2});
}

TEST_CASE("a receive from any source makes no false cycle, and a split is over once a later call is made") {
    const std::string stuck = entry("all_reduce", 5, "started");
    const Exploration cycle = check_dumps(
        {{entry("send 0->2", 1, "started"), stuck}, {stuck}, {entry("recv 2<-?", 1, "scheduled"), stuck}});
    CHECK(cycle.verdict == Verdict::unknown);
    const std::vector passed{entry("split", 3, "scheduled"), entry("all_reduce", 4, "completed")};
    CHECK(check_dumps({{stuck}, passed, {stuck}}).culprit_ranks == std::vector{1});
}

TEST_CASE("in dumps, a batch of transfers is one group, whose state is that of the entry that closes it") {
    const auto batch = [](int rank, int to, int from, const std::string& state) {
        return std::vector{entry(fmt::format("recv {}<-{}", rank, from), 1, "scheduled"),
                           entry(fmt::format("send {}->{}", rank, to), 1, "scheduled"),
                           entry("coalesced", 1, state)};
    };
    CHECK(check_dumps({batch(0, 1, 2, "started"), batch(1, 2, 0, "started"), batch(2, 0, 1, "started")}).verdict ==
          Verdict::ok);
    CHECK(check_dumps({batch(0, 1, 1, "completed"), batch(1, 2, 2, "started"), {entry("barrier", 1, "completed")}})
              .culprit_ranks == std::vector{2});
}

TEST_CASE("dumps of ranks that all made the same calls in the same order blame nobody") {
    const std::vector same{entry("all_reduce", 5, "started"), in_pair(entry("all_reduce", 2, "scheduled"))};
    const Exploration result = check_dumps({same, same, {same.front()}});
    CHECK(result.verdict == Verdict::ok);
    CHECK(result.findings.at(0).id == "stall-unexplained");
}

TEST_CASE("in dumps, a receive whose send has completed waits for nobody") {
    const std::string stuck = entry("all_reduce", 5, "started");
    const Exploration result = check_dumps({{in_pair(entry("send 0->1", 1, "completed")), stuck,
                                             in_pair(entry("send 0->1", 2, "scheduled", 9'999'999))},
                                            {stuck, in_pair(entry("recv 1<-0", 1, "scheduled")),
                                             in_pair(entry("recv 1<-0", 2, "scheduled", 9'999'999))},
                                            {entry("all_reduce", 4, "completed")}});
    CHECK(result.verdict == Verdict::deadlock);
    CHECK(result.culprit_ranks == std::vector{2});
}

TEST_CASE("ranks that are still inside a collective that another has left are not said to have nothing pending") {
    const std::vector inside{entry("all_reduce", 5, "started")};
    const Exploration result =
        check_dumps({inside, {entry("all_reduce", 5, "completed"), entry("all_reduce", 6, "started")}, inside});
    CHECK_THAT(result.findings.at(0).full_message(),
               has("last seen in all_reduce") && !has("nothing pending") && !has("completes"));
}

TEST_CASE("a real job's dumps name the same ranks as pickles and as JSON", "[.shared]") {
    const std::string prefix = GENERATE("_dump_", "rank");
    const ScratchFolder folder;
    for (const auto& file : std::filesystem::directory_iterator(shared_data_path("hang-logs/lock_gil_1st"))) {
        if (file.path().filename().string().starts_with(prefix)) std::filesystem::copy(file, folder.path());
    }
    CHECK(check_path(folder.path()).culprit_ranks == std::vector{9, 14});
}

TEST_CASE("no part of a real job's dumps blames a rank but the two that hung it", "[.shared]") {
    std::mt19937 random(GENERATE(range(0, 60)));
    const auto kept_in_ten = 1 + random() % 9;
    const ScratchFolder folder;
    std::set<int> hung;
    for (int rank = 0; rank < 16; ++rank) {
        if (rank > 0 && random() % 10 >= kept_in_ten) continue;
        std::filesystem::copy(shared_data_path(fmt::format("hang-logs/lock_gil_1st/_dump_{}", rank)),
                              folder.path());
        if (rank == 9 || rank == 14) hung.insert(rank);
    }
    const Exploration result = check_path(folder.path());
    CHECK(result.verdict == (result.culprit_ranks.empty() ? Verdict::unknown : Verdict::deadlock));
    CHECK(std::ranges::includes(hung, result.culprit_ranks));
}

}  // namespace rankcast::testing
