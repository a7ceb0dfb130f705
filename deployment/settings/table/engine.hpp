#pragma once

#include "deployment/settings/table/cluster.hpp"

namespace rankcast {

/// Ascending, without repeats.
std::vector<int> parse_graph_sizes(const Field& text);

}  // namespace rankcast

namespace rankcast::setting {

// clang-format off

inline const auto tp = declare(integer(1, limits::gpus), {
    .name = "tp", .section = section::layout, .commands = commands::with_a_model,
    .help = "tensor-parallel ranks in a pipeline stage", .alias = "tensor-parallel-size", .per_pool = true});
inline const auto pp = declare(integer(1, limits::gpus), {
    .name = "pp", .section = section::layout, .commands = commands::with_a_model,
    .help = "pipeline stages in a replica", .alias = "pipeline-parallel-size", .per_pool = true});
inline const auto dp = declare(integer(1, limits::gpus), {
    .name = "dp", .section = section::layout, .commands = commands::with_a_model, .help = "data-parallel replicas",
    .alias = "data-parallel-size", .per_pool = true, .pool_alias = "replicas"});
inline const auto groups = declare(integer(1, limits::gpus), {
    .name = "groups", .section = section::layout, .commands = commands::serving,
    .help = "independent copies of the layout, behind the router; --dp counts the replicas of one",
    .default_text = "1", .per_pool = true});
inline const auto enable_expert_parallel = declare(toggle(), {
    .name = "enable-expert-parallel", .section = section::layout, .commands = commands::serving_or_run,
    .help = "spread whole experts over the TP x DP ranks; the replicas then step together", .per_pool = true,
    .pool_alias = "expert-parallel"});
inline const auto couple_replicas = declare(toggle(), {
    .name = "couple-replicas", .section = section::layout, .commands = commands::serving_or_run,
    .help = "DP attention without expert parallelism: each of those ranks holds a slice of every expert",
    .per_pool = true});
inline const auto routing = declare(choice<Routing>("RULE", routing_names), {
    .name = "routing", .section = section::layout, .commands = commands::serving,
    .help = "how the router picks a replica for a request", .default_text = "round-robin", .per_pool = true});

inline const auto engine = declare(text("NAME"), {
    .name = "engine", .section = section::engine, .commands = commands::serving_or_run,
    .help = "vllm (the default), sglang, trtllm, or reference: rankcast's own, and the default of `run`",
    .per_pool = true});
inline const auto engine_version = declare(text("VERSION"), {
    .name = "engine-version", .section = section::engine, .commands = commands::serving_or_run,
    .help = "as pip prints it; by default the newest", .per_pool = true});
inline const auto max_num_seqs = declare(integer(1, limits::tokens), {
    .name = "max-num-seqs", .section = section::engine, .commands = commands::serving_or_run,
    .help = "requests that run at once in a replica", .per_pool = true},
    sets_scheduler<&SchedulerConfig::max_sequences>());
inline const auto max_num_batched_tokens = declare(integer(1, limits::tokens), {
    .name = "max-num-batched-tokens", .section = section::engine, .commands = commands::serving_or_run,
    .help = "tokens in a step", .per_pool = true},
    sets_scheduler<&SchedulerConfig::token_budget>());
inline const auto enable_chunked_prefill = declare(toggle(), {
    .name = "enable-chunked-prefill", .section = section::engine, .commands = commands::serving_or_run,
    .help = "split prompts across steps (--no-enable-chunked-prefill turns it off)", .per_pool = true},
    sets_scheduler<&SchedulerConfig::chunked_prefill>());
inline const auto enable_prefix_caching = declare(toggle(), {
    .name = "enable-prefix-caching", .section = section::engine, .commands = commands::serving_or_run,
    .help = "reuse the KV cache of prompts that start alike", .per_pool = true});
inline const auto async_scheduling = declare(toggle(), {
    .name = "async-scheduling", .section = section::engine, .commands = commands::serving_or_run,
    .help = "the CPU prepares a step while the one before runs", .per_pool = true});
inline const auto enforce_eager = declare(toggle(), {
    .name = "enforce-eager", .section = section::engine, .commands = commands::serving_or_run,
    .help = "run without CUDA graphs", .per_pool = true});
inline const auto max_cudagraph_capture_size = declare(integer(1, limits::tokens), {
    .name = "max-cudagraph-capture-size", .section = section::engine, .commands = commands::serving,
    .help = "the largest batch with a CUDA graph: tokens in vLLM, requests in SGLang and TensorRT-LLM",
    .per_pool = true});
inline const auto cudagraph_capture_sizes = declare(parsed_by<parse_graph_sizes>("LIST"), {
    .name = "cudagraph-capture-sizes", .section = section::engine, .commands = commands::serving,
    .help = "the batches with CUDA graphs, such as 1,2,4,64", .per_pool = true});
inline const auto max_prefill_cudagraph_capture_tokens = declare(integer(0, limits::tokens), {
    .name = "max-prefill-cudagraph-capture-tokens", .section = section::engine, .commands = commands::serving,
    .help = "the largest batch with prompts that has a CUDA graph; 0 for none", .per_pool = true});
inline const auto cudagraph_padding = declare(toggle(), {
    .name = "cudagraph-padding", .section = section::engine, .commands = commands::serving,
    .help = "pad a batch up to the next CUDA graph, which TensorRT-LLM does only if told", .per_pool = true});
inline const auto disable_custom_all_reduce = declare(toggle(), {
    .name = "disable-custom-all-reduce", .section = section::engine, .commands = commands::serving,
    .help = "use NCCL for every all-reduce", .per_pool = true});

inline const auto expert_exchange = declare(choice<ExpertExchange>("KIND", expert_exchange_names), {
    .name = "expert-exchange", .section = section::experts, .commands = commands::serving_or_run,
    .help = "how tokens reach the experts of other replicas", .default_text = "all-gather", .per_pool = true});
inline const auto expert_skew = declare(number("RATIO", 0, 10), {
    .name = "expert-skew", .section = section::experts, .commands = commands::serving,
    .help = "the standard deviation of the experts' popularity over its mean (default: fitted, about 1.1)",
    .per_pool = true});
inline const auto enable_eplb = declare(toggle(), {
    .name = "enable-eplb", .section = section::experts, .commands = commands::serving,
    .help = "place experts so that ranks get equal loads; on by default with --num-redundant-experts",
    .per_pool = true});
inline const auto enable_dbo = declare(toggle(), {
    .name = "enable-dbo", .section = section::experts, .commands = commands::serving,
    .help = "under DP attention, run a batch as two halves, each computing while the other exchanges tokens",
    .per_pool = true});
inline const auto speculative_method = declare(choice<DraftMethod>("NAME", draft_method_names), {
    .name = "speculative-method", .section = section::experts, .commands = commands::serving,
    .help = "by default draft-model if one is given, and otherwise mtp", .per_pool = true});
inline const auto speculative_model = declare(input("NAME"), {
    .name = "speculative-model", .section = section::experts, .commands = commands::serving,
    .help = "the draft model, given as --model is", .example = "meta-llama/Llama-3.2-1B-Instruct",
    .per_pool = true});
inline const auto num_speculative_tokens = declare(integer(0, 64), {
    .name = "num-speculative-tokens", .section = section::experts, .commands = commands::serving,
    .help = "draft tokens in each step", .default_text = "3", .per_pool = true});
inline const auto acceptance_rate = declare(number("P", 0, 1), {
    .name = "acceptance-rate", .section = section::experts, .commands = commands::serving,
    .help = "the chance that a draft token is right if those before it were", .default_text = "0.7",
    .per_pool = true});

inline const auto prefill_launch = declare(input("LINE"), {
    .name = "prefill-launch", .section = section::pools, .commands = commands::with_pools,
    .help = "the prefill server's command or its file; --launch is then the decode server's"});
inline const auto prefill_gpu = declare(text("NAME"), {
    .name = "prefill-gpu", .section = section::pools, .commands = {Command::simulate, Command::check, Command::serve},
    .help = "the prefill pool's kind of GPU, in a cluster that has several"});
inline const auto decode_gpu = declare(text("NAME"), {
    .name = "decode-gpu", .section = section::pools, .commands = {Command::simulate, Command::check, Command::serve},
    .help = "the decode pool's"});

// clang-format on

}  // namespace rankcast::setting
