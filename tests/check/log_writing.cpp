#include "tests/check/log_writing.hpp"

#include <fmt/format.h>

#include "base/field.hpp"
#include "base/text.hpp"

namespace rankcast::testing {
namespace {

std::string torch_prefix(int rank) {
    return fmt::format("[rank{}]:[E312 09:30:01.123456789 ProcessGroupNCCL.cpp:629] ", rank);
}

std::string launcher_prefix(std::size_t launcher, std::size_t rank) {
    const std::vector<std::string> prefixes{
        "",
        fmt::format("{:2}: ", rank),
        fmt::format("{}: [default{}]:", rank / 4, rank % 4),
        fmt::format("[1,{}]<stderr>:", rank),
        fmt::format("[rank{}]:", rank % 4),
        fmt::format("\x1b[36m(RayWorkerWrapper pid={}, ip=10.0.0.{})\x1b[0m ", 700 + rank, rank / 4),
        "2026-03-12T09:30:01.123456789Z ",
        fmt::format("[pod/train-{}/main] ", rank / 4)};
    return prefixes[launcher % prefixes.size()];
}

}  // namespace

std::string time_out_line(const Speaker& speaker, int seq, const std::string& op, int values) {
    return fmt::format(
        "{0}[Rank {1}] Watchdog caught collective operation timeout: WorkNCCL(SeqNum={2}, OpType={3}, NumelIn={4}, "
        "NumelOut={4}, Timeout(ms)=600000) ran for 600017 milliseconds before timing out.\n",
        torch_prefix(speaker.rank), speaker.member, seq, op, values);
}

std::string time_out_lines(const Speaker& speaker, int seq, const std::string& op, int values) {
    return time_out_line(speaker, seq, op, values) +
           fmt::format(
               "{0}[{1} Rank {2}]  failure detected by watchdog at work sequence id: {3} PG status: last enqueued "
               "work: {3}, last completed work: {4}\n",
               torch_prefix(speaker.rank), speaker.group, speaker.member, seq, seq == 1 ? -1 : seq - 1);
}

std::string dump_signal_line(int rank, int enqueued, int completed) {
    return fmt::format(
        "{}[PG ID 0 PG GUID 0(default_pg) Rank {}] Received a dump signal due to a collective timeout from  rank 0 "
        "and we will try our best to dump the debug info. Last enqueued NCCL work: {}, last completed NCCL work: "
        "{}.This is most likely\n",
        torch_prefix(rank), rank, enqueued, completed);
}

std::string NcclEnd::line(const std::string& message) const {
    // Containers give the processes of different hosts the same ids.
    return fmt::format("gpu-{}:{}:{} [{}] NCCL INFO {}\n", rank / 4, 90 + rank % 4, 400 + communicator,
                       3 - rank % 4, message);
}

std::string NcclEnd::address() const {
    return fmt::format("{:#x}", 0x55aa00 + 16 * (rank % 4 + communicator));
}

std::string NcclEnd::created() const {
    const std::string words = fmt::format(
        "ncclCommInitRank comm {} rank {} nranks {} cudaDev {} nvmlDev 0 busId 1b000 commId {:#x} - Init ",
        address(), member, size, 3 - rank % 4, 0xfeed00 + communicator);
    return line(words + "START") + line(words + "COMPLETE");
}

std::string NcclEnd::call(const std::string& op, int values, int root, int launches, int stream) const {
    return line(
        fmt::format("{}: opCount {:x} sendbuff 0x7f00 recvbuff (nil) count {} datatype 7 op 0 root {} comm {} "
                    "[nranks={}] stream {:#x}",
                    op, launches, values, root, address(), size, 0x6600 + stream));
}

std::string as_launched(const std::vector<std::string>& by_rank, std::mt19937& random) {
    const std::size_t launcher = random();
    const std::string ending = random() % 2 == 0 ? "\n" : "\r\n";
    std::vector<std::string_view> rests(by_rank.begin(), by_rank.end());
    std::string log;
    while (std::any_of(rests.begin(), rests.end(), [](std::string_view rest) { return !rest.empty(); })) {
        const std::size_t rank = random() % rests.size();
        if (rests[rank].empty()) continue;
        if (random() % 8 == 0) log += "{'loss': 0.25, 'note': '\xff'}" + ending;
        log += launcher_prefix(launcher, rank);
        if (random() % 8 == 0) log += "\r 12%|█▎  | 3/25 [00:04<00:31,  1.41s/it]";
        log += std::string(take_line(rests[rank])) + ending;
    }
    return log;
}

RecordCheck check_log_text(const std::string& text) {
    HangLog log;
    log.add_file("job.log", text);
    return check_log(log, {}, {});
}

std::string outcome_of(const RecordCheck& check) {
    std::string outcome = name_in(verdict_names, check.exploration.verdict);
    const bool blames_ranks =
        check.exploration.verdict != Verdict::fails || !check.exploration.culprit_ranks.empty();
    if (check.exploration.verdict > Verdict::unknown && blames_ranks &&
        check.exploration.findings.front().ranks != check.exploration.culprit_ranks)
        return "the finding names other ranks than the culprits";
    for (const int rank : check.exploration.culprit_ranks) outcome += fmt::format(" {}", rank);
    return outcome;
}

std::string outcome_for(const std::string& text) {
    return outcome_of(check_log_text(text));
}

std::string findings_of(const RecordCheck& check) {
    std::string text;
    for (const Finding& finding : check.exploration.findings)
        text += fmt::format("{}: {}\n{}\n", finding.id, finding.full_message(), finding.fix);
    return text;
}

}  // namespace rankcast::testing
