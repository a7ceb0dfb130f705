#include "deployment/deployment.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "deployment/context.hpp"
#include "deployment/engine_refusals.hpp"
#include "deployment/kv_layout.hpp"
#include "deployment/kv_offload.hpp"
#include "deployment/memory_findings.hpp"
#include "deployment/model_origin.hpp"
#include "deployment/scheduler_defaults.hpp"
#include "deployment/visible_devices.hpp"

namespace rankcast {
namespace {

/// SGLang runs only as many sequences as its pool of states has room for. With a prefix cache it counts two
/// checkpoints for each, beside the states that it works on.
void limit_sequences_to_states(std::int64_t states, SchedulerConfig& scheduler) {
    const bool has_pool = scheduler.checkpointed() == Checkpointed::pooled_states;
    const int states_each = has_pool ? scheduler.checkpoints.working_states + 2 : 1;
    scheduler.max_sequences =
        static_cast<int>(std::clamp<std::int64_t>(states / states_each, 1, scheduler.max_sequences));
    if (has_pool)
        scheduler.checkpoints.pool_states = static_cast<int>(std::min<std::int64_t>(states, limits::kv_blocks));
}

/// SGLang settles its limit once it has sized the cache, and the fewer contexts that holds, the lower its default.
void limit_sequences_to_cache(const Setup& setup, std::int64_t cache_tokens, int context_tokens,
                              SchedulerConfig& scheduler) {
    constexpr int least_default = 2048;
    constexpr int sequences_per_context = 512;
    if (!setup.settings.has(setting::max_num_seqs) && scheduler.max_sequences == least_default) {
        scheduler.max_sequences = static_cast<int>(
            std::clamp<std::int64_t>(cache_tokens * sequences_per_context / context_tokens, least_default,
                                     std::min(2 * least_default, scheduler.token_budget)));
    }
    scheduler.max_sequences =
        static_cast<int>(std::clamp<std::int64_t>(cache_tokens / 2, 1, scheduler.max_sequences));
}

Replica place_replica(const Deployment& deployment, int index, int max_model_len) {
    const Setup& setup = *deployment.setup;
    const Layout& layout = deployment.layout;
    Replica replica;
    const auto first = setup.gpus.begin() + deployment.assignment.global_rank(index, 0);
    replica.gpus.assign(first, first + layout.replica_ranks());
    SchedulerConfig& scheduler = replica.scheduler;
    scheduler = setup.scheduler_config(*setup.cluster.gpu(replica.gpus.front()).sheet, max_model_len, layout);
    const KvLayout cache(setup, layout.tp);
    cache.describe_to(scheduler);

    double blocks = limits::kv_blocks;
    // The user's tokens are of every layer.
    if (const std::optional<int> most_tokens = setup.settings.find(setting::max_kv_tokens))
        blocks = std::floor(1.0 * *most_tokens / scheduler.block_tokens) * (1 + scheduler.windowed_block_ratio);
    std::int64_t states = std::numeric_limits<std::int64_t>::max();
    for (int index_of_stage = 0; index_of_stage < layout.pp; ++index_of_stage) {
        const Stage& stage = deployment.assignment.stages[index_of_stage];
        const auto ranks = replica.gpus.begin() + std::ptrdiff_t{index_of_stage} * layout.tp;
        const auto capacity_of = [&](GpuId gpu) { return setup.cluster.gpu(gpu).memory_bytes; };
        const GpuId smallest = *std::ranges::min_element(ranks, ranks + layout.tp, {}, capacity_of);
        const StageMemory& memory = replica.memory.emplace_back(
            stage_memory(setup, layout, stage, scheduler, capacity_of(smallest), smallest));
        blocks = std::min(blocks, static_cast<double>(memory.blocks_that_fit));
        if (memory.state_pool > 0) states = std::min(states, memory.state_pool / cache.pooled_state_bytes(stage));
    }
    if (const std::optional<int> given_blocks = setup.settings.find(setting::num_gpu_blocks_override))
        blocks = cache.blocks_for_engine_blocks(*given_blocks, scheduler);
    scheduler.kv_blocks = static_cast<int>(std::min<double>(blocks, limits::kv_blocks));
    for (StageMemory& memory : replica.memory)
        memory.kv_cache =
            whole_bytes(scheduler.kv_blocks * static_cast<double>(memory.kv_block)) + memory.state_pool;
    replica.logged_kv_tokens = cache.logged_tokens(scheduler);
    if (scheduler.policy == PolicyKind::sglang)
        limit_sequences_to_cache(setup, replica.logged_kv_tokens, max_model_len, scheduler);
    limit_sequences_to_states(states, scheduler);
    add_host_tier(setup, layout, replica);
    return replica;
}

void place_replicas(Deployment& deployment) {
    deployment.replicas.clear();
    for (int replica = 0; replica < deployment.layout.dp; ++replica)
        deployment.replicas.push_back(place_replica(deployment, replica, deployment.setup->max_model_len()));
}

/// Gives the deployment a setup of its own, with the context that `auto` comes to under its layout.
void fit_context(Deployment& deployment) {
    const auto fitted = std::make_shared<Setup>(*deployment.setup);
    fitted->fitted_context_tokens.reset();
    deployment.setup = fitted;
    place_replicas(deployment);
    const int tokens = std::min(fitted->max_model_len(), deployment.longest_context_that_fits());
    if (tokens >= 2) fitted->fitted_context_tokens = tokens;
}

std::vector<Finding> layout_faults(const Setup& setup, const Layout& layout) {
    std::vector<Finding> findings;
    if (layout.gpus() > std::ssize(setup.gpus)) {
        findings.push_back(
            {"too-few-gpus", Severity::error,
             fmt::format("TP {} x PP {} x DP {} needs {}, and the cluster has {}{}", layout.tp, layout.pp,
                         layout.dp, counted(layout.gpus(), "GPU"), setup.gpus.size(),
                         std::ssize(setup.gpus) < setup.cluster.gpu_count()
                             ? " that " + visibility_variables_of(setup) + " shows"
                             : ""),
             layout.gpus() <= setup.cluster.gpu_count()
                 ? "list more GPUs in " + visibility_variables_of(setup) + ", or choose a smaller layout"
                 : "choose a smaller layout, or add nodes with --nodes"});
    }
    append(findings, allowing_for_guessed_format(
                         split_faults(setup.model, layout.split(), setup.engine.memory.split), setup));
    append(findings, speculation_faults(setup.speculation, setup.model, layout.split()));
    append(findings, assignment_faults(layout, setup.model.layers, setup.worker_rules));
    append(findings, memory_setting_faults(setup, layout));
    append(findings, scheduler_faults(setup, layout));
    return findings;
}

/// Replicas on unlike GPUs can fail for different reasons. The first that does speaks for them.
std::vector<Finding> replica_faults(const Deployment& deployment, int longest_request_tokens) {
    const Setup& setup = *deployment.setup;
    const Replica& tightest = deployment.tightest_replica();
    const bool is_checked = longest_request_tokens > 0 && !setup.settings[setting::no_check];
    std::vector<Finding> findings;
    for (const Replica& replica : deployment.replicas) {
        std::vector<Finding> faults = memory_faults(setup, replica, longest_request_tokens);
        if (!has_error(faults) && is_checked) {
            append(faults, engine_refusals(deployment, replica));
            if (!has_error(faults) && &replica == &tightest)
                append(faults, context_faults(deployment, replica, longest_request_tokens));
        }
        if (findings.empty() || has_error(faults)) findings = faults;
        if (has_error(findings)) break;
    }
    if (is_checked) append(findings, tight_memory_warnings(setup, tightest, longest_request_tokens));
    return findings;
}

}  // namespace

const Replica& Deployment::tightest_replica() const {
    return *std::min_element(replicas.begin(), replicas.end(), [](const Replica& a, const Replica& b) {
        return a.scheduler.kv_blocks < b.scheduler.kv_blocks;
    });
}

int Deployment::longest_context_that_fits() const {
    const auto index = static_cast<int>(&tightest_replica() - replicas.data());
    // Without chunked prefill a longer context also takes more memory for activations, so each length is placed
    // anew.
    const auto fits = [&](int tokens) {
        const Replica replica = place_replica(*this, index, tokens);
        return as_checked_at_start(*setup, replica.scheduler).can_hold_alone(tokens) &&
               std::all_of(replica.memory.begin(), replica.memory.end(),
                           [](const StageMemory& memory) { return memory.before_kv_cache() < memory.usable; });
    };
    int fitting = 0;
    for (int too_long = std::max(setup->max_model_len(), context_limit_tokens(*setup)) + 1;
         too_long - fitting > 1;) {
        const int middle = (fitting + too_long) / 2;
        (fits(middle) ? fitting : too_long) = middle;
    }
    return prefill && !prefill->replicas.empty() ? std::min(fitting, prefill->longest_context_that_fits())
                                                 : fitting;
}

double Deployment::offloaded_share() const {
    double offloaded_bytes = 0;
    for (const StageMemory& memory : tightest_replica().memory)
        offloaded_bytes += static_cast<double>(memory.offloaded);
    if (offloaded_bytes == 0) return 0;
    return std::min(1.0, offloaded_bytes / static_cast<double>(rank_weight_bytes(setup->model, layout.split(),
                                                                                 {setup->model.layers})));
}

std::vector<GpuId> Deployment::stage_gpus(int replica, int stage) const {
    const auto first = replicas[replica].gpus.begin() + std::ptrdiff_t{stage} * layout.tp;
    return {first, first + layout.tp};
}

std::vector<Program> Deployment::compile() const {
    const SchedulerConfig& scheduler = replicas.front().scheduler;
    const int graph_tokens = setup->graph_sizes(scheduler, layout).decode_tokens;
    return compile_programs(setup->model, assignment, std::min(graph_tokens, scheduler.max_sequences),
                            Drafter::of(setup->speculation, setup->model, layout.split()).has_value());
}

std::vector<const Deployment*> Deployment::pools() const {
    return prefill ? std::vector{prefill.get(), this} : std::vector{this};
}

Deployment Deployment::dp_group_alone(int replica) const {
    const auto first = replicas.begin() + replica;
    Deployment alone{setup, layout.one_group(), assignment, {first, first + layout.dp_group_replicas()}, findings};
    alone.layout.dp = layout.dp_group_replicas();
    alone.assignment.layout = alone.layout;
    return alone;
}

Deployment deploy(std::shared_ptr<const Setup> setup, const Layout& layout, int longest_request_tokens) {
    // All-to-all routes grow with the square of the ranks.
    constexpr int most_coupled_gpus = 1024;
    if (layout.is_coupled() && layout.gpus() > most_coupled_gpus) {
        throw InputError("--dp", fmt::format("coupled replicas are past the limit of {} GPUs", most_coupled_gpus),
                         "choose a smaller layout");
    }
    Deployment deployment{std::move(setup), layout};
    deployment.findings = layout_faults(*deployment.setup, layout);
    if (!deployment.starts()) return deployment;

    deployment.assignment = assign_ranks(layout, deployment.setup->model.layers, deployment.setup->worker_rules);
    if (fits_context_to_memory(*deployment.setup)) fit_context(deployment);
    place_replicas(deployment);
    append(deployment.findings, replica_faults(deployment, longest_request_tokens));
    if (!deployment.starts()) return deployment;
    append(deployment.findings, unpriced_setting_warnings(*deployment.setup));
    append(deployment.findings, kv_offload_warnings(deployment));
    return deployment;
}

}  // namespace rankcast
