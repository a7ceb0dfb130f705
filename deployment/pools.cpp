#include <fmt/format.h>

#include <set>
#include <utility>

#include "base/text.hpp"
#include "deployment/deployment.hpp"

namespace rankcast {
namespace {

/// Places the pool on the first GPUs that suit it and are not `taken`, and adds them to those.
Deployment deploy_pool(const Pool& pool, PoolRole role, std::set<GpuId>& taken, int longest_request_tokens) {
    Setup setup = pool.setup;
    setup.role = role;
    setup.gpus.clear();
    for (const GpuId gpu : pool.setup.gpus) {
        const bool suits = pool.gpu.empty() || setup.cluster.gpu(gpu).sheet->name == pool.gpu;
        if (suits && std::ssize(setup.gpus) < pool.layout.gpus() && taken.insert(gpu).second)
            setup.gpus.push_back(gpu);
    }
    const auto found = std::ssize(setup.gpus);
    const auto shared = std::make_shared<const Setup>(std::move(setup));
    if (found == pool.layout.gpus()) return deploy(shared, pool.layout, longest_request_tokens);
    return {.setup = shared,
            .layout = pool.layout,
            .findings = {
                {"too-few-gpus", Severity::error,
                 fmt::format("It needs {}, and the cluster has {} left for it",
                             counted(pool.layout.gpus(), pool.gpu.empty() ? "GPU" : printable(pool.gpu)), found),
                 "choose smaller pools, or add nodes with --nodes"}}};
}

}  // namespace

std::vector<Finding> of_pool(PoolRole pool_role, std::vector<Finding> findings) {
    for (Finding& finding : findings)
        finding.message.insert(0, pool_role == PoolRole::prefill ? "Prefill pool: " : "Decode pool: ");
    return findings;
}

Deployment deploy_pools(const Pool& prefill, const Pool& decode, const Load* load) {
    std::set<GpuId> taken;
    const auto claim = [](const Pool& pool) { return std::pair(!pool.gpu.empty(), pool.layout.dp_group_ranks()); };
    const bool decode_chooses_first = claim(decode) > claim(prefill);
    const auto place = [&](bool decodes) {
        const int longest_tokens = load == nullptr ? no_load
                                   : decodes       ? load->longest_request_tokens()
                                                   : load->longest_prompt_tokens() + 1;
        return deploy_pool(decodes ? decode : prefill, decodes ? PoolRole::decode : PoolRole::prefill, taken,
                           longest_tokens);
    };
    Deployment first = place(decode_chooses_first);
    Deployment second = place(!decode_chooses_first);
    return decode_chooses_first ? joined_pools(std::move(second), std::move(first))
                                : joined_pools(std::move(first), std::move(second));
}

Deployment joined_pools(Deployment prefill, Deployment decode) {
    std::vector<Finding> findings = of_pool(PoolRole::prefill, std::exchange(prefill.findings, {}));
    append(findings, of_pool(PoolRole::decode, decode.findings));
    decode.findings = std::move(findings);
    decode.prefill = std::make_shared<const Deployment>(std::move(prefill));
    return decode;
}

}  // namespace rankcast
