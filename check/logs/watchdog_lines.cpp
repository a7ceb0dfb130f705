#include "check/logs/watchdog_lines.hpp"

#include <algorithm>

#include "base/field.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

/// From `_REDUCE_SCATTER_BASE`, `ALLREDUCE_COALESCED` or `SEND`.
TorchCall call_named(std::string_view name, std::int64_t seq) {
    using enum CallKind;
    const std::string key = name_key(name);
    // reduce_scatter comes before reduce, with which it starts.
    for (const CallKind kind :
         {all_reduce, all_gather, reduce_scatter, all_to_all, barrier, broadcast, reduce, gather, scatter}) {
        const std::string ours = name_in(call_kind_names, kind);
        if (key.starts_with(name_key(ours))) return {seq, ours, kind};
    }
    return {seq, lower_case(name)};
}

std::optional<std::size_t> read_time_out(const LogLine& line, std::size_t from, WatchdogMessage& message) {
    static const Regex pattern(
        R"(\G(?:[\w ]{1,20} watchdog thread terminated with exception: \[Rank \d{1,9}\] )?)"
        R"((?:Watchdog caught collective operation timeout:|Work) WorkNCCL\(SeqNum=(?<seq>\d{1,15}), )"
        R"(OpType=(?<op>\w{1,40}), (?:NumelIn=(?<in>-?\d{1,20}), NumelOut=(?<out>-?\d{1,20}), |T))");
    const std::optional<RegexMatch> match = pattern.find(line.text, from);
    if (!match) return std::nullopt;
    TorchCall call = call_named((*match)["op"], match->number("seq").value_or(0));
    const bool sizes_may_differ =
        (call.collective && !has_one_size(*call.collective)) || (*match)["op"].ends_with("SPARSE");
    // A batch has no size, and prints -1 as an unsigned number.
    const std::int64_t count =
        match->number(call.collective == CallKind::reduce_scatter ? "out" : "in").value_or(-1);
    if (!sizes_may_differ && count >= 0 && count <= largest_call_count) call.count = count;
    message.failed_seq = call.seq;
    message.timed_out = std::move(call);
    return match->end;
}

/// Unset for a number that no job gets to, which is what some releases print before they first set a counter.
std::optional<std::int64_t> counter_in(const RegexMatch& match, const char* name) {
    constexpr std::int64_t most_calls = 100'000'000'000;
    // None is -1, which some releases print as an unsigned number.
    if (match[name] == "-1" || match[name] == "18446744073709551615") return 0;
    const std::optional<std::int64_t> counter = match.number(name);
    return counter <= most_calls ? counter : std::nullopt;
}

/// The counters that PyTorch prints while all is well are passed over, since they are not those of the standstill.
std::optional<std::size_t> read_counters(const LogLine& line, std::size_t from, WatchdogMessage& message) {
    static const Regex pattern(
        R"(\G(?:(?:Exception \(either an error or timeout\) detected by watchdog at work|Timeout at NCCL work|)"
        R"(failure detected by watchdog at work sequence id): (?<seq>\d{1,15})(?:,| PG status:) last|)"
        R"(Received a [^\[]{1,250}?Last) enqueued (?:NCCL )?work: (?<enqueued>-1|\d{1,20}), )"
        R"((?:last started work: [^,]{1,60}, )?last completed (?:NCCL )?work: (?<completed>-1|\d{1,20}))");
    const std::optional<RegexMatch> match = pattern.find(line.text, from);
    if (!match) return std::nullopt;
    const std::optional<std::int64_t> failed_seq = match->number("seq");
    const bool may_lack_digits = line.ends_file && match->end == line.text.size();
    if (may_lack_digits && counter_in(*match, "completed") != failed_seq.value_or(0) - 1) return std::nullopt;
    message.failed_seq = failed_seq;
    message.enqueued = counter_in(*match, "enqueued");
    message.completed = counter_in(*match, "completed");
    // More cannot have completed than was enqueued, and nothing tells which of the two is wrong.
    if (message.enqueued && message.completed > message.enqueued)
        message.enqueued = message.completed = std::nullopt;
    return match->end;
}

std::vector<int> members_in(std::string_view list, const LogLine& line) {
    std::vector<int> members;
    for (const std::string& member : split(list, ',')) {
        if (!member.empty()) members.push_back(line.as_rank(parse_integer(member)));
    }
    return members;
}

}  // namespace

void WatchdogLines::read(const LogLine& line) {
    const auto count = [&] { return messages.size() + reports.size() + bare_timeouts.size() + unread.size(); };
    const std::size_t known = count();
    read_messages(line);
    read_bare_timeout(line);
    read_report_line(line);
    if (count() > known) hidden_repeats = std::max(hidden_repeats, line.hidden_repeats());
}

bool WatchdogLines::has_timeout() const {
    return !reports.empty() || !bare_timeouts.empty() || has_nameless_timeout ||
           std::ranges::any_of(messages,
                               [](const WatchdogMessage& message) { return message.timed_out.has_value(); });
}

