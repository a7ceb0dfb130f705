#include "topologies/cluster.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "base/text.hpp"

namespace rankcast {
namespace {

/// Bridges between two devices, counted so that one of a higher kind outweighs any number of a lower.
int tree_distance(const Node& node, int first_device, int second_device) {
    constexpr int bits_per_kind = 9;
    int distance = 0;
    for (const Bridge& bridge : node.bridges) {
        if (bridge.devices[first_device] == bridge.devices[second_device]) continue;
        distance += 1 << (bits_per_kind * static_cast<int>(bridge.kind));
    }
    return distance;
}

bool is_wholly_switched(const Node& node) {
    return std::all_of(node.gpus.begin(), node.gpus.end(), [&](const Gpu& gpu) {
        return gpu.switch_port_bytes_per_s > 0 && gpu.sheet->name == node.gpus.front().sheet->name;
    });
}

}  // namespace

Cluster::Cluster(std::vector<Node> nodes, Transport transport, double network_bytes_per_s)
    : nodes_(std::move(nodes)), transport_(transport) {
    for (int node = 0; node < std::ssize(nodes_); ++node) {
        place_gpus(node);
        if (network_bytes_per_s == 0) continue;
        const std::vector<int> nics = nics_in_use(node);
        for (const int nic : nics) {
            nodes_[node].nic_bytes_per_s[nic] = std::round(network_bytes_per_s / static_cast<double>(nics.size()));
        }
    }
    find_islands();
}

/// Each GPU takes its nearest NIC; among equally near ones, the least used.
void Cluster::place_gpus(int node) {
    const Node& machine = nodes_[node];
    first_gpus_.push_back(gpu_count());
    std::vector<int> users(machine.nic_count());
    for (int gpu = 0; gpu < machine.gpu_count(); ++gpu) {
        const auto cost = [&](int nic) {
            return std::pair(tree_distance(machine, gpu, nic_device(nic)), users[nic]);
        };
        int best = 0;
        for (int nic = 1; nic < machine.nic_count(); ++nic) {
            if (cost(nic) < cost(best)) best = nic;
        }
        ++users.at(best);
        places_.push_back({node, gpu, best});
    }
}

void Cluster::find_islands() {
    int island_start = 0;
    int island_gpus = 0;
    for (int node = 0; node < std::ssize(nodes_); ++node) {
        const GpuSheet& sheet = *nodes_[node].gpus.front().sheet;
        island_gpus += nodes_[node].gpu_count();
        const bool joins = sheet.fabric_wiring == FabricWiring::switched && island_gpus <= sheet.fabric_gpus &&
                           nodes_[island_start].gpus.front().sheet->name == sheet.name &&
                           is_wholly_switched(nodes_[island_start]) && is_wholly_switched(nodes_[node]);
        if (!joins) {
            island_start = node;
            island_gpus = nodes_[node].gpu_count();
        }
        islands_.push_back(island_start);
    }
}

std::vector<int> Cluster::nics_in_use(int node) const {
    std::set<int> nics;
    for (int gpu = 0; gpu < nodes_[node].gpu_count(); ++gpu) nics.insert(nic_of(first_gpus_[node] + gpu));
    return {nics.begin(), nics.end()};
}

double Cluster::network_bytes_per_s(int node) const {
    double total = 0;
    for (const int nic : nics_in_use(node)) total += nodes_[node].nic_bytes_per_s[nic];
    return total;
}

void Cluster::add_tree_links(int node, int from_device, int to_device, bool through_host, Route& route) const {
    const Node& machine = nodes_[node];
    if (from_device < nic_device(0)) {
        route.links.push_back(
            {node, LinkKind::gpu_slot, from_device, true, machine.gpus[from_device].pcie_bytes_per_s});
    }
    for (int index = 0; index < std::ssize(machine.bridges); ++index) {
        const Bridge& bridge = machine.bridges[index];
        const bool has_source = bridge.devices[from_device];
        const bool has_target = bridge.devices[to_device];
        const bool turns_inside = has_source && has_target && !(through_host && bridge.kind != BridgeKind::socket);
        if (bridge.uplink_bytes_per_s == 0 || turns_inside) continue;
        if (has_source)
            route.links.push_back({node, LinkKind::bridge_uplink, index, true, bridge.uplink_bytes_per_s});
        if (has_target)
            route.links.push_back({node, LinkKind::bridge_uplink, index, false, bridge.uplink_bytes_per_s});
    }
    if (to_device < nic_device(0)) {
        route.links.push_back(
            {node, LinkKind::gpu_slot, to_device, false, machine.gpus[to_device].pcie_bytes_per_s});
    }
}

Route Cluster::route(GpuId from, GpuId to) const {
    const Place source = places_[from];
    const Place target = places_[to];
    const Node& source_node = nodes_[source.node];
    const Node& target_node = nodes_[target.node];

    if (island_of(from) != island_of(to)) {
        // TCP, and RDMA without peer access, copy through host memory at each end.
        const auto through_host = [&](int node) {
            return transport_ == Transport::tcp || !allows_direct_rdma_ || !as_wired().nodes_[node].peer_access;
        };
        Route route{Medium::network, {}};
        add_tree_links(source.node, source.index, nic_device(source.nic), through_host(source.node), route);
        route.links.push_back(
            {source.node, LinkKind::nic, source.nic, true, source_node.nic_bytes_per_s[source.nic]});
        route.links.push_back(
            {target.node, LinkKind::nic, target.nic, false, target_node.nic_bytes_per_s[target.nic]});
        add_tree_links(target.node, nic_device(target.nic), target.index, through_host(target.node), route);
        return route;
    }
    if (gpu(from).switch_port_bytes_per_s > 0 && gpu(to).switch_port_bytes_per_s > 0) {
        return {Medium::fabric,
                {{source.node, LinkKind::fabric_port, source.index, true, gpu(from).switch_port_bytes_per_s},
                 {target.node, LinkKind::fabric_port, target.index, false, gpu(to).switch_port_bytes_per_s}}};
    }
    for (int index = 0; index < std::ssize(source_node.direct_links); ++index) {
        const DirectLink& link = source_node.direct_links[index];
        if (std::minmax(link.first, link.second) != std::minmax(source.index, target.index)) continue;
        return {Medium::fabric,
                {{source.node, LinkKind::direct, index, link.first == source.index, link.bytes_per_s}}};
    }
    Route route{source_node.peer_access ? Medium::pcie : Medium::host_memory, {}};
    add_tree_links(source.node, source.index, target.index, !source_node.peer_access, route);
    return route;
}

std::vector<Link> Cluster::links_from_host(GpuId to) const {
    const Place place = places_[to];
    std::vector<Link> links{{place.node, LinkKind::gpu_slot, place.index, false, gpu(to).pcie_bytes_per_s}};
    const std::vector<Bridge>& bridges = nodes_[place.node].bridges;
    for (int index = 0; index < std::ssize(bridges); ++index) {
        const Bridge& bridge = bridges[index];
        if (bridge.devices[place.index] && bridge.kind != BridgeKind::socket && bridge.uplink_bytes_per_s > 0)
            links.push_back({place.node, LinkKind::bridge_uplink, index, false, bridge.uplink_bytes_per_s});
    }
    return links;
}

std::string Cluster::link_name(const Link& link) const {
    const Node& node = as_wired().nodes_[link.node];
    const auto name_in_node = [&]() -> std::string {
        if (link.kind == LinkKind::nic) return fmt::format("the network link of NIC {}", link.index);
        if (link.kind == LinkKind::gpu_slot) return fmt::format("the PCIe link of GPU {}", link.index);
        if (link.kind == LinkKind::fabric_port) {
            return fmt::format("the {} port of GPU {}", node.gpus[link.index].sheet->fabric_name, link.index);
        }
        if (link.kind == LinkKind::direct) {
            const DirectLink& direct = node.direct_links[link.index];
            return fmt::format("the {} between GPUs {} and {}", node.gpus[direct.first].sheet->fabric_name,
                               direct.first, direct.second);
        }
        constexpr std::array bridge_links{"PCIe switch uplink", "PCIe host bridge", "socket link"};
        const Bridge& bridge = node.bridges[link.index];
        std::vector<int> gpus;
        for (int gpu = 0; gpu < node.gpu_count(); ++gpu) {
            if (bridge.devices[gpu]) gpus.push_back(gpu);
        }
        return fmt::format("the {} of {}", bridge_links.at(static_cast<int>(bridge.kind)),
                           gpus.empty() ? "the NICs" : (gpus.size() > 1 ? "GPUs " : "GPU ") + number_ranges(gpus));
    };
    return nodes_.size() > 1 ? fmt::format("{} on node {}", name_in_node(), link.node) : name_in_node();
}

Cluster Cluster::limited_to(const AllowedPaths& allowed) const {
    if (allowed == AllowedPaths()) return *this;
    std::vector<Node> nodes = nodes_;
    for (Node& node : nodes) {
        node.peer_access &= allowed.pcie_peers;
        if (allowed.fast_links) continue;
        node.direct_links.clear();
        for (Gpu& gpu : node.gpus) gpu.switch_port_bytes_per_s = 0;
    }
    Cluster limited(std::move(nodes), allowed.rdma ? transport_ : Transport::tcp);
    if (!allowed.fast_links_between_nodes) std::iota(limited.islands_.begin(), limited.islands_.end(), 0);
    limited.allows_direct_rdma_ = allowed.direct_rdma;
    limited.wired_ = std::make_shared<const Cluster>(as_wired());
    return limited;
}

}  // namespace rankcast
