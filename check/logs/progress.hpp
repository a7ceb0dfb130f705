#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace rankcast {

/// How far one rank came in one process group or communicator. What the log does not say is unset.
struct RankProgress {
    struct TimedOut {
        std::optional<std::int64_t> seq;  ///< `nccl2` does not say which call it was
        std::string op;
        std::optional<std::int64_t> count;
    };

    std::string group;  ///< empty if the log does not name it
    int rank = 0;
    std::optional<std::int64_t> last_enqueued;  ///< calls count from 1, and 0 is none
    std::optional<std::int64_t> last_completed;
    std::optional<TimedOut> timed_out;
};

/// The last step of a server's start-up that one process logged.
struct ProcessProgress {
    std::string process;  ///< empty if its lines do not say
    std::optional<int> rank;
    std::string stage;
    std::string line;
};

/// The error that a server failed with.
struct LoggedError {
    std::string id;  ///< of its finding
    std::string place;
    std::string process;
    std::optional<int> rank;
    std::string text;
};

struct JobProgress {
    std::vector<RankProgress> rows;        ///< by group, then rank
    std::vector<std::string> differences;  ///< sentences
    std::vector<ProcessProgress> processes;
    std::optional<LoggedError> first_error;

    /// Adds a group's rows. If its ranks count the same calls, it also says how they differ from the most of them.
    void add_group(const std::vector<RankProgress>& group, bool counts_alike);
};

/// ` on 'name'`, or nothing for a group without one.
std::string on_group(const std::string& name);

}  // namespace rankcast
