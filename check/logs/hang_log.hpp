#pragma once

#include <string>
#include <string_view>

#include "check/logs/nccl_lines.hpp"
#include "check/logs/server_lines.hpp"
#include "check/logs/watchdog_lines.hpp"

namespace rankcast {

/// Whether NCCL or PyTorch's use of it has written anything in this file.
bool is_hang_log(std::string_view bytes);

/// What the engine, PyTorch and NCCL wrote in the logs of one job.
struct HangLog {
    Origins origins;
    WatchdogLines watchdog;
    NcclLines nccl;
    ServerLines server;
    int files = 0;
    std::int64_t lines = 0;

    /// Takes any bytes, and passes over all lines but theirs.
    void add_file(const std::string& path, std::string_view bytes);
};

}  // namespace rankcast
