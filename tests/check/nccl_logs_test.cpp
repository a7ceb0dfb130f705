#include <fmt/format.h>

#include "tests/check/log_writing.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

enum class Planted { nothing, other_size, other_kind, left_early, left_early_and_timed_out };

/// Rounds of an all-reduce of all, a broadcast in each half, whose members count backwards, and a ring of
/// transfers. The fault is in the last all-reduce.
std::vector<std::string> job_lines(int ranks, int rounds, int odd, Planted fault, bool counts_launches) {
    const int half = ranks / 2;
    std::vector<std::string> by_rank(ranks);
    for (int rank = 0; rank < ranks; ++rank) {
        const NcclEnd world{rank, ranks};
        const NcclEnd side{rank, half, half - 1 - rank % half, 1 + rank / half};
        std::string& lines = by_rank[rank] = world.created() + side.created();
        for (int round = 0; round < rounds; ++round) {
            const int launches = counts_launches ? 2 * round : 0;
            lines += world.call("AllReduce", 100 + round, 0, launches) + side.call("Broadcast", 8, 1, 0, 1) +
                     world.call("Send", 1 << 24, (rank + 1) % ranks, launches + (counts_launches ? 1 : 0)) +
                     world.call("Recv", 1 << 24, (rank + ranks - 1) % ranks, launches + (counts_launches ? 1 : 0));
        }
        const bool is_odd = rank == odd;
        if (is_odd && fault >= Planted::left_early) continue;
        lines += world.call(is_odd && fault == Planted::other_kind ? "AllGather" : "AllReduce",
                            is_odd && fault == Planted::other_size ? 9 : 8);
        if (fault == Planted::left_early_and_timed_out) lines += time_out_lines({rank}, rounds + 1);
    }
    return by_rank;
}

const NcclEnd first{0};
const NcclEnd second{1};
const std::string pair_created = first.created() + second.created();

}  // namespace

TEST_CASE("a fault planted in NCCL's lines is found under any launcher and interleaving, and no cut adds one") {
    const int seed = GENERATE(range(0, 150));
    std::mt19937 random(seed);
    const int ranks = 4 + 2 * static_cast<int>(random() % 4);
    const int odd = static_cast<int>(random() % ranks);
    const auto fault = static_cast<Planted>(seed % 5);
    const std::string log = as_launched(job_lines(ranks, 1 + seed % 11, odd, fault, seed % 2 == 0), random);
    const std::string outcome = fault == Planted::nothing || fault == Planted::left_early ? "unknown"
                                : fault == Planted::left_early_and_timed_out ? fmt::format("deadlock {}", odd)
                                                                             : fmt::format("mismatch {}", odd);
    CAPTURE(seed);
    const RecordCheck check = check_log_text(log);
    CHECK(outcome_of(check) == outcome);
    CHECK_THAT(findings_of(check), !has("log-lines-unread"));
    if (fault == Planted::left_early) CHECK_THAT(findings_of(check), has(fmt::format("waiting for rank {}.", odd)));
    CHECK(outcome_for(log + log) == outcome);
    for (int cut = 0; cut < 4 && fault != Planted::left_early_and_timed_out; ++cut) {
        const std::size_t at = random() % log.size();
        CAPTURE(at);
        for (const std::string& part : {outcome_for(log.substr(0, at)), outcome_for(log.substr(at))})
            CHECK((part == "unknown" || part == outcome || (part == "mismatch" && outcome != "unknown")));
    }
}

TEST_CASE("communicators used in opposite orders hang, wherever the log ends") {
    const NcclEnd first_other{0, 2, 0, 1};
    const NcclEnd second_other{1, 2, 1, 1};
    const std::string start = pair_created + first_other.created() + second_other.created();
    const auto crossed = [&](int stream) {
        return start + first.call("AllReduce") + first_other.call("AllReduce", 8, 0, 0, stream) +
               second_other.call("AllReduce", 8, 0, 0, stream) + second.call("AllReduce");
    };
    CHECK(outcome_for(crossed(0) + first.call("Broadcast")) == "deadlock 0 1");
    CHECK(outcome_for(crossed(1)) == "unsafe 0 1");
    CHECK(outcome_for(start + first.call("AllReduce") + second_other.call("AllReduce")) == "unknown");
}

