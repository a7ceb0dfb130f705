#pragma once

#include <map>
#include <string>
#include <vector>

#include "sim/cost/kernel_cost.hpp"
#include "sim/cost/traffic_cost.hpp"
#include "sim/deployment/deployment.hpp"

namespace rankcast {

/// Whether another group that can run at the same time would overfill one of a group's links.
enum class Contention { none, within_replica, between_replicas };

struct GroupCost {
    TrafficCost cost;
    Contention contention = Contention::none;
};

struct StageCost {
    std::vector<const KernelCost*> by_rank;
    std::vector<const KernelCost*> distinct;  ///< one for each kind of GPU in the stage
    int slowest_position = 0;
    GroupCost collectives;
    GroupCost to_next_stage;
};

/// The price list of every stage of every replica.
class DeploymentCost {
public:
    explicit DeploymentCost(const Deployment& deployment);
    DeploymentCost(const DeploymentCost&) = delete;
    DeploymentCost& operator=(const DeploymentCost&) = delete;

    const std::vector<StageCost>& stages(int replica) const { return replicas_[replica]; }

    /// Marks the groups that contend. Until it is called, each is priced as if it had its links to itself.
    void find_contention();
    bool has_contention() const { return has_contention_; }

    /// Equal for replicas that would run alike if each were alone.
    const std::string& signature(int replica) const { return signatures_[replica]; }

private:
    std::map<std::string, KernelCost> kernels_by_gpu_;
    std::vector<std::vector<StageCost>> replicas_;
    std::vector<std::string> signatures_;
    bool has_contention_ = false;
};

}  // namespace rankcast
