#include "validate/engine_job.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <filesystem>

#include "base/error.hpp"
#include "deployment/hosts.hpp"
#include "deployment/load_settings.hpp"
#include "deployment/model_origin.hpp"
#include "deployment/prompt_limit.hpp"
#include "deployment/resolve.hpp"
#include "engine/serve/rank.hpp"

namespace rankcast {
namespace {

/// As `Deployment::pools` orders them.
std::vector<Settings> settings_of_pools(const Settings& settings) {
    if (!settings.has_pools()) return {settings};
    return {settings.of_pool(PoolRole::prefill), settings.of_pool(PoolRole::decode)};
}

/// CUDA and NCCL take their settings from nowhere else.
Environment library_variables(const Settings& settings) {
    Environment variables;
    for (const auto& [name, value] : read_environment(settings)) {
        if (name.starts_with("CUDA_") || name.starts_with("NCCL_")) variables[name] = value.text;
    }
    return variables;
}

/// KV is moved as it is, and one mpirun starts the ranks of both pools.
void refuse_unlike_pools(const Settings& prefill, const Settings& decode) {
    const auto refuse = [&](SettingId setting, const std::string& what) {
        const SettingRow& row = row_of(setting);
        (prefill.has(row.prefill_form) ? prefill : decode)
            .refuse(setting, fmt::format("rankcast's own engine needs the same {} in both pools", what),
                    fmt::format("give both one value with --{}", row.name));
    };
    if (prefill[setting::model].text != decode[setting::model].text) refuse(setting::model, "model");
    if (prefill[setting::dtype] != decode[setting::dtype]) refuse(setting::dtype, "dtype");
    if (prefill.find(setting::backend) == Backend::cuda && library_variables(prefill) != library_variables(decode))
        refuse(setting::env, "CUDA_ and NCCL_ variables");
}

void refuse_what_ranks_cannot_do(const Settings& settings) {
    // Every rank opens the files again, in a process that does not have this one's pipes.
    for (const Setting<Field>& file :
         {setting::config, setting::requests, setting::trace_output, setting::logits_output}) {
        if (std::error_code absent; settings.has(file) && std::filesystem::is_other(settings[file].path(), absent))
            settings.refuse(file, "ranks cannot share a pipe or a device", "use an ordinary file");
    }
    std::int64_t ranks = 0;
    for (const Settings& pool : settings_of_pools(settings)) {
        ranks += read_layout(pool).gpus();
        if (pool.has(setting::worker_ranks) && pool[setting::worker_ranks].is_any)
            pool.refuse(setting::worker_ranks, "a real run has one order", "list the ranks, as in 0,1,3,2");
    }
    if (ranks > limits::ranks_in_run) {
        throw InputError("run", fmt::format("{} ranks are past the limit of {}", ranks, limits::ranks_in_run),
                         "choose a smaller layout");
    }
    if (!settings.has(setting::prompt) && !settings.has(setting::prompt_token_ids)) return;
    for (const SettingId drawn : std::initializer_list<SettingId>{setting::requests, setting::input_len,
                                                                  setting::prefix_len, setting::num_prompts}) {
        if (settings.has(drawn))
            settings.refuse(drawn, "this describes random prompts, but prompts are given",
                            "leave out one of the two");
    }
}

void choose_backend(const Settings& settings, RunOptions& options) {
    options.backend = settings.find(setting::backend).value_or(Backend::cpu);
    const bool is_on_gpus = options.backend == Backend::cuda;
    options.comm = settings.find(setting::comm).value_or(is_on_gpus ? Comm::nccl : Comm::mpi);
    if (options.comm == Comm::nccl && !is_on_gpus)
        settings.refuse(setting::comm, "NCCL runs on GPUs", "add --backend cuda");
    if (settings[setting::dtype] == ComputeDtype::float16)
        settings.refuse(setting::dtype, "rankcast's own engine computes in bfloat16 or float32",
                        "choose one of those");
    if (settings[setting::dtype] == ComputeDtype::float32) {
        if (is_on_gpus)
            settings.refuse(setting::dtype, "the GPU kernels compute in BF16",
                            "leave it out, or use --backend cpu");
        options.precision = Precision::float32;
    }
    // The ranks inherit these.
    for (const auto& [name, value] : is_on_gpus ? library_variables(settings) : Environment())
        setenv(name.c_str(), value.c_str(), 1);
}

RunOptions run_options(const Settings& settings) {
    RunOptions options;
    choose_backend(settings, options);
    options.threads = settings.find(setting::threads);
    options.sampling = {static_cast<float>(settings[setting::temperature]), std::max(0, settings[setting::top_k]),
                        static_cast<float>(settings[setting::top_p])};
    options.kv_release = settings[setting::kv_release];
    options.seed = settings[setting::seed];
    options.watchdog_s = settings[setting::watchdog];
    if (settings[setting::stream] || settings[setting::stream_consumers] == StreamConsumers::rank0)
        options.stream = settings[setting::json] ? stderr : stdout;
    if (settings.has(setting::trace_output)) options.trace_file = settings[setting::trace_output].path();
    if (settings.has(setting::logits_output)) options.logits_file = settings[setting::logits_output].path();
    options.targets = latency_targets(settings);
    options.percentiles = extra_percentiles(settings);
    return options;
}

PoolSpec pool_spec(const Deployment& pool, bool starts) {
    const Settings& settings = pool.setup->settings;
    const bool asks_all_to_all = settings[setting::expert_exchange] != ExpertExchange::all_gather;
    if (asks_all_to_all && pool.layout.is_coupled() && !pool.layout.expert_parallel)
        settings.refuse(setting::expert_exchange, "tokens can be sent only to ranks that hold whole experts",
                        "add --enable-expert-parallel, or leave this out");
    // Whoever's scheduling it follows, the kernels and their memory are our own.
    const EngineRelease own = load_engine_release({"reference"}, {});
    return {{.assignment = starts ? pool.assignment : Assignment{pool.layout},
             .scheduler = starts ? pool.replicas.front().scheduler : SchedulerConfig(),
             .graphs = {settings[setting::enforce_eager] ? 0 : own.graph_tokens, own.graph_padding},
             .routing = settings[setting::routing],
             .memory_utilization = settings.find(setting::gpu_memory_utilization).value_or(own.memory.utilization),
             .exchanges_all_to_all = asks_all_to_all && pool.layout.is_coupled()},
            settings.has(setting::num_gpu_blocks_override),
            pool.setup->max_model_len()};
}

}  // namespace

EngineJob engine_job(const Settings& settings, Command command) {
    refuse_what_ranks_cannot_do(settings);
    const std::vector<Settings> pools = settings_of_pools(settings);
    refuse_unlike_pools(pools.front(), pools.back());
    RunOptions options = run_options(pools.back());
    const bool has_dummy_weights = settings.find(setting::load_format) == LoadFormat::dummy;
    const ModelSource source = find_checkpoint(pools.back()[setting::model], has_dummy_weights);
    const Model model = with_fp8_widened(read_source(source));
    const Deployment deployment = resolve_on_this_host(settings, model);
    const bool starts = deployment.starts();
    std::vector<Finding> findings = deployment.findings;
    warn_if_inferred(source, findings);
    Job job = prepare_job(
        {.source = source,
         .model = model,
         .has_dummy_weights = has_dummy_weights,
         .main = pool_spec(deployment, starts),
         .prefill = deployment.prefill ? std::optional(pool_spec(*deployment.prefill, starts)) : std::nullopt,
         .findings = std::move(findings),
         .prompts = settings.all(setting::prompt),
         .prompt_token_ids = settings.all(setting::prompt_token_ids),
         .ignores_end_tokens = settings[setting::ignore_eos],
         .load = command == Command::serve ? std::nullopt : std::optional(load_spec(settings)),
         .options = std::move(options)});
    const Setup& computes_prompts = *deployment.pools().front()->setup;
    const std::optional<int> limit = prompt_limit_tokens(computes_prompts);
    if (limit && !job.serves_clients && job.load.longest_prompt_tokens() > *limit) {
        throw InputError(
            "--engine",
            fmt::format("without chunked prefill, {} refuses a prompt of {} tokens, past its budget of {}",
                        computes_prompts.engine.name, job.load.longest_prompt_tokens(), *limit),
            "raise --max-num-batched-tokens, or add --enable-chunked-prefill");
    }
    return {std::move(job), source.folder, limit};
}

RunResult start_job(const Job& job, const Settings& settings) {
    if (has_error(job.findings)) return {Verdict::fails};
    std::vector<std::string> arguments{name_in(command_names, job.serves_clients ? Command::serve : Command::run)};
    append(arguments, settings.as_arguments());
    return run_on_this_host(job, arguments);
}

}  // namespace rankcast
