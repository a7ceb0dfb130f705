#include "base/interrupts.hpp"

namespace rankcast {
namespace {

volatile std::sig_atomic_t interrupt_count = 0;

}  // namespace

InterruptWatch::InterruptWatch() : earlier_count_(interrupt_count) {
    sigaction(SIGINT, nullptr, &earlier_action_);
    // A shell tells a job in the background to ignore the Ctrl-C that is meant for another.
    if (earlier_action_.sa_handler == SIG_IGN) return;
    struct sigaction action {};
    action.sa_handler = [](int /*signal*/) { interrupt_count = interrupt_count + 1; };
    action.sa_flags = static_cast<int>(SA_RESTART | SA_RESETHAND);
    sigaction(SIGINT, &action, nullptr);
}

InterruptWatch::~InterruptWatch() {
    sigaction(SIGINT, &earlier_action_, nullptr);
}

bool InterruptWatch::has_come() const {
    return interrupt_count != earlier_count_;
}

}  // namespace rankcast
