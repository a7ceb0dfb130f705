#pragma once

#include <set>
#include <string>
#include <vector>

#include "deployment/setup.hpp"

namespace rankcast {

struct LaunchLine {
    std::string command;             ///< one command, quoted for a POSIX shell
    std::vector<std::string> notes;  ///< what the line alone does not do
};

/// The engine's own line, or vLLM's for the reference engine. `--launch` reads it back to the same deployment.
LaunchLine vllm_launch_line(const Setup& setup, const Layout& layout);

/// One server in a pod, or in a group of them, where it listens on `pod_port` and is given only its own GPUs.
struct PodLines {
    std::string first_node;
    /// Both use HEAD and NODE_RANK. This is empty if the server has one node, or needs Ray or MPI to reach others.
    std::string other_nodes;
    int nodes = 1;
    int node_gpus = 0;
    std::set<std::string> secrets;  ///< the variables whose values the lines do not show
    std::vector<std::string> notes;
};
inline constexpr int pod_port = 8000;

/// Of one DP group of `layout`, in the setup's own role.
PodLines pod_lines(const Setup& setup, const Layout& layout);

/// That of a server in the pool with this `pool_role`.
LaunchLine pool_launch_line(const Setup& setup, const Layout& prefill, const Layout& decode, PoolRole pool_role);

}  // namespace rankcast