TEST_CASE("transfers in a row are one group unless opCount shows a launch between them") {
    const auto exchange = [](int later_launches) {
        return pair_created + first.call("Send", 1 << 24, 1, 9) + first.call("Recv", 1 << 24, 1, later_launches) +
               second.call("Send", 1 << 24, 0, 9) + second.call("Recv", 1 << 24, 0, later_launches);
    };
    CHECK(outcome_for(exchange(9)) == "unknown");
    CHECK(outcome_for(exchange(10)) == "deadlock 0 1");
}

TEST_CASE("a split with no id is known by its parent and colour, and its peers count within it") {
    std::string log;
    for (int rank = 0; rank < 4; ++rank) {
        const NcclEnd world{rank, 4};
        const NcclEnd part{rank, 2, rank / 2, 1};
        log += world.created() +
               part.line(
                   fmt::format("ncclCommSplit comm {} rank {} nranks 2 cudaDev {} nvmlDev 0 busId 1b000 parent {} "
                               "splitCount 1 color {} key 0 - Init COMPLETE",
                               part.address(), part.member, 3 - rank, world.address(), rank % 2)) +
               part.call(rank < 2 ? "Send" : "Recv", rank == 3 ? 9 : 8, 1 - part.member);
    }
    CHECK(outcome_for(log) == "mismatch 1 3");
}

TEST_CASE("lost lines do not shift a rank's calls into a mismatch") {
    const std::string others = pair_created + second.call("AllReduce") + second.call("Broadcast");
    const std::string lost = first.call("AllReduce");
    CHECK(outcome_for(others + first.call("Broadcast")) == "mismatch 0 1");
    const auto [remains, cause] = GENERATE_COPY(table<std::string, std::string>({
        {lost.substr(0, 70) + "\n", "job.log:7"},
        {lost.substr(70), "job.log:7"},
        {"gpu" + lost.substr(5), "job.log:7"},
        {std::string(lost.size(), '\0'), "job.log:7"},
        {second.call("Reduce").insert(lost.size() - 4, " [repeated 2x across cluster]"), "RAY_DEDUP_LOGS=0"},
    }));
    const RecordCheck check = check_log_text(others + remains + first.call("Broadcast"));
    CHECK(outcome_of(check) == "unknown");
    CHECK_THAT(findings_of(check), has(cause));
    CHECK(outcome_for(others + "Loading" + lost + first.call("Broadcast")) == "unknown");
}

TEST_CASE("a rank that is behind is not blamed if it may be waiting too") {
    const std::string behind = first.call("AllReduce") + second.call("AllReduce") + first.call("AllReduce");
    CHECK(outcome_for(pair_created + behind + time_out_lines({0}, 2)) == "deadlock 1");
    CHECK(outcome_for(pair_created + behind + time_out_lines({0}, 1) + time_out_lines({1}, 1)) == "unknown");
    // Rank 0 is stuck in the first of its two calls, which rank 1 made too.
    std::string two_pending = time_out_lines({0}, 1);
    two_pending.replace(two_pending.find("enqueued work: 1"), 16, "enqueued work: 2");
    CHECK(outcome_for(pair_created + behind + two_pending) == "unknown");
    const NcclEnd of_three{0, 3};
    const NcclEnd late{1, 3};
    const RecordCheck check =
        check_log_text(of_three.created() + late.created() + of_three.call("AllReduce") + late.call("AllReduce") +
                       of_three.call("AllReduce") + time_out_lines({0}, 1));
    CHECK(outcome_of(check) == "unknown");
    CHECK_THAT(findings_of(check), has("2 of the 3 ranks"));
}

TEST_CASE("processes that no one communicator holds are numbered by their launcher, or not at all") {
    std::string plain;
    std::string labelled;
    for (int rank = 0; rank < 4; ++rank) {
        const NcclEnd end{rank, 2, rank % 2, rank / 2};
        const std::string lines = end.created() + end.call("AllReduce", rank == 3 ? 9 : 8);
        plain += lines;
        labelled += fmt::format("{}: {}", rank, lines);
    }
    CHECK(outcome_for(labelled) == "mismatch 2 3");
    CHECK_THAT(findings_of(check_log_text(plain)), has("several runs") && has("srun --label"));
}

