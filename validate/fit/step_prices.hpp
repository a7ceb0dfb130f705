#pragma once

#include <optional>
#include <vector>

#include "sim/cost/deployment_cost.hpp"
#include "sim/cost/pass_operations.hpp"

namespace rankcast {

/// What the steps of a pool's first replica would take at other costs.
class StepPrices {
public:
    explicit StepPrices(const Deployment& pool);

    const GpuSheet& gpu() const { return *pool_.setup->cluster.gpu(pool_.replicas.front().gpus.front()).sheet; }

    /// A time for each header, through all stages and with the host's share.
    std::vector<double> seconds(const std::vector<BatchHeader>& headers, const EngineCosts& costs,
                                const GpuCurves& curves);

private:
    Deployment pool_;
    EngineRelease engine_;
    int stream_interval_;
    std::vector<std::vector<CountedOp>> operations_;  ///< by stage
    std::vector<StageCost> stages_;
    KernelCost::Options options_;
    std::optional<Drafter> drafter_;
    KernelCost::Options draft_options_;
};

}  // namespace rankcast
