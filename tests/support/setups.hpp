#pragma once

#include <string>

#include "models/load.hpp"
#include "topologies/load.hpp"

namespace rankcast::testing {

inline Model model_named(const std::string& name) {
    return load_model({name, "--model"});
}

inline Cluster cluster_named(const std::string& topology, const std::string& gpu = "") {
    TopologySpec spec{{topology, "--topology"}};
    if (!gpu.empty()) spec.gpu = Field{gpu, "--gpu"};
    return load_cluster(spec).cluster;
}

}  // namespace rankcast::testing
