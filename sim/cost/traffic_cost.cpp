#include "sim/cost/traffic_cost.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>

#include "base/units.hpp"
#include "sim/cost/work.hpp"

namespace rankcast {
namespace {

// The microbenchmarks cover neither networks nor PCIe without peer access. docs/accuracy.md gives the source of
// each number here.
struct NetworkCost {
    double hop_s;
    double efficiency;
};
constexpr std::array<NetworkCost, transport_names.size()> network_costs{{{6e-6, 0.92}, {8e-6, 0.9}, {50e-6, 0.8}}};
constexpr double host_memory_efficiency = 0.47;
constexpr double nic_dma_efficiency = 0.85;

/// vLLM's own all-reduce has a buffer of this size, and leaves larger messages to NCCL.
constexpr double custom_all_reduce_limit_bytes = 8 * mebibyte;

bool can_run_custom_all_reduce(const Cluster& cluster, const std::vector<GpuId>& gpus) {
    constexpr std::size_t most_ranks = 8;
    const auto is_on_first_node = [&](GpuId gpu) { return cluster.node_of(gpu) == cluster.node_of(gpus.front()); };
    // It also runs on two PCIe GPUs, but there it measures the same as NCCL.
    return gpus.size() % 2 == 0 && gpus.size() <= most_ranks &&
           std::all_of(gpus.begin(), gpus.end(), is_on_first_node) && is_fully_linked(cluster, gpus);
}

}  // namespace

TrafficCost::TrafficCost(const Cluster& cluster, Traffic traffic, int ranks, const GpuCurves& curves)
    : traffic_(std::move(traffic)),
      ranks_(ranks),
      transport_(cluster.transport()),
      nccl_(traffic_.worst_local_medium == Medium::fabric ? curves.fabric_nccl : curves.pcie_nccl),
      custom_(curves.fabric_custom_all_reduce) {
    for (const auto& [link, share] : traffic_.shares) {
        nominal_s_per_byte_ = std::max(nominal_s_per_byte_, share / link.bytes_per_s);
    }
    nccl_s_per_byte_ = wire_s_per_byte(nccl_, slowest_link_);
}

TrafficCost TrafficCost::of_collectives(const Cluster& cluster, const std::vector<GpuId>& gpus,
                                        bool allows_custom_all_reduce) {
    TrafficCost cost(cluster, collective_traffic(cluster, gpus), static_cast<int>(gpus.size()),
                     curves_for(*cluster.gpu(gpus.front()).sheet));
    if (allows_custom_all_reduce && can_run_custom_all_reduce(cluster, gpus)) {
        Link slowest;
        cost.custom_s_per_byte_ = cost.wire_s_per_byte(cost.custom_, slowest);
    }
    return cost;
}

TrafficCost TrafficCost::of_transfers(const Cluster& cluster, const std::vector<GpuId>& senders,
                                      const std::vector<GpuId>& receivers) {
    return {cluster, transfer_traffic(cluster, senders, receivers), 2,
            curves_for(*cluster.gpu(senders.front()).sheet)};
}

double TrafficCost::wire_s_per_byte(const CollectiveCurve& curve, Link& slowest) const {
    const auto efficiency = [&](LinkKind kind) {
        if (kind == LinkKind::nic) return network_costs.at(static_cast<int>(transport_)).efficiency;
        if (kind == LinkKind::fabric_port) return curve.efficiency(traffic_.ranks_in_largest_island);
        if (kind == LinkKind::direct || traffic_.worst_local_medium == Medium::pcie) return curve.pair_efficiency;
        return traffic_.worst_local_medium == Medium::host_memory ? host_memory_efficiency : nic_dma_efficiency;
    };
    double longest = 0;
    for (const auto& [link, share] : traffic_.shares) {
        const double s_per_byte = share / (link.bytes_per_s * efficiency(link.kind));
        // Of equally slow links, name the one furthest from the GPU: others share it.
        if (s_per_byte > longest || (s_per_byte == longest && link.kind > slowest.kind)) slowest = link;
        longest = std::max(longest, s_per_byte);
    }
    return longest;
}

Transfer TrafficCost::of(const Op& op, const BatchHeader& header) const {
    const auto bytes = static_cast<double>(op.count(header) * plain_value_bytes);
    const double network_hop_s = traffic_.crosses_network ? network_costs[static_cast<int>(transport_)].hop_s : 0;
    if (op.kind != OpKind::collective) return {nccl_.latency_s(1, bytes) + network_hop_s, bytes * nccl_s_per_byte_};

    const int local_ranks = traffic_.ranks_in_largest_island;
    if (op.collective == Collective::all_gather) {
        return {nccl_.latency_s(local_ranks - 1, bytes * ranks_) + (traffic_.islands - 1) * network_hop_s,
                bytes * (ranks_ - 1) * nccl_s_per_byte_};
    }
    // Between islands, NCCL sends small all-reduces up and down a tree.
    const int network_hops = 2 * static_cast<int>(std::bit_width(static_cast<unsigned>(traffic_.islands - 1)));
    const double wire_bytes = all_reduce_wire_bytes(bytes, ranks_);
    const Transfer by_nccl{nccl_.latency_s(all_reduce_hops(local_ranks), bytes) + network_hops * network_hop_s,
                           wire_bytes * nccl_s_per_byte_};
    if (custom_s_per_byte_ == 0 || bytes > custom_all_reduce_limit_bytes) return by_nccl;
    // Engines switch to NCCL at the size where it becomes the faster.
    const Transfer by_custom{custom_.latency_s(all_reduce_hops(ranks_), bytes), wire_bytes * custom_s_per_byte_};
    return by_custom.total_s() < by_nccl.total_s() ? by_custom : by_nccl;
}

std::string TrafficCost::signature() const {
    return fmt::format("{} {} {} {} {} {:.6g} {:.6g};", static_cast<int>(traffic_.worst_local_medium),
                       traffic_.crosses_network, traffic_.islands, traffic_.ranks_in_largest_island, ranks_,
                       nccl_s_per_byte_, custom_s_per_byte_);
}

}  // namespace rankcast
