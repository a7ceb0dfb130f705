#pragma once

#include <compare>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "topologies/node.hpp"

namespace rankcast {

/// A GPU's position in the whole cluster, counting node by node.
using GpuId = int;

enum class LinkKind { fabric_port, direct, gpu_slot, bridge_uplink, nic };

/// One direction of a physical link.
struct Link {
    int node = 0;
    LinkKind kind = LinkKind::gpu_slot;
    int index = 0;  ///< of the GPU, direct link, bridge or NIC in its node
    bool outbound = false;
    double bytes_per_s = 0;

    auto identity() const { return std::tie(node, kind, index, outbound); }
    bool operator<(const Link& other) const { return identity() < other.identity(); }
};

/// How data travels between two GPUs, best first.
enum class Medium { fabric, pcie, host_memory, network };

struct Route {
    Medium medium = Medium::fabric;
    std::vector<Link> links;
};

/// The ways between GPUs that NCCL may take, if the machines have them.
struct AllowedPaths {
    bool fast_links = true;
    bool pcie_peers = true;
    bool fast_links_between_nodes = true;
    bool rdma = true;
    bool direct_rdma = true;  ///< between a GPU and its NIC, without a copy in host memory

    bool operator==(const AllowedPaths&) const = default;
};

/// Nodes joined by a network whose switches never limit, and the routes between their GPUs.
class Cluster {
public:
    /// Every node needs a GPU and a NIC. With `network_bytes_per_s`, the NICs that a node's GPUs use share that
    /// rate.
    Cluster(std::vector<Node> nodes, Transport transport, double network_bytes_per_s = 0);

    const std::vector<Node>& nodes() const { return nodes_; }
    Transport transport() const { return transport_; }
    int gpu_count() const { return static_cast<int>(places_.size()); }
    const Gpu& gpu(GpuId id) const { return nodes_[places_[id].node].gpus[places_[id].index]; }
    int node_of(GpuId id) const { return places_[id].node; }
    int index_in_node(GpuId id) const { return places_[id].index; }
    GpuId first_gpu_of(int node) const { return first_gpus_[node]; }

    /// GPUs of one island reach each other without the network: a node, or a rack of nodes on shared switches.
    int island_of(GpuId id) const { return islands_[places_[id].node]; }
    int nic_of(GpuId id) const { return places_[id].nic; }

    /// The total rate of the NICs that the node's GPUs use.
    double network_bytes_per_s(int node) const;

    Route route(GpuId from, GpuId to) const;
    /// From the memory of its own socket.
    std::vector<Link> links_from_host(GpuId to) const;
    std::string link_name(const Link& link) const;

    /// The same machines without the other paths.
    Cluster limited_to(const AllowedPaths& allowed) const;
    /// With every path, for what does not go through NCCL.
    const Cluster& as_wired() const { return wired_ ? *wired_ : *this; }

private:
    struct Place {
        int node;
        int index;
        int nic;
    };

    void place_gpus(int node);
    void find_islands();
    std::vector<int> nics_in_use(int node) const;
    void add_tree_links(int node, int from_device, int to_device, bool through_host, Route& route) const;

    std::vector<Node> nodes_;
    Transport transport_;
    std::vector<Place> places_;
    std::vector<GpuId> first_gpus_;
    std::vector<int> islands_;
    bool allows_direct_rdma_ = true;
    std::shared_ptr<const Cluster> wired_;  ///< null unless paths were taken away
};

}  // namespace rankcast
