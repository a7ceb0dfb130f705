#include "base/text.hpp"
#include "deployment/launch/line_values.hpp"
#include "deployment/launch/read/server_refusals.hpp"
#include "deployment/launch/server_nodes.hpp"
#include "deployment/launch/write/launch_line_draft.hpp"
#include "deployment/load_balancing.hpp"

namespace rankcast {
namespace {

void write_ray_launcher(LineDraft& draft, int replicas) {
    const int replica_ranks = draft.layout.replica_ranks();
    const ServerNodes server(draft.setup, replicas * replica_ranks);
    const bool is_spanning = replica_ranks > server.first_node_ranks;
    const bool places_replicas = replicas > 1 && draft.release_takes("--data-parallel-backend") &&
                                 (server.nodes > 1 || line_value(draft.setup, "data-parallel-backend") == "ray");
    // Without the second, vLLM holds a replica's ranks against this node's GPUs.
    add_if(draft.words, "--data-parallel-backend ray", places_replicas);
    add_if(draft.words, "--distributed-executor-backend ray", !places_replicas || is_spanning);
    if (places_replicas && is_spanning) draft.variables.emplace_back("VLLM_RAY_DP_PACK_STRATEGY=span");
    if (places_replicas && !is_spanning && server.nodes > 1)
        draft.words.push_back(
            fmt::format("--data-parallel-size-local {}", server.first_node_ranks / replica_ranks));
    add_if(draft.notes, "It spans nodes: join them in a Ray cluster first.", server.nodes > 1);
    add_if(draft.notes, "vLLM does not install Ray, so run `pip install ray` on each node.",
           !draft.is_before({0, 18}));
}

/// The line is the first node's.
void write_own_launcher(LineDraft& draft, int replicas) {
    const int replica_ranks = draft.layout.replica_ranks();
    const ServerNodes server(draft.setup, replicas * replica_ranks);
    if (server.nodes == 1) return;
    const int here = server.first_node_ranks / replica_ranks;
    const auto on_other_nodes = [&](const std::string& words) {
        draft.span = {server.nodes, server.first_node_ranks, draft.words.size(), words + " --headless"};
    };
    if (here == 0) {
        on_other_nodes(fmt::format(R"(--nnodes {} --node-rank "$NODE_RANK" --master-addr "$HEAD")", server.nodes));
        draft.words.push_back(fmt::format(R"(--nnodes {} --node-rank 0 --master-addr "$HEAD")", server.nodes));
        draft.note_outside_pods(
            "It spans nodes. Run it on the first, whose address is HEAD, and on each other with --headless and "
            "that node's --node-rank.");
        return;
    }
    const std::string local = replicas % here == 0 ? std::to_string(here)
                                                   : fmt::format("$((NODE_RANK < {} ? {} : {}))", server.nodes - 1,
                                                                 here, replicas % here);
    on_other_nodes(fmt::format(
        R"(--data-parallel-size-local {} --data-parallel-address "$HEAD" --data-parallel-start-rank $((NODE_RANK * {})))",
        local, here));
    draft.words.push_back(fmt::format(R"(--data-parallel-size-local {} --data-parallel-address "$HEAD")", here));
    draft.note_outside_pods(fmt::format(
        "It spans nodes. Run it on the first, whose address is HEAD, and on each other with --headless and "
        "--data-parallel-start-rank {}{}.{}",
        here, replicas > 2 * here ? fmt::format(", {} and so on", 2 * here) : "",
        replicas % here == 0 ? "" : fmt::format(" The last has --data-parallel-size-local {}.", replicas % here)));
}

void write_vllm_routing(LineDraft& draft, int replicas) {
    const Routing routing = draft.settings[setting::routing];
    if (replicas == 1 || routing == Routing::cache_aware) return draft.comment_on_routing();
    draft.is_routed_by_load = routing == Routing::round_robin;
    add_if(draft.notes,
           "vLLM picks the replica with the fewest requests, while the figures are for round-robin: compare "
           "--routing least-loaded.",
           draft.is_routed_by_load);
}

void write_vllm_layout(LineDraft& draft) {
    const Layout& layout = draft.layout;
    std::vector<std::string>& words = draft.words;
    words.push_back(
        fmt::format("vllm serve {} --tensor-parallel-size {}", model_word(draft.setup.model.name), layout.tp));
    add_if(words, fmt::format("--pipeline-parallel-size {}", layout.pp), layout.pp > 1);
    const bool uses_ray = vllm_runs_on_ray(draft.setup, layout);
    const bool fits_one_server =
        draft.nodes_spanned(layout.dp * layout.replica_ranks()) == 1 ||
        (draft.release_takes(uses_ray ? "--data-parallel-backend" : "--data-parallel-size-local") &&
         replicas_follow_nodes(draft.setup, layout) &&
         (draft.nodes_spanned(layout.replica_ranks()) == 1 || draft.release_takes("--nnodes")));
    // One server's replicas always share a mixture's experts, and are not routed to by prefix.
    const bool is_apart = draft.setup.model.experts > 0 || draft.pool || draft.is_before({0, 8, 3}) ||
                          draft.settings[setting::routing] == Routing::cache_aware || !fits_one_server;
    const int replicas = is_apart && !draft.shares_experts() ? 1 : layout.dp;
    if (replicas < layout.dp) draft.use_separate_servers();
    add_if(words, fmt::format("--data-parallel-size {}", replicas), replicas > 1);
    add_if(words, "--enable-expert-parallel", draft.spreads_experts());
    write_vllm_routing(draft, replicas);
    (uses_ray ? write_ray_launcher : write_own_launcher)(draft, replicas);
}

/// vLLM has redundant experts only under its load balancer, which needs experts on several ranks.
void write_expert_balancing(LineDraft& draft) {
    const int redundant = draft.settings[setting::num_redundant_experts];
    const bool is_balanced = balances_experts(draft.setup);
    if (!is_balanced || !draft.spreads_experts() || draft.layout.split().expert_ranks() == 1 ||
        !draft.release_takes("--enable-eplb")) {
        draft.dropped_keys.insert("eplb-config");
        if (is_balanced || redundant > 0) draft.comment_on(setting::enable_eplb);
        if (redundant > 0) draft.comment_on(setting::num_redundant_experts);
    } else {
        draft.words.emplace_back("--enable-eplb");
        if (redundant == 0) return;
        if (!draft.release_takes("--eplb-config")) return draft.write_setting(setting::num_redundant_experts);
        draft.json_flags.push_back({{"eplb-config", "num_redundant_experts"}, {std::to_string(redundant)}});
    }
}

/// On NVIDIA's GPUs, it overlaps only with all-to-all kernels.
void write_batch_overlap(LineDraft& draft) {
    if (!draft.settings[setting::enable_dbo]) return;
    const bool has_all_to_all = draft.spreads_experts() && draft.shares_experts() &&
                                draft.settings[setting::expert_exchange] != ExpertExchange::all_gather;
    if (has_all_to_all) return draft.write_setting(setting::enable_dbo);
    draft.comment_on(setting::enable_dbo);
}

void write_vllm_kv_dtype(LineDraft& draft) {
    const std::optional<KvDtype> dtype = draft.given_kv_dtype();
    if (!dtype) return;
    // A cache of 16 bits has the model's own dtype, and newer releases refuse the other.
    const ComputeDtype own = compute_dtype_of(draft.setup);
    const bool is_half = own == ComputeDtype::automatic ? dtype == KvDtype::fp16 : own == ComputeDtype::float16;
    std::string name = is_half ? "float16" : "bfloat16";
    if (dtype == KvDtype::fp8) name = draft.users_value("kv-cache-dtype", setting::kv_cache_dtype).value_or("fp8");
    const bool has_name = dtype == KvDtype::fp8 || (dtype != KvDtype::fp32 && own != ComputeDtype::float32);
    if (!has_name || !draft.release_takes("--kv-cache-dtype", name))
        return draft.comment_on(setting::kv_cache_dtype);
    draft.words.push_back("--kv-cache-dtype " + name);
}

void write_vllm_graphs(LineDraft& draft) {
    const Settings& settings = draft.settings;
    add_if(draft.words, "--enforce-eager", settings[setting::enforce_eager]);
    if (settings[setting::enforce_eager]) return;
    const SettingId sizes = settings.has(setting::cudagraph_capture_sizes)
                                ? SettingId(setting::cudagraph_capture_sizes)
                                : SettingId(setting::max_cudagraph_capture_size);
    const std::optional<int> largest = settings.find(setting::max_cudagraph_capture_size);
    if (draft.release_takes("--cudagraph-capture-sizes") || !settings.has(sizes)) {
        draft.write_setting(sizes);
    } else if (const auto listed = settings.find(setting::cudagraph_capture_sizes)) {
        draft.json_flags.push_back(
            {{"compilation-config", "cudagraph_capture_sizes"}, {fmt::format("[{}]", fmt::join(*listed, ", "))}});
    } else if (draft.release_takes("--cuda-graph-sizes")) {
        add_value(draft.words, "cuda-graph-sizes", largest);
    } else {
        draft.comment_on(sizes);
    }
    const std::optional<int> prefill_tokens = settings.find(setting::max_prefill_cudagraph_capture_tokens);
    if (prefill_tokens == 0 && !draft.is_before({0, 10, 1})) {
        draft.json_flags.push_back({{"compilation-config", "cudagraph_mode"}, {json_string("FULL_DECODE_ONLY")}});
    } else if (prefill_tokens && !settings.has(sizes) &&
               draft.release_takes("--compilation-config.max_prefill_cudagraph_capture_tokens")) {
        draft.json_flags.push_back(
            {{"compilation-config", "max_prefill_cudagraph_capture_tokens"}, {std::to_string(*prefill_tokens)}});
    } else {
        draft.comment_on(setting::max_prefill_cudagraph_capture_tokens);
    }
}

/// Newer releases choose by the GPU unless they are told, and older ones take only a variable.
void write_exchange(LineDraft& draft) {
    constexpr std::array backends{"allgather_reducescatter", "deepep_low_latency", "deepep_high_throughput"};
    if (!draft.spreads_experts() || !draft.shares_experts()) return draft.comment_on_exchange();
    const ExpertExchange exchange = draft.settings[setting::expert_exchange];
    const std::string backend = draft.users_value("all2all-backend", setting::expert_exchange)
                                    .value_or(backends.at(static_cast<std::size_t>(exchange)));
    if (draft.release_takes("--all2all-backend")) {
        draft.words.push_back("--all2all-backend " + backend);
    } else if (exchange != ExpertExchange::all_gather) {
        draft.variables.push_back("VLLM_ALL2ALL_BACKEND=" + backend);
    }
    add_if(draft.notes, "It needs DeepEP's kernels installed.", backend.starts_with("deepep"));
    if (exchange != ExpertExchange::all_to_all_by_node || draft.settings[setting::enforce_eager]) return;
    draft.comment.emplace_back("--no-enforce-eager");
    draft.notes.emplace_back(
        "These kernels turn CUDA graphs off, which the figures keep: compare --enforce-eager.");
}

void write_speculative_config(LineDraft& draft, const Speculation& speculation) {
    const DraftMethod method = speculation.method;
    const bool has_checkpoint = method == DraftMethod::draft_model || method == DraftMethod::eagle;
    const std::string checkpoint = has_checkpoint ? draft.draft_checkpoint() : "";
    if (draft.is_before({0, 8, 2})) {
        add_if(draft.words, "--speculative-model " + shell_word(checkpoint), has_checkpoint);
        add_if(draft.words, "--speculative-model '[ngram]' --ngram-prompt-lookup-max 4",
               method == DraftMethod::ngram);
        draft.words.push_back(fmt::format("--num-speculative-tokens {}", speculation.draft_tokens));
        add_if(draft.comment, "--speculative-method eagle", method == DraftMethod::eagle);
        return;
    }
    std::string name = method == DraftMethod::draft_model ? "draft_model" : name_in(draft_method_names, method);
    if (method == DraftMethod::eagle && name_key(checkpoint).find("eagle3") != std::string::npos) name = "eagle3";
    if (method == DraftMethod::ngram)
        name = line_value(draft.setup, "speculative-config.method") == "ngram_gpu" ? "ngram_gpu" : name;
    if (method == DraftMethod::mtp && draft.is_before({0, 11})) name = "deepseek_mtp";
    const auto add = [&](const char* key, const std::string& json) {
        draft.json_flags.push_back({{"speculative-config", key}, {json}});
    };
    add("method", json_string(name));
    if (has_checkpoint) add("model", json_string(checkpoint));
    add("num_speculative_tokens", std::to_string(speculation.draft_tokens));
    if (method == DraftMethod::ngram && !draft.user_gave("speculative-config.prompt-lookup-max"))
        add("prompt_lookup_max", "4");
}

/// A release that has no flag to turn it off with has it off.
void write_vllm_switches(LineDraft& draft) {
    const Settings& settings = draft.settings;
    if (settings.find(setting::async_scheduling) != false || draft.release_takes("--no-async-scheduling"))
        draft.write_setting(setting::async_scheduling);
    if (settings.find(setting::enable_chunked_prefill) == false &&
        !draft.release_takes("--no-enable-chunked-prefill")) {
        draft.words.emplace_back("--enable-chunked-prefill=False");
    } else {
        draft.write_setting(setting::enable_chunked_prefill);
    }
    draft.write_setting(setting::enable_prefix_caching);
    add_if(draft.words, "--disable-custom-all-reduce", settings[setting::disable_custom_all_reduce]);
}

void write_kv_transfer_config(LineDraft& draft, PoolRole pool_role) {
    draft.words.push_back(
        fmt::format(R"(--kv-transfer-config '{{"kv_connector": "NixlConnector", "kv_role": "{}"}}')",
                    pool_role == PoolRole::prefill ? "kv_producer" : "kv_consumer"));
    draft.note_outside_pods("Give each server on a host its own --port and VLLM_NIXL_SIDE_CHANNEL_PORT.");
    add_if(draft.notes,
           "Clients need a proxy that sends each request to a prefill server and then to a decode server.",
           pool_role == PoolRole::decode);
}

}  // namespace

void write_vllm_line(LineDraft& draft) {
    const Settings& settings = draft.settings;
    std::vector<std::string>& words = draft.words;
    write_vllm_layout(draft);
    write_exchange(draft);
    write_expert_balancing(draft);
    write_batch_overlap(draft);
    draft.write_setting(setting::max_model_len);
    add_value(words, "max-num-seqs", settings.find(setting::max_num_seqs));
    add_value(words, "max-num-batched-tokens", settings.find(setting::max_num_batched_tokens));
    add_value(words, "gpu-memory-utilization", settings.find(setting::gpu_memory_utilization));
    add_value(words, "num-gpu-blocks-override", settings.find(setting::num_gpu_blocks_override));
    write_vllm_switches(draft);
    write_vllm_kv_dtype(draft);
    write_vllm_graphs(draft);
    if (draft.setup.speculation) write_speculative_config(draft, *draft.setup.speculation);
    if (draft.pool) write_kv_transfer_config(draft, *draft.pool);
    draft.comment_on(setting::kv_cache_free_gpu_mem_fraction);
    draft.comment_on(setting::max_kv_tokens);
}

}  // namespace rankcast
