#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <span>
#include <unordered_map>
#include <vector>

#include "sim/cost/deployment_cost.hpp"
#include "sim/cost/pass_operations.hpp"

namespace rankcast {

/// What a batch takes in one stage of a pipeline.
struct StageTime {
    double work_s = 0;
    double send_s = 0;  ///< to the next stage, which must be free for it
};

/// The step times of one replica, from the cost model. Batches of nearly one size are priced once, and then differ
/// only by the attention that they need.
class StepTable {
public:
    /// It takes only the routes from `costs`, which may be for other batch limits.
    StepTable(const Deployment& deployment, const DeploymentCost& costs, int replica);
    StepTable(const StepTable&) = delete;
    StepTable& operator=(const StepTable&) = delete;

    /// Whether it also holds under other batch limits, which can change the CUDA graphs that are captured.
    bool suits(const Deployment& deployment, int replica) const;

    /// Stages that cost the same are of one kind. This has each stage's.
    const std::vector<int>& stage_kinds() const { return stage_kinds_; }

    /// By kind of stage. The result holds until the next call.
    std::span<const StageTime> times(const BatchHeader& header);
    /// In all the stages together, and without the table.
    Spent spent(const BatchHeader& header) const;

private:
    struct StageKind {
        StageCost cost;
        const KernelCost* kernels = nullptr;  ///< of its slowest GPU
        std::vector<CountedOp> operations;
        std::string links;
        int stages = 0;
    };

    /// A stage's time is `fixed`, and so much for each unit of attention.
    struct Line {
        StageTime fixed;
        double context_token_s = 0;
        double windowed_token_s = 0;
        double prefill_pair_s = 0;
    };

    /// The second is the time to send.
    static std::pair<Spent, double> price(const StageKind& kind, const BatchHeader& header);
    static Line line_through(const StageKind& kind, const BatchHeader& header);

    std::map<std::string, KernelCost> kernels_by_gpu_;
    std::optional<KernelCost> draft_kernels_;
    GraphSizes graphs_;
    std::vector<StageKind> kinds_;
    std::vector<int> stage_kinds_;
    std::unordered_map<std::uint64_t, std::size_t> first_lines_;       ///< by the size of a batch
    std::array<std::pair<std::uint64_t, std::size_t>, 512> recent_{};  ///< of those, since the map is slow
    std::vector<Line> lines_;
    std::vector<StageTime> latest_;
};

}  // namespace rankcast
