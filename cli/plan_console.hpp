#pragma once

#include "base/interrupts.hpp"
#include "plan/search_control.hpp"

namespace rankcast {

/// Shows a plan's progress on standard error: a bar on a terminal, and elsewhere a line now and then. While it
/// lives, the first Ctrl-C asks the search to stop, and only the second ends the program.
class PlanConsole {
public:
    PlanWatcher watcher();

private:
    void show_progress(std::string_view phase, std::size_t done, std::size_t total);

    InterruptWatch interrupt_;
    std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
    std::chrono::seconds logged_after_{0};
};

}  // namespace rankcast
