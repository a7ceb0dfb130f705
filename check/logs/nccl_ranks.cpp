#include "check/logs/nccl_ranks.hpp"

#include <algorithm>
#include <set>

#include "base/limits.hpp"

namespace rankcast {
namespace {

using RanksByGpu = std::map<NcclGpu, int>;

std::size_t count_distinct(const RanksByGpu& ranks) {
    std::set<int> seen;
    for (const auto& [gpu, rank] : ranks) seen.insert(rank);
    return seen.size();
}

std::optional<RanksByGpu> if_distinct(RanksByGpu ranks) {
    return count_distinct(ranks) == ranks.size() ? std::optional(std::move(ranks)) : std::nullopt;
}

std::optional<RanksByGpu> number_by_largest_communicator(const NcclLines& lines) {
    const int largest = lines.largest_communicator();
    RanksByGpu ranks;
    std::set<std::optional<int>> ids;
    for (const NcclHandle& handle : lines.handles) {
        if (!handle.is_placed() || handle.size != largest) continue;
        if (ranks.try_emplace(gpu_of(handle), handle.member.value_or(0)).second) ids.insert(handle.id);
    }
    return ids.size() > 1 ? std::nullopt : if_distinct(std::move(ranks));
}

std::optional<RanksByGpu> number_by_task(const NcclLines& lines) {
    RanksByGpu ranks;
    for (const NcclHandle& handle : lines.handles) {
        if (!handle.is_placed()) continue;
        const int task = lines.processes[handle.process].task.value_or(limits::ranks_in_trace);
        if (task >= limits::ranks_in_trace) return std::nullopt;
        ranks[gpu_of(handle)] = task;
    }
    return if_distinct(std::move(ranks));
}

/// Launchers give a host consecutive ranks, in the order of its devices.
bool follows_hosts(const RanksByGpu& ranks, const NcclLines& lines) {
    std::map<int, NcclGpu> by_rank;
    for (const auto& [gpu, rank] : ranks) by_rank[rank] = gpu;
    std::set<std::string_view> hosts;
    const NcclGpu* previous = nullptr;
    for (const auto& [rank, gpu] : by_rank) {
        const std::string& host = lines.processes[gpu.first].host;
        const bool is_same_host = previous != nullptr && lines.processes[previous->first].host == host;
        if (is_same_host ? gpu.second < previous->second : !hosts.insert(host).second) return false;
        previous = &gpu;
    }
    return true;
}

/// An engine makes no communicator of all ranks, but one along each axis of its layout, starting with TP.
std::optional<RanksByGpu> number_by_axes(const NcclLines& lines) {
    std::map<NcclGpu, std::vector<const NcclHandle*>> by_gpu;
    for (const NcclHandle& handle : lines.handles) {
        if (handle.is_placed() && handle.size > 1) by_gpu[gpu_of(handle)].push_back(&handle);
    }
    RanksByGpu ranks;
    for (const auto& [gpu, handles] : by_gpu) ranks[gpu] = 0;
    std::int64_t stride = 1;
    constexpr std::size_t most_axes = 16;
    for (std::size_t axis = 0; axis < most_axes && count_distinct(ranks) < ranks.size(); ++axis) {
        RanksByGpu further = ranks;
        int size = 0;
        for (const auto& [gpu, handles] : by_gpu) {
            if (axis >= handles.size() || (size != 0 && handles[axis]->size != size)) return std::nullopt;
            size = handles[axis]->size;
            if (stride * size > limits::ranks_in_trace) return std::nullopt;
            further[gpu] += static_cast<int>(stride) * handles[axis]->member.value_or(0);
        }
        if (count_distinct(further) == count_distinct(ranks)) continue;  // a second communicator on one axis
        ranks = std::move(further);
        stride *= size;
    }
    return follows_hosts(ranks, lines) ? if_distinct(std::move(ranks)) : std::nullopt;
}

}  // namespace

std::optional<NcclRanks> number_nccl_ranks(const NcclLines& lines) {
    if (std::optional<RanksByGpu> ranks = number_by_largest_communicator(lines))
        return NcclRanks{std::move(*ranks), "NCCL's ranks are numbered as in the largest communicator."};
    if (std::optional<RanksByGpu> ranks = number_by_task(lines))
        return NcclRanks{std::move(*ranks), "NCCL's ranks are numbered as the launcher's tasks are."};
    if (std::optional<RanksByGpu> ranks = number_by_axes(lines)) {
        return NcclRanks{std::move(*ranks),
                         "NCCL's ranks are numbered as engines do: within the first communicator, then the next."};
    }
    return std::nullopt;
}

bool reuses_a_gpu(const NcclLines& lines) {
    std::map<std::pair<std::string_view, std::string_view>, int> users;
    return std::ranges::any_of(lines.handles, [&](const NcclHandle& handle) {
        if (!handle.is_placed()) return false;
        const std::string_view host = lines.processes[handle.process].host;
        return users.try_emplace({host, handle.bus}, handle.process).first->second != handle.process;
    });
}

}  // namespace rankcast
