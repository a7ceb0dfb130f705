#pragma once

#include <csignal>

namespace rankcast {

/// While one lives, the first Ctrl-C only asks the work to stop. A second ends the program.
class InterruptWatch {
public:
    InterruptWatch();
    InterruptWatch(const InterruptWatch&) = delete;
    InterruptWatch& operator=(const InterruptWatch&) = delete;
    ~InterruptWatch();

    bool has_come() const;

private:
    struct sigaction earlier_action_ {};
    std::sig_atomic_t earlier_count_;
};

}  // namespace rankcast
