#include <fmt/format.h>

#include <map>
#include <random>

#include "tests/check/shorthand.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

const std::string thread_groups = R"({"comm": "a", "ranks": [0, 1]})"
                                  "\n"
                                  R"({"comm": "late", "ranks": [0, 1], "lazy": true})"
                                  "\n"
                                  R"({"comm": "gloo", "ranks": [0, 1], "host": true})"
                                  "\n";

/// `$` stands for the rank.
std::vector<std::string> on_both_ranks(const std::string& program) {
    std::vector<std::string> programs(2, program);
    std::ranges::replace(programs[0], '$', '0');
    std::ranges::replace(programs[1], '$', '1');
    return programs;
}

Exploration check_threads(const std::vector<std::string>& programs) {
    return check_text(trace_text(programs, thread_groups));
}

/// Two ranks of two threads, which make the same calls. Signals order some of them, within and across ranks.
std::string random_threads(unsigned seed) {
    std::mt19937 random(seed);
    std::vector<std::string> programs(2);
    const auto thread = [&] { return random() % 2 == 0 ? "" : " thread=other"; };
    for (unsigned step = 0, steps = 3 + random() % 2; step < steps; ++step) {
        const std::string own = thread();
        const auto stream = random() % 2;
        const auto kind = random() % 9;
        const auto giver = random() % 2;
        const char* communicator = std::array{"world", "a", "late"}[random() % 3];
        const std::string another = thread();
        for (unsigned rank = 0; rank < 2; ++rank) {
            const std::array<std::string, 9> texts{
                fmt::format("barrier comm={} stream={}{}", communicator, stream, own),
                fmt::format("all_reduce comm={0} count={1} stream={2}{3}; sync stream={2}{3}", communicator, step,
                            stream, own),
                fmt::format("sync{}", own),
                fmt::format("event_record stream={}{}; event_wait stream={}{}", stream, own, 1 - stream, another),
                fmt::format("signal name={0}.{1}{2}; await name={0}.{1}{3}", step, rank, own, another),
                fmt::format("{} name={}{}", rank == giver ? "signal" : "await", step,
                            rank == giver ? own : another),
                fmt::format("{} peer={} count=1 stream={}{}", rank == giver ? "send" : "recv", 1 - rank, stream,
                            own),
                fmt::format("barrier comm=gloo stream=host{0}{1}; sync stream=host{0}{1}", step, own),
                fmt::format("barrier comm={} stream={}{}", communicator, stream, rank == giver ? own : another)};
            programs[rank] += texts[kind] + ";";
        }
    }
    return trace_text(programs, thread_groups);
}

}  // namespace

TEST_CASE("two threads' calls come in any order that their signals allow") {
    const std::string first = "all_reduce count=1 thread=warm; signal name=done$ thread=warm; ";
    CHECK(check_threads(on_both_ranks(first + "all_reduce count=2")).verdict == Verdict::mismatch);
    const Exploration joined = check_threads(on_both_ranks(first + "await name=done$; all_reduce count=2"));
    CHECK(joined.verdict == Verdict::ok);
    CHECK(joined.states == 1);

    const Exploration one_stream = check_threads(on_both_ranks("barrier comm=a thread=warm; barrier"));
    CHECK(one_stream.verdict == Verdict::deadlock);
    CHECK_THAT(one_stream.findings.at(0).full_message(), has("ahead of another thread"));
    CHECK_THAT(one_stream.findings.at(0).fix, has("one thread"));
    CHECK(check_threads(on_both_ranks("barrier comm=a stream=side thread=warm; barrier")).verdict ==
          Verdict::unsafe);
}

TEST_CASE("two threads that first use a communicator create it once") {
    CHECK(check_threads(on_both_ranks("barrier comm=late thread=warm; barrier comm=late")).verdict == Verdict::ok);
}

