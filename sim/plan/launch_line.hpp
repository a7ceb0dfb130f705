#pragma once

#include <string>
#include <vector>

#include "sim/deployment/setup.hpp"

namespace rankcast {

struct LaunchLine {
    std::string command;             ///< one `vllm serve` line, quoted for a POSIX shell
    std::vector<std::string> notes;  ///< what the line alone does not do
};

LaunchLine vllm_launch_line(const Setup& setup, const Layout& layout);

}  // namespace rankcast