TEST_CASE("the communicators of TP and PP number an engine's ranks, and are one run") {
    const int tp = GENERATE(2, 4);
    const int pp = GENERATE(2, 3);
    const auto log_with = [&](int odd, const char* process) {
        std::string log;
        for (int rank = 0; rank < tp * pp; ++rank) {
            const std::string head =
                fmt::format("node{}:{}{}:1 [{}] NCCL INFO ", rank / 4, process, rank, rank % 4);
            const auto created = [&](int address, int member, int size, int id) {
                return fmt::format(
                    "{}comm {:#x} rank {} nranks {} cudaDev {} busId {} commId 0x{}{} - Init COMPLETE\n", head,
                    address, member, size, rank % 4, 10 + rank % 4, process, id);
            };
            log += created(1, rank % tp, tp, 100 + rank / tp) + created(2, rank % tp, tp, 200 + rank / tp) +
                   created(3, rank / tp, pp, 300 + rank % tp);
            if (odd < 0) continue;
            log += fmt::format(
                "{}AllReduce: opCount 0 sendbuff 0x1 recvbuff 0x1 count {} datatype 7 op 0 root 0 "
                "comm 0x1 [nranks={}] stream 0x5\n",
                head, rank == odd ? 9 : 8, tp);
        }
        return log;
    };
    const std::string healthy = log_with(-1, "7");
    for (std::size_t end = healthy.find('\n'); end != std::string::npos; end = healthy.find('\n', end + 1))
        CHECK_THAT(findings_of(check_log_text(healthy.substr(0, end + 1))), !has("several runs"));
    CHECK_THAT(findings_of(check_log_text(healthy)), !has("log-lacks-global-ranks"));
    CHECK_THAT(findings_of(check_log_text(healthy + log_with(-1, "8"))), has("several runs"));
    CHECK(outcome_for(log_with(tp + 1, "7")) == (tp == 2 ? "mismatch 2 3" : "mismatch 5"));
}

TEST_CASE("ranks that are all in their first collective point at the path between them") {
    const auto channels = [](const std::string& transport) {
        return pair_created + first.line("Channel 00/0 : 0[0] -> 1[1] " + transport);
    };
    const std::string p2p = channels("via P2P/CUMEM");
    const auto both_in = [](int seq) { return time_out_lines({0}, seq) + time_out_lines({1}, seq); };
    const auto first_id = [](const std::string& log) { return check_log_text(log).exploration.findings.at(0).id; };
    const RecordCheck check = check_log_text(p2p + both_in(1));
    CHECK(outcome_of(check) == "unknown");
    CHECK(check.exploration.findings.at(0).id == "pcie-acs");
    CHECK_THAT(findings_of(check), has("Every rank") && has("NCCL_P2P_DISABLE=1") && has("line 5"));
    CHECK_THAT(findings_of(check_log_text(both_in(1))), has("pcie-acs") && has("does not show whether NCCL went"));
    CHECK_THAT(findings_of(check_log_text(time_out_lines({1}, 1))), has("whether the others were in it"));
    CHECK(first_id(p2p + first.call("AllReduce", 1) + second.call("AllReduce", 1)) == "pcie-acs");
    CHECK(first_id("INFO 03-02 10:00:01 pynccl.py:69] vLLM is using nccl==2.21.5\n" + p2p) == "pcie-acs");
    CHECK(first_id(channels("via SHM/direct/direct") + both_in(1)) == "first-collective-stuck");
    CHECK(first_id(channels("[receive] via NET/Socket/0") + both_in(1)) == "first-collective-stuck");

    for (const std::string& other :
         {p2p, p2p + both_in(2), p2p + time_out_lines({0}, 1) + dump_signal_line(1, 1, 1),
          p2p + time_out_lines({0}, 1) + dump_signal_line(1, -1, -1),
          p2p + first.call("AllReduce") + second.call("AllReduce") + "INFO:     Application startup complete.\n"})
        CHECK_THAT(findings_of(check_log_text(other)), !has("P2P_DISABLE"));
}

TEST_CASE("a log with no calls says how to record them, and one that ends in set-up says so") {
    CHECK_THAT(findings_of(check_log_text(pair_created)), has("NCCL_DEBUG_SUBSYS=INIT,COLL,DESTROY"));
    const std::string begun = first.created().substr(0, first.created().find('\n') + 1);
    CHECK_THAT(findings_of(check_log_text(begun)), has("rank 0 still creating") && has("1 of its 2 ranks"));
}

}  // namespace rankcast::testing
