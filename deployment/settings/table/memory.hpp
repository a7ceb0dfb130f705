#pragma once

#include "deployment/settings/table/batching.hpp"

namespace rankcast::setting {

// clang-format off

inline const auto max_model_len = declare(parsed_by<parse_context_tokens>("N|auto"), {
    .name = "max-model-len", .section = section::memory, .commands = commands::serving_or_run,
    .help = "the longest prompt plus output; by default the model's own limit, and with auto the longest that fits",
    .per_pool = true});
inline const auto gpu_memory_utilization = declare(number("SHARE", 0.001, 1), {
    .name = "gpu-memory-utilization", .section = section::memory, .commands = commands::serving_or_run,
    .help = "the share of a GPU's memory that the engine may use", .per_pool = true});
inline const auto kv_cache_free_gpu_mem_fraction = declare(number("SHARE", 0.001, 1), {
    .name = "kv-cache-free-gpu-mem-fraction", .section = section::memory, .commands = commands::serving,
    .help = "the share of the memory then left that goes to the KV cache", .per_pool = true});
inline const auto kv_cache_memory_bytes = declare(parsed_by<parse_byte_count>("SIZE"), {
    .name = "kv-cache-memory-bytes", .section = section::memory, .commands = commands::serving,
    .help = "the KV cache on each GPU, in place of what is left of --gpu-memory-utilization",
    .per_pool = true});
inline const auto num_gpu_blocks_override = declare(integer(1, limits::kv_blocks), {
    .name = "num-gpu-blocks-override", .section = section::memory, .commands = commands::serving_or_run,
    .help = "KV blocks in a replica", .per_pool = true});
inline const auto max_kv_tokens = declare(integer(16, 16 * limits::kv_blocks), {
    .name = "max-kv-tokens", .section = section::memory, .commands = commands::serving_or_run,
    .help = "an upper limit on a replica's KV cache, as SGLang's --max-total-tokens", .per_pool = true});
inline const auto swa_full_tokens_ratio = declare(number("SHARE", 0.001, 1), {
    .name = "swa-full-tokens-ratio", .section = section::memory, .commands = commands::serving,
    .help = "SGLang's pool for sliding-window layers, as a share of the tokens of its main pool", .per_pool = true});
inline const auto mamba_full_memory_ratio = declare(number("RATIO", 0.001, 1000), {
    .name = "mamba-full-memory-ratio", .section = section::memory, .commands = commands::serving,
    .help = "the memory of SGLang's pool of states, over that of its KV cache", .per_pool = true});
inline const auto enable_extensible_kv_cache = declare(toggle(), {
    .name = "enable-extensible-kv-cache", .section = section::memory, .commands = commands::serving,
    .help = "vLLM's KV cache that is sized after warm-up; by default as its release has it",
    .per_pool = true});
inline const auto disable_hybrid_kv_cache_manager = declare(toggle(), {
    .name = "disable-hybrid-kv-cache-manager", .section = section::memory, .commands = commands::serving,
    .help = "sliding-window layers keep every token, as full attention does",
    .per_pool = true});
inline const auto cpu_offload_gb = declare(number("GIB", 0, 1e6), {
    .name = "cpu-offload-gb", .section = section::memory, .commands = commands::serving,
    .help = "of each GPU's weights, kept in host memory and read in every step",
    .default_text = "0", .per_pool = true});
inline const auto kv_offload_gb = declare(number("GIB", 0, 1e6), {
    .name = "kv-offload-gb", .section = section::memory, .commands = commands::serving,
    .help = "of host memory for each GPU, as a second tier of the prefix cache",
    .default_text = "0", .per_pool = true});
inline const auto decode_context_parallel_size = declare(integer(1, limits::gpus), {
    .name = "decode-context-parallel-size", .section = section::memory, .commands = commands::serving,
    .help = "ranks of a TP group that share out a sequence's KV cache",
    .default_text = "1", .per_pool = true});
inline const auto num_redundant_experts = declare(integer(0, limits::tokens), {
    .name = "num-redundant-experts", .section = section::memory, .commands = commands::serving,
    .help = "further copies of experts, spread with the others",
    .default_text = "0", .per_pool = true});
inline const auto enable_lora = declare(toggle(), {
    .name = "enable-lora", .section = section::memory, .commands = commands::serving,
    .help = "set memory aside for LoRA adapters",
    .per_pool = true});
inline const auto max_loras = declare(integer(1, limits::tokens), {
    .name = "max-loras", .section = section::memory, .commands = commands::serving,
    .help = "adapters in a batch; by default the engine's",
    .per_pool = true});
inline const auto max_lora_rank = declare(integer(1, limits::tokens), {
    .name = "max-lora-rank", .section = section::memory, .commands = commands::serving,
    .help = "the largest adapter's rank; by default the engine's",
    .per_pool = true});
inline const auto fully_sharded_loras = declare(toggle(), {
    .name = "fully-sharded-loras", .section = section::memory, .commands = commands::serving,
    .help = "split both halves of an adapter over the TP ranks",
    .per_pool = true});

// clang-format on

}  // namespace rankcast::setting
