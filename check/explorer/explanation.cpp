#include "check/explorer/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "base/text.hpp"

namespace rankcast {
namespace {

std::string chain_text(const std::vector<int>& chain, const Helpers& helpers) {
    constexpr std::size_t most_at_each_end = 4;
    std::vector<std::string> names;
    for (std::size_t index = 0; index < chain.size(); ++index) {
        if (index < most_at_each_end || index + most_at_each_end >= chain.size()) {
            names.push_back(name_ranks({chain[index]}, helpers));
        } else if (index == most_at_each_end) {
            names.emplace_back("...");
        }
    }
    return fmt::format("{}", fmt::join(names, " -> "));
}

/// A send and a receive are meant to differ.
bool have_different_kinds(const std::vector<RankCall>& calls) {
    const CommCall& first = calls.front().call;
    return !first.is_transfer() && std::any_of(calls.begin(), calls.end(), [&](const RankCall& other) {
        return other.call.kind != first.kind;
    });
}

std::string differing_aspects(const std::vector<RankCall>& calls) {
    if (have_different_kinds(calls)) return "kind";
    const CommCall& first = calls.front().call;
    const auto differ_in = [&](auto member) {
        return std::any_of(calls.begin(), calls.end(),
                           [&](const RankCall& other) { return other.call.*member != first.*member; });
    };
    if (first.kind == CallKind::agree) return "name or options";
    std::vector<std::string> aspects;
    if (differ_in(&CommCall::count)) aspects.emplace_back("count");
    if (differ_in(&CommCall::type)) aspects.emplace_back("dtype");
    if (differ_in(&CommCall::reduction)) aspects.emplace_back("reduction");
    if (!first.is_transfer() && differ_in(&CommCall::peer)) aspects.emplace_back("root");
    if (differ_in(&CommCall::tag)) aspects.emplace_back("graph capture");
    return fmt::format("{}", fmt::join(aspects, " and "));
}

}  // namespace

void Explanation::set_waits(const std::vector<Wait>& unfolded, const std::vector<int>& culprits) {
    if (!culprits.empty()) chain = wait_chain(unfolded, culprits.front());
    waits = folded(unfolded);
}

std::string Explanation::lines() const {
    constexpr std::size_t most_waits = 24;
    std::string text;
    if (!events.empty())
        text += is_shortest ? "\n  The shortest sequence of events that leads to it:"
                            : "\n  One sequence of events that leads to it:";
    for (std::size_t index = 0; index < events.size(); ++index)
        text += fmt::format("\n    {}. {}", index + 1, events[index]);
    if (!waits.empty())
        text += !is_replayed     ? "\n  The pending calls lead to this:"
                : events.empty() ? "\n  From the start:"
                                 : "\n  Then:";
    std::size_t left_out = 0;
    for (std::size_t index = 0; index < waits.size(); ++index) {
        const Wait& wait = waits[index];
        // Ranks that wait for nobody are few kinds, and are often the cause.
        if (index >= most_waits && !wait.awaited.empty()) {
            ++left_out;
            continue;
        }
        text += fmt::format("\n    {}: {}", name_ranks(wait.ranks, helpers), wait.state);
        if (!wait.awaited.empty()) text += ", waiting for " + name_ranks(wait.awaited, helpers);
    }
    if (left_out > 0) text += fmt::format("\n    ... and {} more waits, which --json lists", left_out);
    if (chain.empty()) return text;
    return fmt::format("{}\n  Wait-for {}: {}", text, chain.front() == chain.back() ? "cycle" : "chain",
                       chain_text(chain, helpers));
}

Disagreement::Disagreement(const std::vector<RankCall>& calls,
                           const std::function<std::string(const RankCall&)>& describe)
    : differs_in_kind(have_different_kinds(calls)), aspect(differing_aspects(calls)) {
    std::map<std::tuple<CallKind, int, std::int64_t, ValueType, Reduction, int>, std::size_t> by_call;
    for (const RankCall& made : calls) {
        const CommCall& call = made.call;
        const auto [side, is_new] = by_call.try_emplace(
            {call.kind, call.peer, call.count, call.type, call.reduction, call.tag}, sides.size());
        if (is_new) sides.push_back({{}, {}, describe(made), describe(made), call});
        sides[side->second].ranks.push_back(made.rank);
    }
    const auto is_smaller = [](const Wait& a, const Wait& b) { return a.ranks.size() < b.ranks.size(); };
    const Wait& largest = *std::max_element(sides.begin(), sides.end(), is_smaller);
    const bool has_majority = std::count_if(sides.begin(), sides.end(),
                                            [&](const Wait& side) { return !is_smaller(side, largest); }) == 1;
    std::vector<int> others;
    for (Wait& side : sides) {
        if (&side == &largest) continue;
        append(others, side.ranks);
        side.awaited = largest.ranks;
    }
    std::sort(others.begin(), others.end());
    sides[&largest - sides.data()].awaited = culprits = others;
    if (!has_majority) append(culprits, largest.ranks);
    std::sort(culprits.begin(), culprits.end());
    culprits.erase(std::unique(culprits.begin(), culprits.end()), culprits.end());
}

Finding budget_finding(std::int64_t states) {
    return {"search-budget", Severity::warning,
            fmt::format("No hang was found in {}, but the search reached its limit before it had tried everything",
                        counted(states, "state")),
            "raise --max-states, or check fewer ranks or choices at a time"};
}

}  // namespace rankcast
