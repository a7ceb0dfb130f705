#pragma once

#include <sys/types.h>

#include <map>
#include <optional>

namespace rankcast {

/// The launcher's view, through /proc, of the ranks under its mpirun. It explains what no rank's watchdog can: the
/// loss of a lone rank, or of one that MPI had not finished starting.
class RankProcesses {
public:
    struct Fault {
        int rank = 0;
        bool is_stopped = false;  ///< as opposed to ended
    };

    /// `mpirun` must lead a session of its own, and this process must be a subreaper.
    explicit RankProcesses(pid_t mpirun) : mpirun_(mpirun) {}

    /// Looks again. True once no report can be expected: all ranks have ended, or one has been stopped for
    /// `patience_s`.
    bool are_lost(int ranks, double patience_s);

    /// The rank that was stopped, or else the first to end.
    std::optional<Fault> fault() const { return fault_; }

    /// Ends mpirun and all that it started, and no other child of this process.
    void kill_all() const;

private:
    struct Watched {
        int rank = 0;
        double last_running_s = 0;
    };

    pid_t mpirun_;
    std::map<pid_t, Watched> watched_;
    std::optional<Fault> fault_;
};

}  // namespace rankcast