TEST_CASE("a signal orders hosts, and not their GPUs") {
    const std::string receiver = "await name=sent; recv peer=0 count=1";
    CHECK(check_threads({"send peer=1 count=1; signal name=sent", receiver}).verdict == Verdict::ok);
    CHECK(check_threads({"send peer=1 count=1; sync; signal name=sent", receiver}).verdict == Verdict::unsafe);
    CHECK_THAT(refusal_of([] { check_threads({"signal name=go", "signal name=go"}); }), has("elsewhere too"));
}

TEST_CASE("a helper has its name in the wait-for graph, and the rank that left a call out is the culprit") {
    const std::string start = R"({"world": 2, "version": 2, "helpers": ["core"]}
        {"rank": 0, "op": "barrier"}
        {"rank": 1, "op": "await", "name": "work", "what": "a queue", "peers": [2], "at": "worker.py:9"}
        )";
    const Exploration cycle = check_text(start + R"({"rank": 2, "op": "await", "name": "reply", "peers": [0]})");
    CHECK(cycle.verdict == Verdict::deadlock);
    CHECK(cycle.culprit_ranks == std::vector{1});
    CHECK_THAT(cycle.findings.at(0).full_message(),
               has("rank 1: blocked on a queue (worker.py:9), waiting for process 'core'") &&
                   has("rank 1 -> process 'core' -> rank 0 -> rank 1"));
    CHECK(check_text(start + R"({"rank": 2, "op": "exit"})").culprit_ranks == std::vector{2});
    CHECK(check_text(start + R"({"rank": 2, "op": "cut"})").verdict == Verdict::unknown);
    CHECK_THAT(refusal_of([&] { check_text(start + R"({"rank": 2, "op": "barrier"})"); }),
               has("not in communicator"));
}

TEST_CASE("calls that hang do so whatever a helper that is cut off would send to another") {
    const Exploration result = check_text(R"({"world": 2, "helpers": ["front end", "coordinator"]}
        {"rank": 0, "op": "barrier"}
        {"rank": 1, "op": "await", "name": "work", "peers": [0]}
        {"rank": 2, "op": "await", "name": "loads", "peers": [3]}
        {"rank": 3, "op": "cut"})");
    CHECK(result.verdict == Verdict::deadlock);
    CHECK(result.culprit_ranks == std::vector{1});
}

TEST_CASE("a cycle of waits for messages is blamed, and not the ranks whose calls it holds up") {
    const Exploration result = check_text(R"({"world": 3, "helpers": ["core"]}
        {"rank": 0, "op": "barrier"}
        {"rank": 1, "op": "await", "name": "work", "peers": [3]}
        {"rank": 2, "op": "await", "name": "work", "peers": [3]}
        {"rank": 3, "op": "await", "name": "reply", "peers": [2]})");
    CHECK(result.culprit_ranks == std::vector{2, 3});
}

TEST_CASE("reductions that differ are a mismatch") {
    const Exploration result = check_text(
        trace_text({"all_reduce reduction=sum", "all_reduce reduction=MAX", "all_reduce reduction=sum"}));
    CHECK(result.verdict == Verdict::mismatch);
    CHECK(result.culprit_ranks == std::vector{1});
    CHECK_THAT(result.findings.at(0).full_message(), has("differ in reduction") && has("all_reduce by max"));
}

TEST_CASE("the reductions change no verdict where there are threads") {
    std::map<Verdict, int> tally;
    for (unsigned seed = 0; seed < 150; ++seed) {
        const std::string text = random_threads(seed);
        const NcclSettings settings{.starts_in_host_order = seed % 7 == 0, .launches_block = seed % 11 == 0};
        const Verdict unreduced = check_text(text, settings, {.reduces = false}).verdict;
        INFO("seed " << seed << "\n" << text);
        REQUIRE(check_text(text, settings).verdict == unreduced);
        ++tally[unreduced];
    }
    for (const Verdict verdict : {Verdict::ok, Verdict::unsafe, Verdict::deadlock, Verdict::mismatch})
        CHECK(tally[verdict] >= 2);
}

}  // namespace rankcast::testing