void WatchdogLines::read_bare_timeout(const LogLine& line) {
    static const Regex pattern(R"((?:\[rank(?<rank>\d{1,9})\]: ?\[?[EWIF][^\[\]]{0,100}\] {1,4})?)"
                               R"(\[TC\]\[rank=(?<member>\d{1,9})\]\[name=(?<group>[^\]]{0,100})\] )"
                               R"((?:Operation timed out after|Aborting process on rank \d{1,9} due to timeout))");
    if (line.text.find("timeout: NCCL operation timed out") != std::string_view::npos) has_nameless_timeout = true;
    if (line.text.find("TC][rank=") == std::string_view::npos) return;
    for (auto match = pattern.find(line.text); match; match = pattern.find(line.text, match->end)) {
        BareTimeout timeout{line.origin, std::nullopt, line.as_rank(match->number("member")),
                            printable((*match)["group"])};
        if (!(*match)["rank"].empty()) timeout.rank = line.as_rank(match->number("rank"));
        if (timeout.group == "0") timeout.rank = timeout.member;  // the default group
        bare_timeouts.push_back(std::move(timeout));
    }
}

void WatchdogLines::read_messages(const LogLine& line) {
    // The rank counts only right before the severity: torchrun's `--role rank` puts the local rank further ahead.
    static const Regex head_pattern(R"((?:\[rank(?<rank>\d{1,9})\]: ?\[?[EWIF][^\[\]]{0,100}\] {1,4})?)"
                                    R"(\[(?:PG (?:ID \d{1,9} PG GUID (?<guid>[\w:.-]{1,100})|(?<number>\w{1,64})))"
                                    R"((?: ?\((?<description>[^()]{0,100})\))? )?Rank (?<member>\d{1,9})\] {0,4})");
    int expected = line.occurrences("caught collective operation timeout") + line.occurrences("ast enqueued ") -
                   line.occurrences("periodically: last enqueued ") -
                   line.occurrences("timeout: NCCL operation timed out");
    if (expected == 0 && line.occurrences("timed out in blocking wait") == 0) return;
    std::size_t from = 0;
    while (const std::optional<RegexMatch> found = head_pattern.find(line.text, from)) {
        const RegexMatch& head = *found;
        WatchdogMessage message{line.origin};
        std::optional<std::size_t> end = read_time_out(line, head.end, message);
        if (!end) {
            end = read_counters(line, head.end, message);
            if (end && !(message.enqueued && message.completed)) impossible.push_back(line.origin);
        }
        from = end.value_or(head.end);
        if (!end) continue;
        if (!head["rank"].empty()) message.rank = line.as_rank(head.number("rank"));
        message.member = line.as_rank(head.number("member"));
        message.has_guid = !head["guid"].empty();
        message.group = head[message.has_guid ? "guid" : "number"];
        message.description = head["description"];
        messages.push_back(std::move(message));
        --expected;
    }
    if (expected > 0) unread.push_back(line.origin);
}

void WatchdogLines::read_report_line(const LogLine& line) {
    static const Regex opening(
        R"(\[(?<member>\d{1,9})\] Timeout at collective: (?<op>\w{1,40}), #(?<seq>\d{1,15}))");
    static const Regex heading(R"(#(?<seq>\d{1,15}) (?:started|finished) ranks:)");
    static const Regex entry_pattern(R"(\[(?<members>[\d, ]++)\] (?:(?<never>are the lagging ranks)|)"
                                     R"(finished collective #(?<finished>\d{1,15}),|)"
                                     R"(joined but didn.{1,3}t finish collective #(?<joined>\d{1,15}) |)"
                                     R"((?<state>started|finished) (?<op>\w{4,40})))");
    if (const std::optional<RegexMatch> match = opening.find(line.text)) {
        if (line.ends_file && match->end == line.text.size()) return unread.push_back(line.origin);
        open_reports_[line.label()] = {reports.size()};
        return reports.push_back({line.origin, line.as_rank(match->number("member")),
                                  call_named((*match)["op"], match->number("seq").value_or(0))});
    }
    const std::optional<RegexMatch> listed = entry_pattern.find(line.text);
    const std::optional<RegexMatch> snapshot = listed ? std::nullopt : heading.find(line.text);
    if (!listed && !snapshot) return;
    const auto open = open_reports_.find(line.label());
    if (open == open_reports_.end()) {
        // Users' own lines can look like those of a snapshot.
        if (listed && (*listed)["state"].empty()) unread.push_back(line.origin);
        return;
    }
    if (snapshot) open->second.snapshot_seq = snapshot->number("seq").value_or(0);
    if (!listed) return;
    const RegexMatch& match = *listed;
    DesyncReport::Entry entry{line.origin, members_in(match["members"], line),
                              match.number("finished").value_or(match.number("joined").value_or(0)),
                              match["joined"].empty()};
    if (!match["state"].empty()) {
        const TorchCall call = call_named(match["op"], open->second.snapshot_seq);
        const bool is_call = call.collective || call.op == "send" || call.op == "recv" || call.op == "coalesced";
        if (call.seq == 0 || !is_call) return;
        entry.seq = call.seq;
        entry.has_finished = match["state"] == "finished";
        // Cut short, REDUCE_SCATTER would be another call.
        if (!line.ends_file || match.end < line.text.size()) entry.call = call;
    }
    reports[open->second.index].entries.push_back(std::move(entry));
}

}  // namespace rankcast
