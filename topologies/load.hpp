#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/field.hpp"
#include "topologies/cluster.hpp"

namespace rankcast {

struct TopologySpec {
    Field topology;  ///< `8xH100-SXM`, `4xL4,3xL4+1xA10G@16GiB` or a file
    std::optional<Field> gpu;
    std::optional<Field> copies;
    std::optional<Field> network_gbps;
    std::optional<Field> transport;
};

struct LoadedCluster {
    Cluster cluster;
    std::vector<std::string> assumptions;  ///< what the description left unsaid, for the output
};

LoadedCluster load_cluster(const TopologySpec& spec);

/// `2 nodes of 8xH100-SXM`, or the nodes one by one if they differ.
std::string describe_nodes(const Cluster& cluster);

}  // namespace rankcast
