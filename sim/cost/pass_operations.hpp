#pragma once

#include <vector>

#include "deployment/deployment.hpp"
#include "sim/cost/stage_cost.hpp"

/// A forward pass as a list of operations, to price a batch without running any worker.
namespace rankcast {

struct CountedOp {
    Op op;
    int times = 1;

    bool operator==(const CountedOp&) const = default;
};

/// Those of a stage that take time. A transfer counts for the stage that sends it.
std::vector<CountedOp> pass_operations(const Deployment& deployment, int stage);

/// On a rank with those kernels, and with the links to itself.
Spent price_operation(const Op& op, const StageCost& stage, const KernelCost& kernels, const BatchHeader& header);

}  // namespace rankcast
