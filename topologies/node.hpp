#pragma once

#include <bitset>
#include <cstdint>
#include <vector>

#include "base/limits.hpp"
#include "topologies/gpu_sheet.hpp"

namespace rankcast {

struct Gpu {
    GpuSheetPtr sheet;
    std::int64_t memory_bytes = 0;
    double pcie_bytes_per_s = 0;
    double switch_port_bytes_per_s = 0;  ///< to the fabric's switches; 0 if it is not on them
};

/// Fast links that join two GPUs of a node with no switch between them.
struct DirectLink {
    int first = 0;
    int second = 0;
    double bytes_per_s = 0;
};

/// A node's GPUs by index, then its NICs from `nic_device(0)` on.
using DeviceSet = std::bitset<limits::gpus_per_node + limits::nics_per_node>;

constexpr int nic_device(int nic) {
    return limits::gpus_per_node + nic;
}

enum class BridgeKind { pcie_switch, host_bridge, socket };

/// An inner vertex of a node's PCIe tree. Traffic between a device under it and one elsewhere takes its uplink.
struct Bridge {
    BridgeKind kind = BridgeKind::pcie_switch;
    DeviceSet devices;
    double uplink_bytes_per_s = 0;  ///< 0 if it never limits
};

/// One machine. Every rate is for one direction of a full-duplex link.
struct Node {
    std::vector<Gpu> gpus;
    std::vector<DirectLink> direct_links;
    std::vector<Bridge> bridges;
    std::vector<double> nic_bytes_per_s;
    bool peer_access = true;  ///< without it, PCIe transfers go through host memory

    int gpu_count() const { return static_cast<int>(gpus.size()); }
    int nic_count() const { return static_cast<int>(nic_bytes_per_s.size()); }
};

}  // namespace rankcast
