#include <fmt/format.h>

#include "base/text.hpp"
#include "check/readers/load_trace.hpp"
#include "tests/check/log_writing.hpp"
#include "tests/check/shorthand.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"

namespace rankcast::testing {
namespace {

/// Ranks 0 and 2 wait in call 120, which rank 1 never made.
const std::string rank_1_is_absent =
    time_out_lines({0}, 120) + dump_signal_line(1, 119, 119) + time_out_lines({2}, 120);

RecordCheck check_shared(const std::string& name) {
    return check_records(shared_data_path("hang-logs/" + name), {}, {});
}

std::string report_lines(int reporter, int seq, const std::string& rest) {
    return fmt::format("\t - [{}] Timeout at collective: ALLREDUCE, #{}\n{}", reporter, seq, rest);
}

}  // namespace

TEST_CASE("a fault planted in watchdog messages is found under any launcher and interleaving") {
    const int seed = GENERATE(range(0, 300));
    std::mt19937 random(seed);
    const int ranks = 3 + static_cast<int>(random() % 10);
    const int odd = static_cast<int>(random() % ranks);
    const int seq = 2 + static_cast<int>(random() % 100000);
    const std::vector<std::pair<std::string, std::string>> faults{
        {dump_signal_line(odd, seq - 1, seq - 1), fmt::format("deadlock {}", odd)},
        {time_out_lines({odd}, seq, "BROADCAST"), fmt::format("mismatch {}", odd)},
        {time_out_lines({odd}, seq, "ALLREDUCE", 9), fmt::format("mismatch {}", odd)},
        {"", "unknown"},
        {time_out_lines({odd}, seq), "unknown"},
        {time_out_lines({odd}, seq - 1), "unknown"},
        {time_out_lines({odd}, seq + 1, "BROADCAST"), "unknown"},
        {time_out_lines({odd}, seq, "RECV"), "unknown"},
        {dump_signal_line(odd, seq, seq - 1), "unknown"},
        {dump_signal_line(odd, seq - 1, seq - 1) + time_out_lines({odd, 0, "PG ID 1 PG GUID 5"}, 7), "unknown"}};
    const auto& [odd_lines, outcome] = faults[seed % faults.size()];
    std::vector<std::string> by_rank(ranks);
    for (int rank = 0; rank < ranks; ++rank) by_rank[rank] = rank == odd ? odd_lines : time_out_lines({rank}, seq);
    const std::string log = as_launched(by_rank, random);
    CAPTURE(seed, log);
    const RecordCheck check = check_log_text(log);
    CHECK(outcome_of(check) == outcome);
    CHECK_FALSE(check.exploration.findings.empty());
    CHECK_THAT(findings_of(check), !has("log-lines-unread"));
}

TEST_CASE("wherever a watchdog log is cut, no other rank is blamed and no counter is misread") {
    for (std::size_t length = 1; length < rank_1_is_absent.size(); ++length) {
        const RecordCheck check = check_log_text(rank_1_is_absent.substr(0, length));
        CAPTURE(length);
        CHECK((outcome_of(check) == "unknown" || outcome_of(check) == "deadlock 1"));
        for (const RankProgress& row : check.progress.value().rows) CHECK(row.last_completed.value_or(119) == 119);
    }
}

TEST_CASE("a watchdog log as people save it gives the clean file's result") {
    std::string utf16 = "\xFF\xFE";
    for (const char letter : rank_1_is_absent) utf16 += {letter, '\0'};
    std::string one_line = rank_1_is_absent;
    std::replace(one_line.begin(), one_line.end(), '\n', '\r');
    const std::string saved = GENERATE_COPY(
        as<std::string>{}, utf16, one_line, "\xEF\xBB\xBF" + rank_1_is_absent, rank_1_is_absent + rank_1_is_absent,
        "{'loss': 0.5}\n\xC3\x28" + rank_1_is_absent, rank_1_is_absent.substr(0, rank_1_is_absent.size() - 1));
    const ScratchFolder folder;
    const RecordCheck check = check_records(folder.write("job.out", saved), {}, {});
    CHECK(outcome_of(check) == "deadlock 1");
    CHECK(check.exploration.findings.size() == 1);
    CHECK(check.progress.value().differences ==
          std::vector<std::string>{"On '0 default_pg', rank 1 enqueued one fewer collective than the others."});
}

TEST_CASE("the counters are read in each release's wording") {
    const std::string line = GENERATE(
        as<std::string>{},
        "[PG 0 Rank 1] Timeout at NCCL work: 5, last enqueued NCCL work: 7, last completed NCCL work: 4.",
        "[PG 0 (default_pg) Rank 1] Exception (either an error or timeout) detected by watchdog at work: 5, last "
        "enqueued NCCL work: 7, last completed NCCL work: 4.",
        "[PG ID 0 PG GUID 0(default_pg) Rank 1]  failure detected by watchdog at work sequence id: 5 PG status: "
        "last "
        "enqueued work: 7, last started work: -1, last completed work: 4");
    const RankProgress row = check_log_text(line + "\n").progress.value().rows.at(0);
    CHECK(row.rank == 1);
    CHECK(row.last_enqueued == 7);
    CHECK(row.last_completed == 4);
}

TEST_CASE("counters from before the standstill, or that may count transfers, blame nobody") {
    CHECK(outcome_for(time_out_lines({0}, 120) + dump_signal_line(1, 7, 7)) == "unknown");
    CHECK(outcome_for(rank_1_is_absent + dump_signal_line(1, 120, 119)) == "unknown");
    CHECK(outcome_for(
              time_out_lines({0}, 120) +
              "[PG 0 Rank 1] NCCL Work update periodically: last enqueued NCCL work: 119, last completed NCCL "
              "work: 119.\n") == "unknown");
    CHECK(outcome_for(time_out_lines({0}, 1) + dump_signal_line(1, -1, -1)) == "deadlock 1");
}

TEST_CASE("a counter that cannot be true is left out, and blames nobody") {
    const auto [enqueued, completed] = GENERATE(table<std::string, std::string>({
        {"119", "94000000000001"},
        {"119", "120"},
        {"94000000000001", "119"},
        {"18446744073709551000", "18446744073709551000"},
    }));
    const int seq = GENERATE(1, 120);
    const std::string signal =
        with_replaced(with_replaced(dump_signal_line(1, 777, 888), "777", enqueued), "888", completed);
    const RecordCheck check = check_log_text(time_out_lines({0}, seq) + signal);
    CHECK(outcome_of(check) == "unknown");
    CHECK_THAT(findings_of(check), has("log-counter-impossible") && has("job.log:3"));
    const RankProgress row = check.progress.value().rows.at(1);
    CHECK(row.last_enqueued.value_or(119) == 119);
    CHECK(row.last_completed.value_or(119) == 119);
}

TEST_CASE("nccl2's timeouts give their ranks and groups, and say how to learn the call") {
    const auto line = [](const std::string& prefix, int member, const char* group) {
        return fmt::format(
            "{0}[E101 10:00:00.1 WorkNCCL.cpp:200] [TC][rank={1}][name={2}] Operation timed out after "
            "600010 ms\n{0}[E101 10:00:00.2 ProcessGroupNCCL.cpp:9] [TC][rank={1}][name={2}] Aborting "
            "process on rank {1} due to timeout - collective operation timed out\n",
            prefix, member, group);
    };
    const std::string raised =
        "RuntimeError: Watchdog caught collective operation timeout: NCCL operation timed out\n";
    const RecordCheck check =
        check_log_text(line("", 0, "0") + line("", 2, "0") + line("[rank5]:", 1, "7") + raised);
    CHECK(outcome_of(check) == "unknown");
    CHECK(check.exploration.findings.size() == 1);
    CHECK(check.exploration.findings.at(0).ranks == std::vector{0, 2, 5});
    CHECK_THAT(findings_of(check), has("TORCH_DIST_USE_NCCL2=0"));
    CHECK(check.progress.value().rows.at(2).group == "7");
    CHECK_THAT(findings_of(check_log_text(line("", 1, "7"))), has("group rank 1 of process group '7'"));
    CHECK_THAT(findings_of(check_log_text(raised)), has("TORCH_DIST_USE_NCCL2=0") && !has("garbled"));

    const ScratchFolder folder;
    const nlohmann::json result =
        run_shell("rankcast check --json --trace " + folder.write("job.log", line("", 3, "0"))).json();
    CHECK(result.at("progress").at("ranks").at(0).at("timed_out") ==
          R"({"seq": null, "op": null, "count": null})"_json);
}

TEST_CASE("old releases' time-outs, with no sizes, groups or global ranks, still show calls that differ") {
    const auto line = [](int rank, int seq, const char* op) {
        return fmt::format(
            "[E ProcessGroupNCCL.cpp:821] [Rank {}] Watchdog caught collective operation timeout: "
            "WorkNCCL(SeqNum={}, "
            "OpType={}, Timeout(ms)=1800000) ran for 1800400 milliseconds before timing out.\n",
            rank, seq, op);
    };
    const RecordCheck check = check_log_text(line(0, 9, "BROADCAST") + line(1, 9, "ALLREDUCE") +
                                             line(1, 10, "ALLREDUCE") + line(2, 9, "ALLREDUCE"));
    CHECK(outcome_of(check) == "mismatch 0");
    CHECK_THAT(fmt::to_string(fmt::join(check.exploration.assumptions, " ")),
               has("numbered as in their process group"));
    CHECK(outcome_for(line(0, 9, "BROADCAST") + line(0, 9, "ALLREDUCE") + line(1, 9, "ALLREDUCE")) == "unknown");
}

TEST_CASE("a time-out's rank counts within its group, and groups are not compared with each other") {
    const auto in_group = [](const std::string& group, int first_rank, int odd_values) {
        return time_out_lines({first_rank, 0, group}, 4) + time_out_lines({first_rank + 1, 1, group}, 4) +
               time_out_lines({first_rank + 2, 2, group}, 4, "ALLREDUCE", odd_values);
    };
    const std::string echo = time_out_line({5, 2}, 4, "ALLREDUCE", 9);
    CHECK(outcome_for(in_group("PG ID 1 PG GUID 1", 0, 8) + in_group("PG ID 1 PG GUID 2", 3, 9) +
                      "  what():  " + echo.substr(echo.find("[Rank"))) == "mismatch 5");
    CHECK(outcome_for(time_out_lines({0, 0, "PG ID 1 PG GUID 1"}, 4) +
                      time_out_lines({3, 1, "PG ID 1 PG GUID 2"}, 4, "BROADCAST")) == "unknown");
    CHECK_THAT(findings_of(check_log_text(in_group("PG 1", 0, 8) + in_group("PG 1", 3, 9))),
               has("log-lacks-groups"));
}

TEST_CASE("ranks that did not time out in a subgroup are pointed out, but not blamed") {
    const RecordCheck check =
        check_log_text(time_out_lines({0, 0, "PG ID 2 PG GUID 3"}, 9) + dump_signal_line(2, 8, 8));
    CHECK(outcome_of(check) == "unknown");
    CHECK_THAT(findings_of(check), has("no pending call on rank 2") && has("no watchdog message from rank 1"));
}

TEST_CASE("sizes that may rightly differ are no mismatch") {
    const std::string op = GENERATE("ALLTOALL_BASE", "GATHER", "SCATTER", "COALESCED", "SEND");
    CHECK(outcome_for(time_out_lines({0}, 3, op, 8) + time_out_lines({1}, 3, op, 9)) == "unknown");
}

TEST_CASE("a mismatch names no odd rank where those left out of the log could outvote the others") {
    std::string folded = time_out_lines({2}, 3, "BROADCAST");
    folded.insert(folded.find('\n'), "\x1b[32m [repeated 5x across cluster]\x1b[0m");
    const RecordCheck check = check_log_text(time_out_lines({0}, 3) + time_out_lines({1}, 3) + folded);
    CHECK(outcome_of(check) == "mismatch");
    CHECK_THAT(findings_of(check), has("RAY_DEDUP_LOGS=0") && !has("because of"));
    CHECK(outcome_for(time_out_lines({0}, 3) + time_out_lines({1}, 3) + time_out_lines({7}, 3, "GATHER")) ==
          "mismatch");
}

TEST_CASE("a log of two runs is not taken for one") {
    const RecordCheck check =
        check_log_text(rank_1_is_absent + time_out_lines({0}, 5000) + dump_signal_line(2, 4999, 4999));
    CHECK(outcome_of(check) == "unknown");
    CHECK_THAT(findings_of(check), has("several runs") && has("job.log:1 ") && has("job.log:6"));
}

TEST_CASE("a desync report names the members that are behind, or in another call") {
    const std::string waiting = time_out_lines({0}, 6);
    CHECK(outcome_for(waiting +
                      report_lines(0, 6, "\t [1, 3] finished collective #5, but didn't join collective #6\n")) ==
          "deadlock 1 3");
    CHECK(outcome_for(time_out_lines({0}, 1) +
                      report_lines(0, 1, "\t - To our best knowledge, ranks [2] are the lagging ranks that\n")) ==
          "deadlock 2");
    CHECK(outcome_for(waiting +
                      report_lines(0, 6, "\t - [1] joined but didn't finish collective #5 (count from 1)\n")) ==
          "unknown");
    CHECK(outcome_for(waiting +
                      report_lines(0, 6, "#6 started ranks:\n[0, 2] started ALLREDUCE\n[1] started GATHER\n")) ==
          "mismatch 1");
    // The time-outs count from 0 here, and the report from 1.
    CHECK(outcome_for(time_out_line({0}, 5, "ALLREDUCE", 9) + time_out_line({1}, 5) + time_out_line({2}, 5) +
                      report_lines(0, 6, "#6 started ranks:\n[0, 1, 2] started all_reduce\n")) == "mismatch 0");
    const RecordCheck subgroup =
        check_log_text(time_out_lines({4, 0, "PG ID 1 PG GUID 3"}, 6) +
                       report_lines(0, 6, "[1] finished collective #5, but didn't join collective #6\n"));
    CHECK(outcome_of(subgroup) == "unknown");
    CHECK_THAT(findings_of(subgroup), has("group rank 1 of process group '3'"));
}

TEST_CASE("a folder of logs is one job, and a trace beside them is read instead") {
    const ScratchFolder folder;
    folder.write("config.json", R"({"lr": 0.1})");
    folder.write("node0.err", time_out_lines({0}, 120));
    CHECK(outcome_of(check_records(folder.path(), {}, {})) == "unknown");
    folder.write("run_x/attempt_0/1/stderr.log", dump_signal_line(1, 119, 119));
    CHECK(outcome_of(check_records(folder.path(), {}, {})) == "deadlock 1");

    const ScratchFolder with_trace;
    with_trace.write("a.log", "{'loss': 1}\n" + rank_1_is_absent);
    with_trace.write("b.jsonl", "# " + time_out_line({0}, 1) + trace_text({"barrier", "barrier"}));
    const RecordCheck check = check_records(with_trace.path(), {}, {});
    CHECK(outcome_of(check) == "ok");
    CHECK_THAT(findings_of(check), has("files-ignored") && has("a.log"));
}

TEST_CASE("text that is neither a trace nor a log is refused, and a message that cannot be read is told of") {
    const ScratchFolder folder;
    CHECK_THAT(refusal_of([&] { check_records(folder.write("notes.txt", "step 1\nstep 2\n"), {}, {}); }),
               has("notes.txt") && has("no log with lines from NCCL"));
    CHECK_THAT(refusal_of([] { check_log_text("\n" + time_out_line({999999999}, 1)); }),
               has("job.log:2") && has("limit"));
    const RecordCheck check = check_log_text("Watchdog caught collective operation timeout: in some new words\n");
    CHECK(outcome_of(check) == "unknown");
    CHECK_THAT(findings_of(check), has("log-lines-unread") && has("TORCH_NCCL_DUMP_ON_TIMEOUT=1"));
}

TEST_CASE("the text, the JSON and the page give each rank's progress, and names from the log stay text") {
    const ScratchFolder folder;
    const std::string group = "PG ID 1 PG GUID 4(<b>\xFF)";
    const std::string log =
        folder.write("job.log", time_out_lines({0, 0, group}, 7) + time_out_lines({1, 1, group}, 9, "GATHER") +
                                    time_out_lines({2, 2, group}, 7));
    const Finished text =
        run_shell(fmt::format("rankcast check --trace {} --report {}/page.html", log, folder.path()));
    const std::string page = run_shell(fmt::format("cat {}/page.html", folder.path())).output;
    const nlohmann::json progress = run_shell("rankcast check --json --trace " + log).json().at("progress");
    CHECK(text.status == 3);
    for (const std::string& shown : {text.output, page, progress.dump()})
        CHECK_THAT(shown, has("rank 1 completed two more collectives than the others and enqueued two more"));
    CHECK_THAT(page, has("7: all_reduce of 8 values") && has("&lt;b&gt;") && !has("4 <b>"));
    nlohmann::json row = progress.at("ranks").at(1);
    row.erase("group");
    CHECK(row == R"({"rank": 1, "last_enqueued": 9, "last_completed": 8,
                     "timed_out": {"seq": 9, "op": "gather", "count": null}})"_json);
    CHECK_FALSE(result_of("check --trace examples/traces/cache-hit.jsonl").contains("progress"));
}

