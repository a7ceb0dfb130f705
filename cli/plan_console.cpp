#include "cli/plan_console.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace rankcast {
namespace {

volatile std::sig_atomic_t has_interrupted_plan = 0;

void note_interrupt(int /*signal*/) {
    has_interrupted_plan = 1;
}

}  // namespace

PlanConsole::PlanConsole() {
    sigaction(SIGINT, nullptr, &earlier_action_);
    // A shell tells a job in the background to ignore the Ctrl-C that is meant for another.
    if (earlier_action_.sa_handler == SIG_IGN) return;
    struct sigaction action {};
    action.sa_handler = note_interrupt;
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(SIGINT, &action, nullptr);
}

PlanConsole::~PlanConsole() {
    sigaction(SIGINT, &earlier_action_, nullptr);
}

PlanWatcher PlanConsole::watcher() {
    return {
        [this](std::string_view phase, std::size_t done, std::size_t total) { show_progress(phase, done, total); },
        [] { return has_interrupted_plan != 0; }};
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
