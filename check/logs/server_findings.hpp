#pragma once

#include <vector>

#include "base/finding.hpp"
#include "check/logs/progress.hpp"
#include "check/logs/server_lines.hpp"

namespace rankcast {

/// What the engines' own lines say about a job.
struct ServerDiagnosis {
    /// The first is an error if the server failed, and all others are warnings.
    std::vector<Finding> findings;
    std::vector<int> culprit_ranks;
    std::vector<ProcessProgress> processes;
    std::optional<LoggedError> first_error;
    bool may_cause_hang = false;        ///< the error is a rank's, and came before any timeout
    bool is_healthy = false;            ///< it came up, and nothing went wrong after that
    bool stops_in_nccl_set_up = false;  ///< with no error
    bool compares_clocks = false;

    bool has_failed() const { return has_error(findings); }
};

/// Has no findings if the log has no line of an engine's and no error.
ServerDiagnosis diagnose_server(const ServerLines& lines, const Origins& origins);

}  // namespace rankcast
