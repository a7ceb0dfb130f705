#include "topologies/topology_yaml.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "topologies/usual_wiring.hpp"

namespace rankcast {
namespace {

std::vector<int> read_gpu_indices(const Yaml& list, const Node& node) {
    std::vector<int> gpus;
    for (const Yaml& item : list.items()) {
        const int gpu = item.field().integer(0, node.gpu_count() - 1);
        if (std::count(gpus.begin(), gpus.end(), gpu) > 0)
            item.refuse("a GPU is listed twice", "list each GPU once");
        gpus.push_back(gpu);
    }
    if (gpus.empty()) list.refuse("the list is empty", "list GPUs by their index in the node, from 0");
    return gpus;
}

void read_fabric(const Yaml& description, Node& node) {
    const Yaml* switches = description.find("fabric-switch");
    const Yaml* meshes = description.find("direct-links");
    if (switches == nullptr && meshes == nullptr) add_usual_fabric(node);
    if (switches != nullptr) {
        switches->allow_only({"gpus", "gb-per-s"});
        for (const int gpu : read_gpu_indices(switches->at("gpus"), node)) {
            node.gpus[gpu].switch_port_bytes_per_s = read_gb_per_s((*switches)["gb-per-s"]);
        }
    }
    if (meshes == nullptr) return;
    std::vector<DeviceSet> linked(node.gpus.size());
    for (const Yaml& mesh : meshes->items()) {
        mesh.allow_only({"gpus", "gb-per-s"});
        const std::size_t known = node.direct_links.size();
        add_mesh(node, read_gpu_indices(mesh.at("gpus"), node), read_gb_per_s(mesh["gb-per-s"]));
        for (std::size_t index = known; index < node.direct_links.size(); ++index) {
            const auto [low, high] = std::minmax(node.direct_links[index].first, node.direct_links[index].second);
            if (linked[low][high]) {
                mesh.refuse(fmt::format("GPUs {} and {} are linked twice", low, high),
                            "give their total rate once");
            }
            linked[low].set(high);
        }
    }
}

void read_bridge(const Yaml& item, BridgeKind kind, Node& node) {
    Bridge bridge{kind, {}, usual_uplink_bytes_per_s(node, kind)};
    if (item.is_map()) item.allow_only({"gpus", "gb-per-s"});
    if (item.is_map() && item.find("gb-per-s")) bridge.uplink_bytes_per_s = read_gb_per_s(item["gb-per-s"]);
    for (const int gpu : read_gpu_indices(item.is_map() ? item.at("gpus") : item, node)) bridge.devices.set(gpu);

    // Lower kinds are read first, so an earlier bridge that overlaps must lie inside this one.
    for (const Bridge& earlier : node.bridges) {
        const DeviceSet shared = earlier.devices & bridge.devices;
        const bool are_switches = kind == BridgeKind::pcie_switch;
        const bool nests = earlier.kind == kind
                               ? are_switches && (shared == earlier.devices) != (shared == bridge.devices)
                               : shared == earlier.devices;
        if (shared.any() && !nests) {
            item.refuse("this group overlaps another without containing it, so the two do not form a tree",
                        "put each switch under one host bridge, and each GPU on one socket");
        }
    }
    node.bridges.push_back(bridge);
}

void read_bridges(const Yaml& description, Node& node) {
    constexpr std::array<std::pair<std::string_view, BridgeKind>, 3> keys{
        {{"pcie-switches", BridgeKind::pcie_switch},
         {"host-bridges", BridgeKind::host_bridge},
         {"sockets", BridgeKind::socket}}};
    bool is_described = false;
    for (const auto& [key, kind] : keys) {
        const Yaml* list = description.find(key);
        if (list == nullptr) continue;
        is_described = true;
        for (const Yaml& item : list->items()) read_bridge(item, kind, node);
    }
    if (!is_described) add_usual_bridges(node);
}

void read_nics(const Yaml& nics, Node& node) {
    if (nics.items().size() > limits::nics_per_node) {
        nics.refuse(fmt::format("the node is past the limit of {} NICs", limits::nics_per_node), "list fewer");
    }
    for (const Yaml& nic : nics.items()) {
        nic.allow_only({"gbps", "beside-gpu"});
        const int gpu = nic.find("beside-gpu") ? nic["beside-gpu"].integer(0, node.gpu_count() - 1) : 0;
        add_nic_beside(node, gpu, read_gbps(nic["gbps"]));
    }
}

Node read_node(const Yaml& description) {
    description.allow_only({"gpus", "copies", "pcie-gb-per-s", "peer-access", "fabric-switch", "direct-links",
                            "pcie-switches", "host-bridges", "sockets", "nics"});
    Node node = unwired_node(read_gpu_list(description["gpus"]));
    if (const Yaml* rates = description.find("pcie-gb-per-s")) {
        if (rates->is_list() && rates->items().size() != node.gpus.size()) {
            rates->refuse(fmt::format("the node has {} GPUs", node.gpus.size()),
                          "give one rate, or one for each GPU");
        }
        for (std::size_t gpu = 0; gpu < node.gpus.size(); ++gpu) {
            node.gpus[gpu].pcie_bytes_per_s =
                read_gb_per_s((rates->is_list() ? rates->items()[gpu] : *rates).field());
        }
    }
    if (description.find("peer-access")) node.peer_access = description["peer-access"].boolean();
    read_fabric(description, node);
    read_bridges(description, node);
    if (const Yaml* nics = description.find("nics")) read_nics(*nics, node);
    return node;
}

}  // namespace

void DescribedNodes::add(const std::vector<Node>& more, int copies, const Field& place) {
    for (const Node& node : more) {
        gpus_ += copies * node.gpu_count();
        if (gpus_ > limits::gpus) {
            place.refuse(fmt::format("the cluster is past the limit of {} GPUs", limits::gpus),
                         "describe fewer nodes");
        }
    }
    for (int copy = 0; copy < copies; ++copy) nodes.insert(nodes.end(), more.begin(), more.end());
}

DescribedNodes read_topology_yaml(const Yaml& file) {
    file.allow_only({"version", "network", "nodes"});
    require_format_version(file);
    DescribedNodes described;
    if (file.find("network")) described.transport = file["network"].choice<Transport>(transport_names);
    for (const Yaml& item : file.at("nodes").items()) {
        const Node node = read_node(item);
        described.add({node}, item.find("copies") ? item["copies"].integer(1, limits::gpus) : 1, item["gpus"]);
    }
    if (described.nodes.empty())
        file.at("nodes").refuse("the list is empty", "add a node, as `- gpus: 8xH100-SXM`");
    return described;
}

}  // namespace rankcast
