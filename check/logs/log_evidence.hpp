#pragma once

#include <set>
#include <string>
#include <vector>

#include "check/logs/nccl_lines.hpp"
#include "check/logs/progress.hpp"
#include "check/logs/watchdog_lines.hpp"

namespace rankcast {

/// What one kind of line proves about a job, and where that proof ends.
struct LogEvidence {
    /// Its communicators hold only the ranks whose part is on record, so that silence is never blamed.
    Recording recording;
    std::vector<int> unlogged_members;  ///< by communicator: how many more members it is known to have
    /// Ranks that may be held up by something that the recording lacks.
    std::set<int> maybe_blocked;

    JobProgress progress;
    std::vector<Finding> gaps;  ///< what is missing, to be told if there is no verdict
    std::vector<std::string> assumptions;

    void set_ranks(int ranks);
    int add_communicator(CommGroup group, int unlogged);
    /// Only the first gap of each id is kept.
    void add_gap(const std::string& id, const std::string& message, const std::string& fix,
                 const std::vector<int>& ranks = {});
};

inline constexpr const char* flight_recorder_fix =
    "run the job with TORCH_NCCL_TRACE_BUFFER_SIZE=2000 and TORCH_NCCL_DUMP_ON_TIMEOUT=1, and check the folder of "
    "dumps";
inline constexpr const char* nccl_debug_fix =
    "run the job with NCCL_DEBUG=INFO NCCL_DEBUG_SUBSYS=INIT,COLL,DESTROY NCCL_DEBUG_FILE=logs/%h.%p.log, and "
    "check the folder of all nodes' files";

LogEvidence evidence_from_watchdog(const WatchdogLines& lines, const Origins& origins);
LogEvidence evidence_from_nccl(const NcclLines& lines, const Origins& origins);

}  // namespace rankcast
