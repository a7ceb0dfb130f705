#include "check/logs/server_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

/// The first errors are the ones that count. Unknown ones get only half, so that they cannot crowd out a known one.
constexpr std::size_t most_events = 2000;

int ready_stage() {
    static const int stage = signature_named("ready").stage;
    return stage;
}

std::string process_name_in(const LineParts& parts) {
    const bool tells_ranks_apart =
        parts.place.tp || parts.place.pp || parts.place.dp || parts.process_name.find("rank=") != std::string::npos;
    const std::string& name = parts.process_name;
    if (tells_ranks_apart || name == "APIServer" || name == "EngineCore") return name;
    if (!parts.process_id.empty())
        return fmt::format("{}{}pid={}", name, name.empty() ? "" : " ", parts.process_id);
    if (parts.place.rank) return fmt::format("rank {}", *parts.place.rank);
    return parts.task.empty() ? "" : fmt::format("task {}", trimmed(parts.task));
}

}  // namespace

bool ServerRun::is_ready() const {
    return stage >= ready_stage();
}

bool ServerRun::has_failed() const {
    return has_died_ || std::ranges::any_of(events_, [&](const auto& entry) {
               const LogEvent& event = entry.second;
               return event.role <= LineRole::symptom && !event.is_overtaken &&
                      (!event.is_unknown_exception() || (event.is_raw && stage >= 0));
           });
}

std::vector<LogEvent> ServerRun::events() const {
    std::vector<LogEvent> ordered;
    ordered.reserve(events_.size());
    for (const auto& [key, event] : events_) ordered.push_back(event);
    std::ranges::sort(ordered, {}, [](const LogEvent& event) { return std::pair(event.origin, event.role); });
    return ordered;
}

std::optional<int> ServerRun::rank_of(const LogEvent& event) const {
    return event.named_rank ? event.named_rank : rank_of(processes[event.process]);
}

std::optional<int> ServerRun::rank_of(const ServerProcess& process) const {
    const WorkerPlace& at = process.place;
    if (at.rank || !process.is_worker || !(at.tp || at.pp || at.dp)) return at.rank;
    // SGLang's TP index runs across the replicas that share a world, and other replicas each have their own.
    const int dp = engine == LoggingEngine::sglang ? 0 : at.dp.value_or(0);
    const int pp = at.pp.value_or(0);
    const bool needs_tp_size = at.tp && (pp > 0 || dp > 0);
    const bool needs_pp_size = at.pp && dp > 0;
    if ((needs_tp_size && !tp_size) || (needs_pp_size && !pp_size)) return std::nullopt;
    const std::int64_t stage_index = std::int64_t{dp} * (needs_pp_size ? pp_size.value_or(1) : 1) + pp;
    const std::int64_t rank = stage_index * (needs_tp_size ? tp_size.value_or(1) : 1) + at.tp.value_or(0);
    return rank < limits::ranks_in_trace ? std::optional(static_cast<int>(rank)) : std::nullopt;
}

int ServerRun::process_of(const LineParts& parts) {
    const std::string name = process_name_in(parts);
    // vLLM renames a worker once it knows its place, so its id is what stays.
    const std::string key = parts.task + (parts.process_id.empty() ? name : parts.process_id);
    if (std::ssize(processes) >= limits::ranks_in_trace && !processes_by_key_.contains(key)) return 0;
    const auto [entry, is_new] = processes_by_key_.try_emplace(key, processes.size());
    if (is_new) processes.emplace_back();
    ServerProcess& process = processes[entry->second];
    const WorkerPlace& at = parts.place;
    if (is_new || at.tp || at.pp || at.dp) {
        process.name = name;
        process.place = {process.place.rank, at.tp, at.pp, at.dp};
    }
    if (at.rank) process.place.rank = at.rank;
    const std::string& label = parts.process_name;
    process.is_front_end |= lower_case(label).starts_with("apiserver");
    process.is_worker |= at.rank || at.tp || at.pp || label.find("Worker") != std::string::npos;
    return entry->second;
}

void ServerRun::add(LogEvent event) {
    has_died_ |= event.role == LineRole::death;
    const std::tuple key(event.signature, event.role, event.process, event.named_rank,
                         event.is_unknown_exception() ? event.text : "");
    event.last_origin = event.origin;
    if (const auto known = events_.find(key); known != events_.end()) {
        ++known->second.lines;
        known->second.last_origin = event.origin;
        known->second.is_overtaken = false;
        known->second.stands_for_others |= event.stands_for_others;
    } else if (events_.size() < (event.is_unknown_exception() ? most_events / 2 : most_events)) {
        events_.emplace(key, std::move(event));
    }
}

void ServerRun::reach(const Signature& reached, int process, int origin) {
    ServerProcess& writer = processes[process];
    const bool is_writers_news = reached.stage > writer.stage;
    const bool is_news = reached.stage > stage;
    if (is_writers_news) std::tie(writer.stage, writer.stage_origin) = std::pair(reached.stage, origin);
    if (is_news) std::tie(stage, stage_origin) = std::pair(reached.stage, origin);
    if (has_died_) return;
    if (reached.stage == ready_stage() && is_news) outlive_events_before(origin);
    // A line of statistics covers the time since the last, so only the second proves work after an error.
    if (reached.stage > ready_stage()) {
        outlive_events_before(std::exchange(served_origin_, origin));
        std::erase_if(events_, [](const auto& entry) { return entry.second.role == LineRole::stall; });
    }
    if (!is_writers_news) return;
    for (auto& [key, event] : events_) {
        const ServerProcess& other = processes[event.process];
        event.is_overtaken |= other.is_worker ? event.process == process : is_news;
    }
}

void ServerRun::outlive_events_before(int origin) {
    constexpr std::size_t most_outlived = 8;
    std::erase_if(events_, [&](const auto& entry) {
        const LogEvent& event = entry.second;
        if (event.last_origin >= origin) return false;
        const bool is_worth_telling = event.signature != nullptr && event.role == LineRole::cause &&
                                      std::ranges::count(outlived, event.signature, &LogEvent::signature) == 0;
        if (is_worth_telling && outlived.size() < most_outlived) outlived.push_back(event);
        return true;
    });
}

}  // namespace rankcast
