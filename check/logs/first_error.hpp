#pragma once

#include <vector>

#include "check/logs/server_run.hpp"

namespace rankcast {

/// How much an event explains, from the most to the least.
enum class ErrorWeight {
    root,           ///< a known cause, or a worker's own exception
    vague,          ///< an exception from outside the workers, a signal, or an error that has many causes
    timeout,        ///< a watchdog gave up
    stall,          ///< something has been waiting for long
    aftermath,      ///< the server died of an error that is not in these lines
    beside,         ///< an error or a warning that the server may have lived with
    insignificant,  ///< what a shutdown or an earlier error is bound to cause
};

struct WeighedEvent {
    LogEvent event;
    ErrorWeight weight = ErrorWeight::insignificant;
    bool is_fatal = false;
};

/// The events of a run, with the one that best explains its end first.
std::vector<WeighedEvent> weigh_events(const ServerRun& run);

}  // namespace rankcast
