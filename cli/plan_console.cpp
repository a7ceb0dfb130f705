#include "cli/plan_console.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace rankcast {

PlanWatcher PlanConsole::watcher() {
    return {
        [this](std::string_view phase, std::size_t done, std::size_t total) { show_progress(phase, done, total); },
        [this] { return interrupt_.has_come(); }};
}

void PlanConsole::show_progress(std::string_view phase, std::size_t done, std::size_t total) {
    constexpr std::size_t width = 30;
    constexpr std::chrono::seconds log_interval{10};
    if (isatty(STDERR_FILENO) != 0) {
        fmt::print(stderr, "\r\x1b[K");
        if (done < total)
            fmt::print(stderr, "[{:<{}}] {} {}/{}", std::string(width * done / total, '#'), width, phase, done,
                       total);
        return;
    }
    const auto elapsed = duration_cast<std::chrono::seconds>(std::chrono::steady_clock::now() - start_);
    if (done == total || elapsed < logged_after_ + log_interval) return;
    logged_after_ = elapsed;
    fmt::print(stderr, "After {} s: {} {}/{}\n", elapsed.count(), phase, done, total);
}

}  // namespace rankcast
