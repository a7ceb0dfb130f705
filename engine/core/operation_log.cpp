#include "engine/core/operation_log.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <utility>

#include "engine/core/waits.hpp"

namespace rankcast {
namespace {

/// Each pair of ranks across a stage boundary counts as a communicator of its own.
std::pair<std::string, std::vector<int>> communicator_of(const Op& op, int rank, const Layout& layout) {
    if (op.kind != OpKind::collective) {
        const int sender = op.kind == OpKind::send ? rank : rank - layout.tp;
        return {fmt::format("pp{}", sender), {sender, sender + layout.tp}};
    }
    constexpr std::array<std::string_view, communicator_count> names{"replica", "tp", "control", "experts"};
    const RankRange members = members_of(op.communicator, rank, layout);
    std::vector<int> ranks(members.size);
    for (int member = 0; member < members.size; ++member) ranks[member] = members[member];
    const int number = op.communicator == Communicator::experts ? members.first : members.first / members.size;
    return {fmt::format("{}{}", name_in(names, op.communicator), number), ranks};
}

std::string operation_fields(const LoggedOp& logged, const std::vector<int>& members, bool exchanges_all_to_all) {
    const Op& op = logged.op;
    if (op.kind != OpKind::collective) {
        const bool sends = op.kind == OpKind::send;
        return fmt::format(R"("op": "{}", "peer": {}, "count": {})", sends ? "send" : "recv",
                           sends ? members.back() : members.front(), logged.count);
    }
    if (op.collective == Collective::broadcast)
        return fmt::format(R"("op": "broadcast", "root": {}, "count": 1)", members.front());
    if (op.collective == Collective::agree) return R"("op": "all_gather", "count": 1)";
    if (op.payload == Payload::none) return R"("op": "barrier")";
    if (op.payload == Payload::routed && exchanges_all_to_all)
        return fmt::format(R"("op": "all_to_all", "count": {})", logged.count);
    if (op.payload == Payload::routed) {
        return fmt::format(R"("op": "{}", "count": {})",
                           op.collective == Collective::dispatch ? "all_gather" : "reduce_scatter", logged.count);
    }
    return fmt::format(R"("op": "{}", "count": {})", name_in(collective_names, op.collective), logged.count);
}

}  // namespace

void OperationLog::record(const Worker& worker) {
    const Op& op = worker.op();
    if (op.kind == OpKind::compute) ++kernels_;
    if (op.kind != OpKind::collective && op.kind != OpKind::send && op.kind != OpKind::receive) return;
    const int counter = op.kind == OpKind::collective ? static_cast<int>(op.communicator)
                                                      : communicator_count + (op.kind == OpKind::send ? 0 : 1);
    if (ring_.size() < capacity_) ring_.emplace_back();
    LoggedOp& logged = ring_[recorded_++ % capacity_];
    logged = {op, op.count(worker.header()), positions_[counter]++, worker.layer(), std::exchange(kernels_, 0)};
    latest_[counter] = {recorded_, logged};
}

void OperationLog::record_whole(Worker worker) {
    if (worker.op().kind != OpKind::repeat) return record(worker);
    Worker after = worker;
    after.complete_whole_repeat();
    for (worker.complete(); worker.position() != after.position(); worker.complete()) record(worker);
}

std::vector<LoggedOp> OperationLog::oldest_first() const {
    if (recorded_ <= capacity_) return ring_;
    auto latest = latest_;
    std::sort(latest.begin(), latest.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
    std::vector<LoggedOp> entries;
    for (const auto& [recorded, logged] : latest) {
        if (recorded > 0 && recorded + capacity_ <= recorded_) entries.push_back(logged);
    }
    std::rotate_copy(ring_.begin(), ring_.begin() + static_cast<std::ptrdiff_t>(recorded_ % capacity_), ring_.end(),
                     std::back_inserter(entries));
    return entries;
}

std::string as_operation_trace(const std::vector<std::vector<LoggedOp>>& logs, const Layout& layout,
                               bool has_stopped) {
    return as_operation_trace(logs, std::array{TracedPool{layout}}, has_stopped);
}

std::string as_operation_trace(const std::vector<std::vector<LoggedOp>>& logs, std::span<const TracedPool> pools,
                               bool has_stopped) {
    struct Declared {
        std::vector<int> members;
        std::int64_t completed = 0;
    };
    std::map<std::string, Declared> communicators;
    std::string operations;
    auto pool = pools.begin();
    for (int rank = 0, first_rank = 0; rank < std::ssize(logs); ++rank) {
        if (rank == first_rank + pool->layout.gpus()) {
            first_rank = rank;
            ++pool;
        }
        for (const LoggedOp& logged : logs[rank]) {
            auto [name, members] = communicator_of(logged.op, rank - first_rank, pool->layout);
            if (first_rank > 0) name.insert(0, "prefill-");
            for (int& member : members) member += first_rank;
            std::int64_t& completed = communicators.try_emplace(name, Declared{members}).first->second.completed;
            completed = std::max(completed, logged.position + (&logged == &logs[rank].back() ? 0 : 1));
            operations +=
                fmt::format(R"({{"rank": {}, {}, "comm": "{}", "seq": {}, "layer": {}, "kernels_before": {}}})"
                            "\n",
                            rank, operation_fields(logged, members, pool->exchanges_all_to_all), name,
                            logged.position, logged.layer, logged.kernels_before);
        }
    }
    std::string text = fmt::format("{{\"world\": {}{}}}\n", logs.size(), has_stopped ? R"(, "stopped": true)" : "");
    for (const auto& [name, declared] : communicators) {
        // A lost rank's lines cannot show how far it had come, but the others' can.
        const bool has_lost_member = std::any_of(declared.members.begin(), declared.members.end(),
                                                 [&](int member) { return logs[member].empty(); });
        text += fmt::format("{{\"comm\": \"{}\", \"ranks\": [{}]{}}}\n", name, fmt::join(declared.members, ", "),
                            has_lost_member ? fmt::format(R"(, "completed": {})", declared.completed) : "");
    }
    return text + operations;
}

}  // namespace rankcast
