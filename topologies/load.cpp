#include "topologies/load.hpp"

#include <fmt/format.h>

#include <cctype>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "topologies/nvidia_smi.hpp"
#include "topologies/topology_yaml.hpp"
#include "topologies/usual_wiring.hpp"

namespace rankcast {
namespace {

void refuse_needless_gpu(const TopologySpec& spec, const DescribedNodes& described) {
    if (!spec.gpu) return;
    const std::string name = load_gpu_sheet(*spec.gpu)->name;
    for (const Node& node : described.nodes) {
        for (const Gpu& gpu : node.gpus) {
            if (gpu.sheet->name == name) continue;
            spec.gpu->refuse("the topology names its own GPU, " + gpu.sheet->name, "leave this setting out");
        }
    }
}

DescribedNodes read_file(const TopologySpec& spec, std::vector<std::string>& assumptions) {
    const std::string path = spec.topology.path();
    const std::string text = read_text_file(path, limits::other_file_bytes);
    if (trimmed(text).starts_with('<') || text.find("ROCm System Management") != std::string::npos) {
        throw InputError(path, "NCCL XML and rocm-smi output are not topology formats that rankcast reads",
                         "give `nvidia-smi topo -m` output, rankcast's YAML, or a name such as 8xMI300X");
    }
    if (!has_smi_matrix(text)) {
        const Yaml file = Yaml::parse(text, path);
        if (!file.is_map()) {
            throw InputError(path, "the file is neither `nvidia-smi topo -m` output nor rankcast's YAML",
                             "give one of those, or a name such as 8xH100-SXM");
        }
        return read_topology_yaml(file);
    }
    const SmiMatrix matrix = parse_smi_matrix(text, path);
    if (!spec.gpu) {
        throw InputError(path, "`nvidia-smi topo -m` does not say which GPU this is",
                         "add --gpu NAME; `rankcast list gpus` has the names");
    }
    assumptions.emplace_back("The matrix gives no rates, so links run at the rates in the GPU's data sheet.");
    DescribedNodes described;
    described.add({node_from_smi_matrix(matrix, path, load_gpu_sheet(*spec.gpu))}, 1, spec.topology);
    return described;
}

DescribedNodes read_names(const Field& topology, std::vector<std::string>& assumptions) {
    const std::string& text = topology.text;
    const bool starts_with_count =
        !text.empty() && (std::isdigit(static_cast<unsigned char>(text[0])) != 0 || text[0] == '-');
    if (text.ends_with(".txt") || text.ends_with(".xml") ||
        (!starts_with_count && text.find_first_of("./") != std::string::npos &&
         text.find('@') == std::string::npos)) {
        topology.refuse("there is no file " + in_quotes(topology.path()),
                        "check the path, or give a name such as 8xH100-SXM");
    }
    DescribedNodes described;
    for (const std::string& names : split(text, ',')) {
        Node node = unwired_node(read_gpu_list(topology.part(names)));
        add_usual_fabric(node);
        add_usual_bridges(node);
        described.add({node}, 1, topology);
    }
    if (described.nodes.front().gpu_count() > 1) {
        assumptions.emplace_back(
            "Nodes have the usual wiring of their GPU's servers; `rankcast list gpus` shows it.");
    }
    return described;
}

std::string describe_gpus(const Node& node) {
    std::vector<std::string> runs;
    for (int first = 0, end = 0; first < node.gpu_count(); first = end) {
        while (end < node.gpu_count() && node.gpus[end].sheet->name == node.gpus[first].sheet->name) ++end;
        runs.push_back(fmt::format("{}x{}", end - first, node.gpus[first].sheet->name));
    }
    return fmt::format("{}", fmt::join(runs, "+"));
}

}  // namespace

LoadedCluster load_cluster(const TopologySpec& spec) {
    std::vector<std::string> assumptions;
    const bool is_file = !spec.topology.text.empty() && path_exists(spec.topology.path());
    DescribedNodes described = is_file ? read_file(spec, assumptions) : read_names(spec.topology, assumptions);
    refuse_needless_gpu(spec, described);
    if (spec.copies)
        described.add(std::vector(described.nodes), spec.copies->integer(1, limits::gpus) - 1, *spec.copies);
    if (spec.transport) described.transport = spec.transport->choice<Transport>(transport_names);

    std::optional<double> network_bytes_per_s;
    if (spec.network_gbps) network_bytes_per_s = read_gbps(*spec.network_gbps);
    bool rate_is_assumed = !assumptions.empty();
    for (Node& node : described.nodes) {
        if (node.nic_count() > 0) continue;
        add_usual_nics(node, network_bytes_per_s);
        rate_is_assumed = true;
    }
    const Transport transport = described.transport.value_or(described.nodes.front().gpus.front().sheet->transport);
    Cluster cluster(std::move(described.nodes), transport, network_bytes_per_s.value_or(0));

    if (cluster.nodes().size() > 1 && rate_is_assumed && !network_bytes_per_s) {
        assumptions.push_back(
            fmt::format("A node's network runs at {:g} Gb/s, as usual for this GPU; set --network-gbps.",
                        cluster.network_bytes_per_s(0) / bytes_per_gigabit));
    }
    if (cluster.nodes().size() > 1 && !described.transport) {
        assumptions.push_back(fmt::format("The network is {}, as usual for this GPU; set --network.",
                                          name_in(transport_names, transport)));
    }
    return {std::move(cluster), assumptions};
}

std::string describe_nodes(const Cluster& cluster) {
    const std::vector<Node>& nodes = cluster.nodes();
    std::vector<std::string> runs;
    for (std::size_t first = 0, end = 0; first < nodes.size(); first = end) {
        const std::string gpus = describe_gpus(nodes[first]);
        while (end < nodes.size() && describe_gpus(nodes[end]) == gpus) ++end;
        runs.push_back(end - first == 1 ? gpus : fmt::format("{} nodes of {}", end - first, gpus));
    }
    return fmt::format("{}", fmt::join(runs, ", "));
}

}  // namespace rankcast