TEST_CASE("in a real job's log, rank 1 completed one more collective and enqueued two fewer", "[.shared]") {
    const RecordCheck check = check_shared("watchdog.8xMI300X-training-hang.log");
    CHECK(outcome_of(check) == "unknown");
    REQUIRE(check.progress.value().rows.size() == 8);
    for (const RankProgress& row : check.progress.value().rows) {
        CHECK(row.last_completed == (row.rank == 1 ? 981846 : 981845));
        CHECK(row.last_enqueued == (row.rank == 1 ? 981891 : 981893));
    }
    CHECK_THAT(check.progress.value().differences.at(0),
               has("rank 1 completed one more collective than the others and enqueued two fewer"));
}

TEST_CASE("a real desync report blames the rank that PyTorch does", "[.shared]") {
    CHECK(outcome_of(check_shared("watchdog.desync-report-2ranks.log")) == "deadlock 1");
}

TEST_CASE("the first calls of half a real job decide nothing", "[.shared]") {
    const RecordCheck check = check_shared("nccl-debug-coll.sglang-2node-16ranks.log");
    CHECK(outcome_of(check) == "unknown");
    CHECK_THAT(findings_of(check), has("8 processes") && has("16 ranks") && has("NCCL_DEBUG_SUBSYS=INIT,COLL"));
}

}  // namespace rankcast::testing
