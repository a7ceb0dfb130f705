#include "validate/fit/step_prices.hpp"

#include <algorithm>

namespace rankcast {

StepPrices::StepPrices(const Deployment& pool)
    : pool_(pool),
      engine_(pool.setup->engine),
      stream_interval_(pool.setup->settings[setting::stream_interval]),
      stages_(DeploymentCost(pool).stages(0)),
      options_(kernel_options(pool, pool.setup->model, pool.layout.split())),
      drafter_(Drafter::of(pool.setup->speculation, pool.setup->model, pool.layout.split())) {
    if (drafter_) draft_options_ = kernel_options(pool, drafter_->model, drafter_->split);
    options_.cache_index_bits = draft_options_.cache_index_bits = 1;
    for (int stage = 0; stage < pool.layout.pp; ++stage) operations_.push_back(pass_operations(pool, stage));
}

std::vector<double> StepPrices::seconds(const std::vector<BatchHeader>& headers, const EngineCosts& costs,
                                        const GpuCurves& curves) {
    engine_.costs = costs;
    const KernelCost kernels(pool_.setup->model, gpu(), curves, engine_, options_);
    std::optional<KernelCost> draft_kernels;
    if (drafter_) draft_kernels.emplace(drafter_->model, gpu(), curves, engine_, draft_options_);
    for (StageCost& stage : stages_) {
        stage.distinct = {&kernels};
        stage.drafter = draft_kernels ? &*draft_kernels : nullptr;
        stage.collectives.cost.reprice(curves, costs);
        stage.to_next_stage.cost.reprice(curves, costs);
        if (stage.experts) stage.experts->cost.reprice(curves, costs);
    }
    const double exposed_share = costs.exposed_share(pool_.replicas.front().scheduler.is_asynchronous);
    std::vector<double> all;
    all.reserve(headers.size());
    for (const BatchHeader& header : headers) {
        double gpu_s = 0;
        for (std::size_t stage = 0; stage < stages_.size(); ++stage) {
            for (const auto& [op, times] : operations_[stage])
                gpu_s +=
                    times * price_operation(op, stages_[stage], *stages_[stage].distinct.front(), header).total_s();
        }
        const double host_s = costs.host_s(header, pool_.layout.replica_ranks(), stream_interval_);
        all.push_back(std::max(host_s, host_s * exposed_share + gpu_s));
    }
    return all;
}

}  // namespace rankcast
