#pragma once

#include <optional>
#include <vector>

#include "base/yaml.hpp"
#include "topologies/node.hpp"

namespace rankcast {

/// Nodes as a description gives them, before its silences on the network are filled.
struct DescribedNodes {
    std::vector<Node> nodes;
    std::optional<Transport> transport;

    /// Adds `copies` of `more`; `place` is blamed if that passes the limit on GPUs.
    void add(const std::vector<Node>& more, int copies, const Field& place);

private:
    int gpus_ = 0;
};

/// Reads our own topology format; see docs/topologies.md.
DescribedNodes read_topology_yaml(const Yaml& file);

}  // namespace rankcast
