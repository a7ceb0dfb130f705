#include "sim/simgrid/simulate.hpp"

#include <deque>
#include <stdexcept>

#include "base/map_in_children.hpp"
#include "base/units.hpp"
#include "deployment/load_settings.hpp"
#include "engine/core/waits.hpp"
#include "sim/simgrid/bottleneck.hpp"
#include "sim/simgrid/dispatched_load.hpp"
#include "sim/simgrid/executor.hpp"
#include "sim/simgrid/host_loads.hpp"

namespace rankcast {
namespace {

/// The replicas of one layout.
struct PoolRun {
    PoolRun(const RunContext& run, std::vector<Program> own_programs)
        : context(run), costs(run.deployment), programs(std::move(own_programs)) {}

    RunContext context;
    DeploymentCost costs;
    std::vector<Program> programs;
    std::deque<DealtClients> dealt;
    std::deque<HostLoads> host_loads;
    std::deque<DpGroupRun> dp_groups;
};

/// Whether its schedulers may hear of many steps at once.
bool may_merge_steps(const RunContext& run, const Dispatcher* dispatcher) {
    const Layout& layout = run.deployment.layout;
    const Setup& setup = *run.deployment.setup;
    if (!run.options.merges_steps || run.options.fidelity != Fidelity::stage || run.timeline.is_recording ||
        setup.role == PoolRole::prefill)
        return false;
    if (layout.is_coupled() && (layout.pp > 1 || run.deployment.assignment.coupling != DummyPasses::always))
        return false;
    if (dispatcher == nullptr || !run.has_prefixes || setup.settings[setting::routing] != Routing::cache_aware)
        return true;
    // A router that looks into a replica's cache must see each block go when it does, so that must be predictable.
    return !setup.speculation && std::ranges::all_of(run.deployment.replicas, [](const Replica& replica) {
        return KvAccounts::only_grows(replica.scheduler);
    });
}

/// Of the DP group from replica `first`. Steps that share links with another's differ from one to the next, so the
/// workers must run each. A replica merges none while it waits for KV of its own.
bool may_skip_workers(const PoolRun& pool, int first, const Dispatcher* dispatcher) {
    const RunContext& run = pool.context;
    const Layout& layout = run.deployment.layout;
    if (layout.is_coupled() && run.deployment.setup->speculation) return false;
    const int replicas = layout.dp_group_replicas();
    std::optional<std::set<Link>> others_kv;
    const auto meets_others = [&](const GroupCost* group) {
        if (group->contention == Contention::between_replicas) return true;
        if (dispatcher == nullptr || !crosses_any(*group, run.kv_links)) return false;
        if (!others_kv) others_kv = dispatcher->kv_links(first, replicas);
        return crosses_any(*group, *others_kv);
    };
    for (int replica = first; replica < first + replicas; ++replica) {
        for (const StageCost& stage : pool.costs.stages(replica)) {
            if (std::ranges::any_of(stage.groups(), meets_others)) return false;
        }
    }
    return true;
}

/// Adds the pool's DP groups and their actors. Without a dispatcher, `pool.dealt` must have been filled.
void start_pool(PoolRun& pool, int number, Dispatcher* dispatcher, Platform& platform) {
    const SimulationOptions& options = pool.context.options;
    const Layout& layout = pool.context.deployment.layout;
    const bool by_stage = options.fidelity == Fidelity::stage;
    const bool merges = may_merge_steps(pool.context, dispatcher);
    StepMerging merging{.repeats_batches = merges && layout.pp == 1};
    for (int index = 0; index < layout.dp; ++index) {
        if (index % layout.dp_group_replicas() == 0) {
            const bool skips_workers = merges && may_skip_workers(pool, index, dispatcher);
            pool.dp_groups.emplace_back().merges_coupled_steps = skips_workers && layout.is_coupled();
            merging.skips_workers = skips_workers && !layout.is_coupled();
        }
        DpGroupRun& dp_group = pool.dp_groups.back();
        const std::vector<StageCost>& costs = pool.costs.stages(index);
        const int turn = layout.turn_of(index);
        Clients& outside = dispatcher != nullptr ? dispatcher->clients_of(number, index) : pool.dealt[turn];
        const Replica& placed = pool.context.deployment.replicas[index];
        Clients& clients = placed.scheduler.host_blocks > 0
                               ? pool.host_loads.emplace_back(outside, placed.host_load_block_s)
                               : outside;
        dp_group.replicas.push_back({pool.context, costs, FrontEndHost(pool.context, index, clients, merging),
                                     std::vector<Worker>(pool.programs.begin(), pool.programs.end())});
        ReplicaRun& replica = dp_group.replicas.back();
        if (options.logs_operations) replica.logs.assign(pool.programs.size(), OperationLog(long_log_entries));
        if (dispatcher != nullptr) dispatcher->connect(number, index, replica.host, dp_group.wake_up);
    }
    for (DpGroupRun& dp_group : pool.dp_groups) (by_stage ? add_stage_actors : add_rank_actors)(platform, dp_group);
}

std::vector<const Scheduler*> schedulers_of(const PoolRun& pool) {
    std::vector<const Scheduler*> schedulers;
    for (const DpGroupRun& dp_group : pool.dp_groups) {
        for (const ReplicaRun& replica : dp_group.replicas)
            schedulers.push_back(&replica.host.front_end().scheduler());
    }
    return schedulers;
}

void explain_stop(const std::deque<PoolRun>& pools, Simulation& result) {
    // Behind a dispatcher, healthy DP groups are left waiting for requests.
    const auto is_stuck = [](const ReplicaRun& run) {
        return !run.has_ended() && run.host.front_end().op() != FrontEndOp::await_arrival;
    };
    for (const PoolRun& pool : pools) {
        for (const DpGroupRun& dp_group : pool.dp_groups) {
            if (std::none_of(dp_group.replicas.begin(), dp_group.replicas.end(), is_stuck)) continue;
            const Assignment& assignment = pool.context.deployment.assignment;
            Standstill standstill{dp_group.replicas.front().host.replica()};
            bool has_crashed = false;
            for (const ReplicaRun& replica : dp_group.replicas) {
                has_crashed |= replica.host.front_end().op() == FrontEndOp::crashed;
                for (const int rank : replica.host.unanswered_ranks())
                    standstill.unanswered.push_back(static_cast<int>(standstill.ranks.size()) + rank);
                for (const Worker& worker : replica.workers) standstill.ranks.push_back(RankState::of(worker));
            }
            result.verdict = has_crashed ? Verdict::fails : Verdict::deadlock;
            result.findings.push_back(has_crashed ? explain_missing_tokens(assignment)
                                                  : explain_hang(standstill, assignment));
            if (!has_crashed) result.culprit_ranks = find_culprits(standstill, assignment);
            return;
        }
    }
    if (pools.size() == 1) throw std::logic_error("SimGrid reported a deadlock, but no rank is stuck");
    result.verdict = Verdict::deadlock;
    result.findings.push_back(
        explain_stalled_pools(schedulers_of(pools.front()), schedulers_of(pools.back()),
                              pools.back().context.deployment.setup->settings[setting::kv_release]));
}

PoolAccount close_accounts(PoolRun& pool) {
    PoolAccount closed{pool.context.deployment, pool.costs};
    for (DpGroupRun& dp_group : pool.dp_groups) {
        for (ReplicaRun& replica : dp_group.replicas) {
            for (StageAccount& stage : closed.replicas.emplace_back(replica.host.account()).stages)
                stage.begin_batch();
        }
    }
    return closed;
}

Figures gather_figures(std::deque<PoolRun>& pools, const KvTransferAccount& transfers) {
    const RunContext& context = pools.back().context;
    Figures figures{context.recorder->summary(context.options.percentiles)};
    if (context.options.window_s)
        figures.windows = context.recorder->windows(*context.options.window_s, context.options.percentiles);
    std::vector<PoolAccount> accounts;
    ReplicaAccount all;
    for (PoolRun& pool : pools) {
        for (const ReplicaAccount& account : accounts.emplace_back(close_accounts(pool)).replicas) {
            figures.steps += account.steps;
            figures.preemptions += account.preemptions;
            all.cached_prompt_tokens += account.cached_prompt_tokens;
            all.host_loaded_tokens += account.host_loaded_tokens;
            all.drafted_steps += account.drafted_steps;
            all.accepted_drafts += account.accepted_drafts;
            if (pool.context.deployment.layout.is_coupled())
                figures.dummy_passes = figures.dummy_passes.value_or(0) + account.dummy_passes;
        }
    }
    const auto ratio = [](std::int64_t part, std::int64_t whole) {
        return static_cast<double>(part) / static_cast<double>(whole);
    };
    if (context.has_prefixes && pools.front().context.deployment.setup->caches_prefixes())
        figures.prefix_cache_hit_rate = ratio(all.cached_prompt_tokens, figures.metrics.input_tokens);
    if (figures.prefix_cache_hit_rate &&
        pools.front().context.deployment.tightest_replica().scheduler.host_blocks > 0)
        figures.kv_offload_load_rate = ratio(all.host_loaded_tokens, figures.metrics.input_tokens);
    if (all.drafted_steps > 0) figures.mean_acceptance_length = 1 + ratio(all.accepted_drafts, all.drafted_steps);
    if (transfers.transfers > 0)
        figures.mean_kv_transfer_s = transfers.waited_s / static_cast<double>(transfers.transfers);
    figures.kv_transfer_bytes = transfers.bytes;

    const double duration_s = figures.metrics.duration_s;
    figures.batch_mix = pools.back().dp_groups.front().replicas.front().host.batch_mix().kinds();
    if (pools.size() > 1)
        figures.prefill_batch_mix = pools.front().dp_groups.front().replicas.front().host.batch_mix().kinds();
    figures.time = break_down_time(accounts, duration_s);
    figures.bottleneck = name_bottleneck(accounts, transfers, duration_s);
    if (pools.size() > 1)
        figures.saturated_prompts_per_s = saturated_prompts_per_s(accounts.front(), figures.metrics);
    if (context.options.records_link_use) figures.link_use = measure_link_use(accounts, transfers, duration_s);
    return figures;
}

void find_contention(std::deque<PoolRun>& pools, const std::set<Link>& kv_links) {
    for (PoolRun& pool : pools) {
        pool.context.kv_links = kv_links;
        std::set<Link> others_links;
        for (const PoolRun& other : pools) {
            if (&other != &pool) others_links.merge(other.costs.links());
        }
        pool.costs.find_contention(others_links);
    }
}

Intake intake_of(const Deployment& deployment) {
    const EngineCosts& engine = deployment.pools().front()->setup->engine.costs;
    return {engine.intake_request_us * seconds_per_us, engine.intake_token_us * seconds_per_us};
}

Simulation simulate_here(const Deployment& deployment, const std::vector<Program>& programs, const Load& load,
                         const SimulationOptions& options) {
    Simulation result{.findings = deployment.findings,
                      .timeline = {options.records_timeline, options.timeline_scope}};
    Recorder recorder(
        load, options.targets,
        {deployment.setup->settings[setting::stream_interval], deployment.setup->engine.batching.stream_rule});
    Platform platform;
    const Intake intake = intake_of(deployment);

    // In a timeline the decode replicas come first, and keep their numbers.
    std::deque<PoolRun> pools;
    for (const Deployment* pool : deployment.pools()) {
        const bool prefills = pool != &deployment;
        pools.emplace_back(RunContext{*pool, options, &recorder, result.timeline, load.shares_tokens(),
                                      load.max_concurrency.value_or(load.size()), load.longest_request_tokens(),
                                      prefills ? deployment.layout.dp : 0},
                           prefills ? pool->compile() : programs);
    }
    std::optional<DispatchedLoad> sender;
    std::unique_ptr<Dispatcher> dispatcher;
    const bool routes_as_it_goes =
        deployment.setup->settings[setting::routing] != Routing::round_robin || load.has_conversations();
    if (deployment.prefill || (deployment.layout.dp > 1 && routes_as_it_goes)) {
        sender.emplace(load, recorder,
                       [&] { return options.stops_once_targets_are_lost && recorder.must_miss_targets(); });
        dispatcher = std::make_unique<Dispatcher>(platform, deployment, *sender, intake);
    } else {
        for (Client& client : Client::for_replicas(load, deployment.layout.dp, recorder, intake))
            pools.front().dealt.emplace_back(std::move(client));
    }
    if (options.plays_contention) find_contention(pools, dispatcher ? dispatcher->kv_links() : std::set<Link>());
    for (int number = 0; number < std::ssize(pools); ++number)
        start_pool(pools[number], number, dispatcher.get(), platform);

    const bool has_ended = platform.run();
    for (const DpGroupRun& dp_group : pools.back().dp_groups) {
        for (const ReplicaRun& replica : dp_group.replicas) {
            for (const OperationLog& log : replica.logs) result.operations.push_back(log.oldest_first());
            if (options.logs_batches) result.batches.push_back(replica.host.batch_log());
        }
    }
    if (!has_ended) {
        explain_stop(pools, result);
    } else if (options.stops_once_targets_are_lost && recorder.must_miss_targets()) {
        result.verdict = Verdict::misses_targets;
    } else {
        result.figures = gather_figures(pools, dispatcher ? dispatcher->account() : KvTransferAccount());
        const std::vector<Finding> misses =
            missed_targets(result.figures->metrics, options.targets, "under this load");
        append(result.findings, misses);
        if (!misses.empty()) result.verdict = Verdict::misses_targets;
    }
    return result;
}

}  // namespace

SimulationOptions simulation_options(const Settings& settings) {
    return {.fidelity = settings[setting::fidelity],
            .merges_steps = !settings[setting::no_merge_steps],
            .records_timeline = settings.has(setting::timeline),
            .targets = latency_targets(settings),
            .percentiles = extra_percentiles(settings),
            .window_s = settings.find(setting::window_seconds)};
}

Simulation simulate(const Deployment& deployment, const std::vector<Program>& programs, const Load& load,
                    const SimulationOptions& options) {
    const auto job = [&](std::size_t /*index*/) { return simulate_here(deployment, programs, load, options); };
    return std::move(map_in_children<Simulation>(1, job).front());
}

Simulation simulate_endlessly(const Deployment& deployment, RequestSender& sender) {
    // A client is to get each token at the end of its own step.
    const SimulationOptions options{.merges_steps = false};
    Simulation result;
    Platform platform;
    std::deque<PoolRun> pools;
    for (const Deployment* pool : deployment.pools()) {
        pools.emplace_back(RunContext{*pool, options, nullptr, result.timeline, true,
                                      std::numeric_limits<int>::max(), pool->setup->max_model_len()},
                           pool->compile());
    }
    Dispatcher dispatcher(platform, deployment, sender, intake_of(deployment));
    find_contention(pools, dispatcher.kv_links());
    for (int number = 0; number < std::ssize(pools); ++number)
        start_pool(pools[number], number, &dispatcher, platform);
    if (!platform.run()) explain_stop(pools, result);
    return result;
}

Simulation simulate(const Deployment& deployment, const Load& load, const SimulationOptions& options) {
    if (!deployment.starts()) return {Verdict::fails, deployment.findings};
    return simulate(deployment, deployment.compile(), load, options);
}

}  // namespace rankcast
