#pragma once

#include <algorithm>
#include <vector>

#include "sim/deployment/deployment_cost.hpp"
#include "sim/simgrid/front_end_host.hpp"
#include "sim/simgrid/platform.hpp"

namespace rankcast {

/// One replica's front end and workers, which an executor's actors step.
struct ReplicaRun {
    const RunContext& context;
    const std::vector<StageCost>& costs;
    FrontEndHost host;
    std::vector<Worker> workers;
    std::vector<OperationLog> logs;  ///< by rank, or empty

    bool has_ended() const {
        return host.front_end().op() == FrontEndOp::done &&
               std::all_of(workers.begin(), workers.end(),
                           [](const Worker& worker) { return worker.op().kind == OpKind::done; });
    }
};

/// Start-up runs through the same protocol, but the load's clock begins after it.
inline bool takes_time(const Worker& worker) {
    return worker.header().kind == BatchHeader::Kind::serve;
}

/// An actor for each rank, and every collective as flows.
void add_rank_actors(Platform& platform, ReplicaRun& replica);

/// One actor that steps every rank, and charges time once for a stage whose ranks agree.
void add_stage_actors(Platform& platform, ReplicaRun& replica);

}  // namespace rankcast
