#include "engine/serve/job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "engine/core/graphs.hpp"
#include "engine/serve/server_messages.hpp"
#include "models/hub/cache.hpp"
#include "models/load.hpp"

namespace rankcast {
namespace {

std::vector<std::int32_t> encode_prompt(const Field& prompt, const Job& job, const JobSpec& spec) {
    if (job.tokenizer) return job.tokenizer->encode(prompt.text);
    if (!spec.has_dummy_weights)
        prompt.refuse("the model's folder has no tokenizer.json", "download it, or use --prompt-token-ids");
    std::vector<std::int32_t> bytes;  // dummy weights know no words, so any ids will do
    for (const unsigned char byte : prompt.text) bytes.push_back(byte % job.model.vocabulary);
    return bytes;
}

/// Gives each prompt a request. An output stops at the end of the context.
void add_prompts(const JobSpec& spec, int context_tokens, Job& job) {
    std::vector<LoadRequest> requests;
    std::vector<Prefix> prefixes;
    const auto add = [&](const Field& field, std::vector<std::int32_t> ids) {
        if (ids.empty()) field.refuse("the prompt has no tokens", "give it some text");
        const int highest_id = *std::max_element(ids.begin(), ids.end());
        if (highest_id >= job.model.vocabulary) {
            field.refuse(
                fmt::format("token {} is outside the model's vocabulary of {}", highest_id, job.model.vocabulary),
                "use the model's own tokenizer");
        }
        if (std::ssize(ids) >= context_tokens) {
            field.refuse(fmt::format("the prompt has {}, which leaves no room in the model's length of {}",
                                     counted(std::ssize(ids), "token"), context_tokens),
                         "shorten it, or raise --max-model-len");
        }
        const auto tokens = static_cast<int>(ids.size());
        const LoadRequest& drawn = (*job.load.requests)[requests.size()];
        requests.push_back({drawn.arrival, tokens, std::min(drawn.output_tokens, context_tokens - tokens),
                            static_cast<int>(prefixes.size())});
        prefixes.push_back(prefix_of_prompt(ids));
        job.prompts.push_back(std::move(ids));
    };
    for (const Field& prompt : spec.prompts) add(prompt, encode_prompt(prompt, job, spec));
    for (const Field& ids : spec.prompt_token_ids) add(ids, ids.integers(0, limits::tokens));
    job.load.requests = std::make_shared<const std::vector<LoadRequest>>(std::move(requests));
    job.load.prefixes = std::make_shared<const std::vector<Prefix>>(std::move(prefixes));
}

void add_load(const JobSpec& spec, LoadSpec load, int context_tokens, Job& job) {
    const auto prompts = static_cast<int>(spec.prompts.size() + spec.prompt_token_ids.size());
    if (prompts > 0) load.count = prompts;
    job.load = make_load(load, job.findings);
    if (job.load.has_conversations() && (prompts > 0 || job.entrances() > 1)) {
        throw InputError("--turns", "`run` holds conversations only on one replica, and with random prompts",
                         "leave out --dp and the prompts, or use `simulate`");
    }
    if (prompts > 0) add_prompts(spec, context_tokens, job);
    if (job.load.longest_request_tokens() > context_tokens) {
        throw InputError(load.log_path.value_or("--input-len"),
                         fmt::format("a request of {} tokens, prompt and output, is past the model's length of {}",
                                     job.load.longest_request_tokens(), context_tokens),
                         "shorten the requests, or raise --max-model-len");
    }
}

int most_open_requests(const Job& job, const PoolJob& pool) {
    if (job.serves_clients) return pool.scheduler.most_running_sequences();
    return std::min(job.load.size(), job.load.max_concurrency.value_or(job.load.size()));
}

/// Sizes the buffers and the graphs for the largest batch that this load can make, and no larger.
void size_for_load(const Job& job, int longest_tokens, PoolJob& pool) {
    const SchedulerConfig& scheduler = pool.scheduler;
    const int sequences = std::min(scheduler.max_sequences, most_open_requests(job, pool));
    const auto batch_tokens =
        static_cast<int>(std::min<std::int64_t>(scheduler.token_budget, std::int64_t{sequences} * longest_tokens));
    const int batch_sequences = std::min(sequences, batch_tokens);
    // A collective through MPI waits on the host, so no graph can hold one.
    // Nor can one hold an exchange between coupled replicas, whose size is that of the largest of their batches.
    const bool has_graphs = job.options.backend == Backend::cuda && pool.role != PoolRole::prefill &&
                            (pool.layout().tp == 1 || job.options.comm == Comm::nccl) &&
                            !pool.layout().is_coupled();
    CapturedBatches& graphs = pool.graphs;
    graphs.most_sequences =
        has_graphs ? std::min(graphs.most_sequences, padded_for_graph(batch_sequences, graphs.padding)) : 0;
    pool.limits = {std::max(batch_tokens, graphs.most_sequences), std::max(batch_sequences, graphs.most_sequences),
                   longest_tokens};
}

std::vector<Finding> size_kv_cache(const Job& job, bool has_exact_kv_blocks, PoolJob& pool) {
    constexpr std::int64_t most_kv_bytes = 4 * gibibyte;
    SchedulerConfig& scheduler = pool.scheduler;
    const int blocks_for_one = scheduler.peak_blocks(pool.limits.context_tokens - 1);
    pool.fits_kv_to_gpus = !has_exact_kv_blocks && job.options.backend == Backend::cuda;
    if (!has_exact_kv_blocks && !pool.fits_kv_to_gpus) {
        const int running = std::min(scheduler.most_running_sequences(), most_open_requests(job, pool));
        // A cache also keeps the blocks of requests that have ended.
        const std::int64_t sequences =
            scheduler.caches_prefixes && job.load.shares_tokens() ? job.load.size() : running;
        const std::int64_t affordable =
            most_kv_bytes / job.kv_block_bytes(pool, divide_rounding_up(job.model.layers, pool.layout().pp));
        const std::int64_t wanted =
            std::max<std::int64_t>(blocks_for_one, std::min(affordable, sequences * blocks_for_one)) +
            scheduler.unused_blocks;
        scheduler.kv_blocks = static_cast<int>(std::min<std::int64_t>(scheduler.kv_blocks, wanted));
    }
    if (blocks_for_one <= scheduler.usable_blocks()) return {};
    const char* whose = pool.role == PoolRole::whole     ? ""
                        : pool.role == PoolRole::prefill ? "prefill pool's "
                                                         : "decode pool's ";
    return {{"request-does-not-fit", Severity::error,
             fmt::format("The {}KV cache has {}, and the longest request needs {}", whose,
                         counted(scheduler.usable_blocks(), "usable block"), blocks_for_one),
             fmt::format("raise {}{}", has_exact_kv_blocks ? "--num-gpu-blocks-override" : "--max-kv-tokens",
                         job.serves_clients ? ", or lower --max-model-len" : "")}};
}

void add_prefill_pool(const PoolSpec& spec, Job& job) {
    PoolJob& pool = job.prefill.emplace(spec.pool);
    job.role = PoolRole::decode;
    pool.role = PoolRole::prefill;
    pool.first_replica = job.layout().dp;
    pool.assignment.first_rank = static_cast<int>(job.layout().gpus());
    if (pool.scheduler.block_tokens != job.scheduler.block_tokens) {
        throw InputError("--block-size",
                         fmt::format("the prefill pool's KV blocks have {} tokens, and the decode pool's {}",
                                     pool.scheduler.block_tokens, job.scheduler.block_tokens),
                         "give both one size with --block-size");
    }
}

/// It needs room for a prompt and one token.
void size_prefill_pool(const PoolSpec& spec, Job& job) {
    const int context_tokens = std::min(spec.max_model_len, job.numerics.longest_context);
    const int longest_tokens = job.serves_clients ? context_tokens : job.load.longest_prompt_tokens() + 1;
    if (longest_tokens > context_tokens) {
        throw InputError("--prefill-max-model-len",
                         fmt::format("a prompt of {} tokens leaves no room in the prefill pool's length of {}",
                                     longest_tokens - 1, context_tokens),
                         "shorten the prompts, or raise it");
    }
    size_for_load(job, longest_tokens, *job.prefill);
    append(job.findings, size_kv_cache(job, spec.has_exact_kv_blocks, *job.prefill));
}

ModelSource find_model_files(const Field& name, bool has_dummy_weights) {
    if (path_exists(name.path())) {
        ModelSource source = find_model(name);
        if (source.folder.empty() && !has_dummy_weights) {
            name.refuse("a config file has no weights", "name the model's folder, or add --load-format dummy");
        }
        return source;
    }
    if (const std::optional<std::string> folder = cached_model_folder(name.text)) {
        ModelSource source = find_model({*folder, name.place});
        source.name = name.text;
        return source;
    }
    if (has_dummy_weights) return find_model(name);
    name.refuse(in_quotes(name.text) + " is neither a folder nor in the local Hugging Face cache",
                fmt::format("download it with `hf download {}`, or add --load-format dummy",
                            printable(shell_word(name.text))));
}

}  // namespace

ModelSource find_checkpoint(const Field& name, bool has_dummy_weights) {
    ModelSource source = find_model_files(name, has_dummy_weights);
    // The engine never quantises its KV cache, so a file that is about nothing else does not concern it.
    if (std::optional<Config>& file = source.quantization_file;
        file && file->is_section("quantization") && !file->section("quantization").has("quant_algo"))
        file.reset();
    return source;
}

std::vector<const PoolJob*> Job::pools() const {
    std::vector<const PoolJob*> all{this};
    if (prefill) all.push_back(&*prefill);
    return all;
}

int Job::replica_of(int global_rank) const {
    const PoolJob& pool = pool_of(global_rank);
    return pool.first_replica + (global_rank - pool.assignment.first_rank) / pool.layout().replica_ranks();
}

std::int64_t Job::kv_block_bytes(const PoolJob& pool, int layers) const {
    const int widening = options.precision == Precision::float32 ? 2 : 1;
    return widening * rank_cache_bytes(model, pool.layout().tp, {layers}, KvDtype::bf16).whole_token() *
           pool.scheduler.block_tokens;
}

Job prepare_job(const JobSpec& spec) {
    const ModelSource& source = spec.source;
    const auto file_in_folder = [&](const char* name) {
        const std::string path = path_from(source.folder, name);
        return !source.folder.empty() && path_exists(path) ? std::optional(path) : std::nullopt;
    };
    Job job{spec.main.pool, spec.model};
    job.numerics = read_numerics(source.config, job.model);
    job.weights = spec.has_dummy_weights ? make_dummy_weights(spec.options.seed)
                                         : open_checkpoint(source.folder, read_source(source));
    job.options = spec.options;
    if (spec.prefill) add_prefill_pool(*spec.prefill, job);
    if (job.scheduler.block_tokens % page_tokens != 0) {
        throw InputError("--block-size", fmt::format("the kernels keep KV in pages of {} tokens", page_tokens),
                         "give a multiple of that");
    }

    // Only text prompts need a tokenizer, so a kind that we cannot read is no bar to running a load.
    if (const auto path = file_in_folder("tokenizer.json"); path && !spec.prompts.empty())
        job.tokenizer = Tokenizer::load(*path);
    const int context_tokens = std::min(spec.main.max_model_len, job.numerics.longest_context);
    job.serves_clients = !spec.load;
    job.load.requests = std::make_shared<const std::vector<LoadRequest>>();
    if (spec.load) add_load(spec, *spec.load, context_tokens, job);
    append(job.findings, context_warnings(job.model, context_tokens));
    if (job.serves_clients || (!job.prompts.empty() && !spec.ignores_end_tokens)) {
        job.end_tokens = read_end_tokens(source.config);
        if (const auto path = file_in_folder("generation_config.json"))
            append(job.end_tokens, read_end_tokens(read_config(*path)));
    }

    append(job.findings, spec.findings);
    if (has_error(job.findings)) return job;
    size_for_load(job, job.serves_clients ? context_tokens : job.load.longest_request_tokens(), job);
    append(job.findings, size_kv_cache(job, spec.main.has_exact_kv_blocks, job));
    if (spec.prefill) size_prefill_pool(*spec.prefill, job);
    return job;
}

}  // namespace rankcast
