#include "check/traces/signal_waits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.hpp"

namespace rankcast {
namespace {

Wait signal_wait_of(int thread, const TraceRun& run, const OperationTrace& trace) {
    const Recording& recording = trace.recording;
    const ScriptThread& waiter = trace.threads[thread];
    const Script::Statement& statement = *run.statement_of(thread);
    const std::span<const int> operands = trace.scripts[waiter.rank].operands_of(statement);
    std::set<int> awaited(operands.begin() + 2, operands.end());
    if (const int giver = trace.signals.at(operands[0]).thread; giver != Signal::never_given)
        awaited = {trace.threads[giver].rank};
    if (awaited.empty()) awaited = {waiter.rank};
    const std::string state =
        fmt::format("blocked on {}{} ({})",
                    operands[1] == 0 ? "signal " + in_quotes(recording.names[operands[0]])
                                     : printable(recording.names[operands[1]]),
                    waiter.name == 0 ? "" : " in thread " + in_quotes(recording.names[waiter.name]),
                    recording.origins.label(statement.origin));
    return {{waiter.rank}, {awaited.begin(), awaited.end()}, state, state};
}

}  // namespace

std::vector<Wait> waits_behind_calls(const std::vector<Wait>& waits) {
    std::vector<Wait> behind;
    std::vector<bool> is_taken(waits.size());
    std::set<int> awaited;
    for (std::size_t before = waits.size() + 1; before != behind.size();) {
        before = behind.size();
        for (std::size_t index = 0; index < waits.size(); ++index) {
            const Wait& wait = waits[index];
            if (is_taken[index] || (!wait.call && !awaited.contains(wait.ranks.front()))) continue;
            is_taken[index] = true;
            behind.push_back(wait);
            awaited.insert(wait.awaited.begin(), wait.awaited.end());
        }
    }
    return behind.empty() ? waits : behind;
}

void add_signal_waits(const TraceRun& run, const OperationTrace& trace, std::vector<Wait>& waits) {
    std::vector<Wait> on_own_threads;
    for (int thread = 0; thread < std::ssize(trace.threads); ++thread) {
        if (!run.is_awaiting(thread)) continue;
        Wait wait = signal_wait_of(thread, run, trace);
        (wait.awaited == wait.ranks ? on_own_threads : waits).push_back(std::move(wait));
    }
    // A wait for one of its own threads says nothing new, if that thread's wait is told or its record ends.
    std::set<int> told;
    for (const Wait& wait : waits) told.insert(wait.ranks.begin(), wait.ranks.end());
    for (Wait& wait : on_own_threads) {
        if (!told.contains(wait.ranks.front()) && !run.is_cut_off(wait.ranks.front()))
            waits.push_back(std::move(wait));
    }
}

std::vector<int> find_culprits_among_signals(const std::vector<Wait>& waits, int first_helper) {
    const std::vector<Wait> relevant = waits_behind_calls(waits);
    std::set<int> in_calls;
    std::set<int> missed;
    for (const Wait& wait : relevant) {
        if (!wait.call) continue;
        in_calls.insert(wait.ranks.begin(), wait.ranks.end());
        missed.insert(wait.awaited.begin(), wait.awaited.end());
    }
    std::vector<int> culprits = find_wait_culprits(relevant);
    // No call is in the cycle, so the calls only suffer from it.
    if (std::ranges::none_of(culprits, [&](int rank) { return in_calls.contains(rank); })) return culprits;
    std::vector<int> absent = culprits;
    std::erase_if(absent, [&](int rank) { return !missed.contains(rank) || in_calls.contains(rank); });
    if (absent.empty()) return culprits;
    // A helper that misses its call is most often waiting for the ranks that are stuck.
    if (absent.front() < first_helper) std::erase_if(absent, [&](int rank) { return rank >= first_helper; });
    return absent;
}

}  // namespace rankcast
