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

    /// One rank's time for a compute operation. The host runs ahead of the GPU, so any wait for its launches is
    /// settled once a layer, with the MLP.
    Spent compute(const KernelCost& kernels, Kernel kernel, const BatchHeader& header) const {
        Spent spent = kernels.of(kernel, header);
        if (kernel == Kernel::mlp && kernels.may_wait_for_launches(header)) {
            spent.host_s = kernels.launch_wait_s(
                header, 2 * collectives.cost.all_reduce(kernels.layer_output_bytes(header)).total_s());
        }
        return spent;
    }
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
