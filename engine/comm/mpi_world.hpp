#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/comm/links.hpp"
#include "engine/core/assignment.hpp"

namespace rankcast {

/// Seconds on a clock that only moves forward.
double steady_s();

/// The number of ranks that mpirun or Slurm started, if one of them started this process.
std::optional<int> launched_ranks();

/// True also of a process that neither started.
bool is_first_launched_rank();

/// This process as a rank. MPI is used from one thread, and never in a call that blocks, so that whatever a rank
/// is waiting for it can still answer its watchdog and serve a front end.
class MpiWorld {
public:
    struct Process {
        std::string host;
        int pid = 0;
        bool is_on_this_host = false;
        int first_core = 0;  ///< of those that it may run on
    };

    struct CoreShare {
        int threads = 1;
        bool is_oversubscribed = false;
        /// One for each thread. None unless the run takes exactly all cores: two smaller runs would pick the same.
        std::vector<int> cores;
    };

    MpiWorld();

    int rank() const { return rank_; }
    int size() const { return static_cast<int>(processes_.size()); }
    int rank_on_host() const;
    const std::vector<Process>& processes() const { return processes_; }

    /// Deals this host's cores to its ranks in order; by default they take equal shares.
    CoreShare share_cores(std::optional<int> threads) const;

    /// `while_waiting` runs at each turn of every wait. Ranks that share cores give theirs up sooner.
    void set_waiting(std::function<void()> while_waiting, bool shares_cores);
    void wait_until(const std::function<bool()>& is_done) const;

    /// Every rank's bytes, by rank. Every rank must call it.
    std::vector<std::string> all_gather(const std::string& own) const;

    /// Every rank must call it. It blocks, so it belongs to start-up. `first_rank` is that of its pool.
    std::unique_ptr<Links> make_links(const Layout& layout, Device& device, int first_rank = 0) const;

    /// Waits for every rank, then ends MPI.
    void finish() const;
    static bool has_finished();

private:
    int rank_ = 0;
    std::vector<Process> processes_;
    std::function<void()> while_waiting_;
    double spin_s_ = 0;
    // An alarm can abandon `all_gather` while MPI still uses these.
    mutable std::vector<int> gathered_sizes_;
    mutable std::vector<int> gathered_starts_;
    mutable std::string gathered_bytes_;
};

}  // namespace rankcast
