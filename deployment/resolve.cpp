#include "deployment/resolve.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "deployment/context.hpp"
#include "deployment/load_settings.hpp"
#include "models/load.hpp"

namespace rankcast {
namespace {

/// What holds for both pools is said once.
template <class Item>
void drop_repeats(std::vector<Item>& items) {
    std::vector<Item> first_of_each;
    for (Item& item : items) {
        if (std::count(first_of_each.begin(), first_of_each.end(), item) == 0)
            first_of_each.push_back(std::move(item));
    }
    items = std::move(first_of_each);
}

std::string read_gpu_name(const Field& gpu, const Cluster& cluster) {
    std::vector<std::string> names;
    for (GpuId id = 0; id < cluster.gpu_count(); ++id) {
        if (std::count(names.begin(), names.end(), cluster.gpu(id).sheet->name) == 0)
            names.push_back(cluster.gpu(id).sheet->name);
    }
    return names[gpu.index_in(names)];
}

Pool read_pool(const Settings& settings, PoolRole role, Remarks& remarks) {
    const Settings own = settings.of_pool(role);
    Pool pool{read_setup(own, remarks), read_layout(own)};
    if (pool.layout.dp > limits::replicas_in_pool)
        own.refuse(own.has(setting::dp) ? setting::dp : setting::groups,
                   fmt::format("a pool's replicas are past the limit of {}", limits::replicas_in_pool),
                   "give fewer");
    if (const auto gpu = settings.find(role == PoolRole::prefill ? setting::prefill_gpu : setting::decode_gpu))
        pool.gpu = read_gpu_name(*gpu, pool.setup.cluster);
    return pool;
}

/// Which requests a server refuses depends on its context, so `auto` is settled before there is a load.
Servers with_fitted_contexts(Servers servers) {
    if (!fits_context_to_memory(servers.main.setup) &&
        !(servers.prefill && fits_context_to_memory(servers.prefill->setup)))
        return servers;
    const Deployment placed = deploy(servers, nullptr);
    servers.main.setup.fitted_context_tokens = placed.setup->fitted_context_tokens;
    if (servers.prefill)
        servers.prefill->setup.fitted_context_tokens = placed.prefill->setup->fitted_context_tokens;
    return servers;
}

void refuse_shared_replicas(const Settings& settings) {
    if (settings.find(setting::dp).value_or(1) > 1)
        settings.refuse(setting::dp, "each pool has its own replicas",
                        "give them with --prefill-replicas and --decode-replicas");
}

Deployment deploy_on_this_host(const Settings& settings, const Model& model, PoolRole role) {
    const Layout layout = read_layout(settings);
    const Field boundless_core{"1xCPU@900TiB"};
    Cluster cluster = load_cluster({boundless_core, {}, Field{std::to_string(layout.gpus())}}).cluster;
    const Settings with_engine =
        settings.has(setting::engine) ? settings : settings.with(setting::engine, {"reference"});
    Remarks unused;
    Setup setup = setup_on(with_engine.with(setting::no_check, {"true"}), model, std::move(cluster), unused);
    setup.role = role;
    return deploy(std::make_shared<const Setup>(std::move(setup)), layout, no_load);
}

}  // namespace

Servers read_servers(const Settings& settings, Remarks& remarks) {
    if (!settings.has_pools())
        return with_fitted_contexts({{read_setup(settings, remarks), read_layout(settings)}});
    refuse_shared_replicas(settings);
    return with_fitted_contexts(
        {read_pool(settings, PoolRole::decode, remarks), read_pool(settings, PoolRole::prefill, remarks)});
}

Load accepted_load(const Servers& servers, const Load& load, std::vector<Finding>& findings) {
    if (!servers.prefill) return accepted_load(servers.main.setup, load, findings);
    const Load decoded = accepted_load(servers.main.setup, load, findings, PoolRole::decode);
    return accepted_load(servers.prefill->setup, decoded, findings, PoolRole::prefill);
}

Deployment deploy(const Servers& servers, const Load* load) {
    if (servers.prefill) return deploy_pools(*servers.prefill, servers.main, load);
    return deploy(std::make_shared<const Setup>(servers.main.setup), servers.main.layout,
                  load != nullptr ? load->longest_request_tokens() : no_load);
}

ResolvedDeployment resolve_deployment(const Settings& settings, LoadUse use) {
    const bool has_load = use == LoadUse::predicted || settings.has(setting::input_len) ||
                          settings.has(setting::output_len) || settings.has(setting::requests);
    Remarks remarks;
    const Servers servers = read_servers(settings, remarks);
    for (const Pool* pool : {&servers.main, servers.prefill ? &*servers.prefill : nullptr}) {
        if (pool == nullptr) continue;
        if (use == LoadUse::predicted) note_basis_of_speed(pool->setup, remarks.assumptions);
        if (!has_load) append(remarks.findings, context_findings(pool->setup));
        if (const std::optional<int> tokens = pool->setup.fitted_context_tokens)
            remarks.assumptions.push_back(fmt::format("--max-model-len auto comes to {} tokens{}.",
                                                      with_commas(*tokens),
                                                      !servers.prefill        ? ""
                                                      : pool == &servers.main ? " in the decode pool"
                                                                              : " in the prefill pool"));
    }
    Load load{std::make_shared<const std::vector<LoadRequest>>()};
    if (has_load) load = accepted_load(servers, make_load(load_spec(settings), remarks.findings), remarks.findings);
    Deployment deployment = deploy(servers, has_load ? &load : nullptr);
    drop_repeats(remarks.findings);
    drop_repeats(remarks.assumptions);
    append(deployment.findings, remarks.findings);
    return {std::move(deployment), std::move(load), std::move(remarks.assumptions)};
}

Deployment resolve_on_this_host(const Settings& settings, const Model& model) {
    if (!settings.has_pools()) return deploy_on_this_host(settings, model, PoolRole::whole);
    refuse_shared_replicas(settings);
    return joined_pools(deploy_on_this_host(settings.of_pool(PoolRole::prefill), model, PoolRole::prefill),
                        deploy_on_this_host(settings.of_pool(PoolRole::decode), model, PoolRole::decode));
}

}  // namespace rankcast
