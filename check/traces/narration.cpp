#include "check/traces/narration.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/field.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

using Kind = CommEvent::Kind;

std::string operation_text(const CommCall& call, const Recording& recording) {
    std::string text = name_in(call_kind_names, call.kind);
    if (call.kind == CallKind::agree)
        return fmt::format("{} {} among {}", text, in_quotes(recording.names[call.tag]),
                           counted(call.count, "option"));
    if (call.count != CommCall::unrecorded) {
        text += " of " + (recording.has_types ? with_commas(call.count) + " " + name_in(value_type_names, call.type)
                                              : counted(call.count, "value"));
    }
    if (call.reduction > Reduction::sum) text += fmt::format(" by {}", name_in(reduction_names, call.reduction));
    if (call.has_root() && call.peer >= 0) text += fmt::format(" with root {}", call.peer);
    return text;
}

const char* direction(const CommCall& call) {
    return call.kind == CallKind::send ? "to" : "from";
}

bool is_decision(const CommEvent& event) {
    return event.kind == Kind::chose || event.kind == Kind::started_ahead || event.kind == Kind::launched_ahead;
}

/// Consecutive events that are told as one.
struct EventRun {
    CommEvent event;
    std::vector<int> ranks;
    int times = 1;
};

std::string event_run_text(EventRun event_run, const Recording& recording) {
    const CommCall& call = event_run.event.call;
    const bool is_of_all = event_run.event.kind == Kind::met || call.kind == CallKind::agree;
    std::vector<int>& ranks = event_run.ranks;
    if (is_of_all) ranks = recording.world.communicators[call.communicator].ranks;
    std::sort(ranks.begin(), ranks.end());
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
    const bool repeats = event_run.times > (is_of_all ? 1 : std::ssize(ranks));
    const std::string who = name_ranks(ranks, recording.helpers) + ": ";
    const std::string times = repeats ? fmt::format(", the last of {} like it", with_commas(event_run.times)) : "";
    if (event_run.event.kind == Kind::chose) {
        return fmt::format("{}the choice at {} goes to {}{}", who, recording.origins.label(call.origin),
                           in_quotes(recording.names[call.tag]), times);
    }
    const char* outcome = event_run.event.kind == Kind::started_ahead ? " starts on the GPU ahead of another kernel"
                          : event_run.event.kind == Kind::launched_ahead
                              ? " is launched ahead of another thread's work"
                          : event_run.event.kind == Kind::buffered ? " is buffered"
                                                                   : " completes";
    return who + describe_call(call, recording) + outcome + times;
}

/// Works backwards from the ranks that wait or are awaited: an event counts if one of its ranks does, and then all
/// of them do.
std::vector<CommEvent> relevant_events(const std::vector<CommEvent>& journal, const std::vector<Wait>& waits,
                                       const CommWorld& world) {
    std::vector<bool> counts(world.ranks);
    for (const Wait& wait : waits) {
        for (const int rank : wait.ranks) counts[rank] = true;
    }
    std::vector<CommEvent> events;
    for (std::size_t place = journal.size(); place-- > 0;) {
        const CommEvent* event = &journal[place];
        const std::array pair{event->rank, event->kind == Kind::transferred ? event->call.peer : event->rank};
        const std::span<const int> ranks = event->kind == Kind::met || event->call.kind == CallKind::agree
                                               ? world.communicators[event->call.communicator].ranks
                                               : std::span<const int>(pair);
        if (std::none_of(ranks.begin(), ranks.end(), [&](int rank) { return counts[rank]; })) continue;
        for (const int rank : ranks) counts[rank] = true;
        // The choice that follows an agreement tells of it.
        if (event->kind != Kind::met || event->call.kind != CallKind::agree) events.push_back(*event);
    }
    std::reverse(events.begin(), events.end());
    return events;
}

}  // namespace

std::string describe_call(const CommCall& call, const Recording& recording) {
    std::string text = operation_text(call, recording);
    if (call.is_transfer())
        text += fmt::format(" {} {}", direction(call), name_ranks({call.peer}, recording.helpers));
    text += " on " + in_quotes(recording.world.communicators[call.communicator].name);
    if (call.tag != 0 && call.kind != CallKind::agree) text += " in graph " + in_quotes(recording.names[call.tag]);
    return fmt::format("{} ({})", text, recording.origins.label(call.origin));
}

std::string describe_call_briefly(const RankCall& made, const Recording& recording) {
    const CommCall& call = made.call;
    std::string text = operation_text(call, recording);
    if (!call.is_transfer()) return text;
    return fmt::format("{} {} its own rank {} {}", text, direction(call), call.peer < made.rank ? "minus" : "plus",
                       std::abs(call.peer - made.rank));
}

std::vector<std::string> narrate(const std::vector<CommEvent>& journal, const std::vector<Wait>& waits,
                                 const Recording& recording) {
    constexpr std::size_t last_runs = 6;
    constexpr int most_earlier_decisions = 12;
    std::vector<EventRun> event_runs;
    for (const CommEvent& event : relevant_events(journal, waits, recording.world)) {
        const CommEvent* last = event_runs.empty() ? nullptr : &event_runs.back().event;
        if (last != nullptr && last->kind == event.kind && last->call.kind == event.call.kind &&
            last->call.communicator == event.call.communicator && last->call.peer == event.call.peer &&
            calls_agree(last->call, event.call)) {
            event_runs.back().event = event;
            ++event_runs.back().times;
        } else {
            event_runs.push_back({event});
        }
        event_runs.back().ranks.push_back(event.rank);
    }
    std::vector<std::string> lines;
    std::int64_t passed_over = 0;
    int decisions = 0;
    for (std::size_t index = 0; index < event_runs.size(); ++index) {
        const EventRun& event_run = event_runs[index];
        if (index + last_runs < event_runs.size() &&
            !(is_decision(event_run.event) && ++decisions <= most_earlier_decisions)) {
            passed_over += event_run.times;
            continue;
        }
        if (passed_over > 0)
            lines.push_back(fmt::format("({})", counted(std::exchange(passed_over, 0), "other event")));
        lines.push_back(event_run_text(event_run, recording));
    }
    return lines;
}

}  // namespace rankcast
