#include "plan/planned_servers.hpp"

namespace rankcast {

std::vector<PlannedServer> planned_servers(const PlannedLayout& planned, const PlanRequest& request) {
    const std::shared_ptr<const Setup> setup = planned.limits.applied_to(request.setup);
    const Layout layout = planned.with_spares();
    const std::optional<Layout> prefill = planned.prefill_with_spares();
    if (!prefill) return {{PoolRole::whole, setup, layout, vllm_launch_line(*setup, layout)}};
    const std::shared_ptr<const Setup> prefill_setup = planned.prefill_limits.applied_to(request.setup);
    return {{PoolRole::prefill, prefill_setup, *prefill,
             pool_launch_line(*prefill_setup, *prefill, layout, PoolRole::prefill)},
            {PoolRole::decode, setup, layout, pool_launch_line(*setup, *prefill, layout, PoolRole::decode)}};
}

}  // namespace rankcast
