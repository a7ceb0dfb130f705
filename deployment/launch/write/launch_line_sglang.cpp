#include "base/text.hpp"
#include "deployment/launch/server_nodes.hpp"
#include "deployment/launch/write/launch_line_draft.hpp"
#include "deployment/load_balancing.hpp"

namespace rankcast {
namespace {

/// Its TP counts the ranks of all the groups that attend apart.
void write_layout(LineDraft& draft, int groups) {
    const Layout& layout = draft.layout;
    const Routing routing = draft.settings[setting::routing];
    std::vector<std::string>& words = draft.words;
    // One server keeps independent replicas in one node.
    const bool has_replicas =
        groups < layout.dp && !draft.pool && draft.nodes_spanned(layout.dp * layout.replica_ranks()) == 1;
    const bool has_router = has_replicas && routing == Routing::cache_aware;
    words.push_back(fmt::format("python -m {}.launch_server --model-path {} --tp-size {}",
                                has_router ? "sglang_router" : "sglang", model_word(draft.setup.model.name),
                                layout.tp * groups));
    add_if(words, fmt::format("--pp-size {}", layout.pp), layout.pp > 1);
    add_if(words, fmt::format("--dp-size {}", layout.dp), has_replicas);
    if (groups > 1) {
        words.push_back(draft.release_takes("--attn-dp-size")
                            ? fmt::format("--attn-dp-size {}", groups)
                            : fmt::format("--dp-size {} --enable-dp-attention", groups));
        add_if(words, "--enable-dp-lm-head", draft.release_takes("--enable-dp-lm-head"));
    } else if (!has_replicas) {
        draft.use_separate_servers();
    }
    if (has_router) {
        words.emplace_back("--router-policy cache_aware");
    } else if (routing == Routing::least_loaded && (has_replicas || groups > 1) && !draft.pool) {
        words.push_back(fmt::format(
            "--load-balance-method {}",
            draft.release_takes("--load-balance-method", "total_requests") ? "total_requests" : "shortest_queue"));
    } else {
        draft.comment_on_routing();
    }
    const int spanned = draft.nodes_spanned(groups * layout.replica_ranks());
    if (const int nodes = sglang_nodes(draft.setup, layout.tp * groups, layout.pp).value_or(spanned); nodes > 1) {
        words.push_back(
            fmt::format(R"(--nnodes {} --node-rank "$NODE_RANK" --dist-init-addr "$HEAD:20000")", nodes));
        draft.span = {nodes, groups * layout.replica_ranks() / nodes, words.size() - 1, words.back()};
        draft.note_outside_pods(
            "It spans nodes: run it on each, with NODE_RANK from 0 and the first one's address in HEAD.");
    }
}

void write_experts(LineDraft& draft, int groups) {
    const int ranks = draft.layout.tp * groups;
    const ExpertExchange exchange = draft.settings[setting::expert_exchange];
    if (draft.spreads_experts()) {
        add_if(draft.words, fmt::format("--ep-size {}", ranks), ranks > 1);
        add_if(draft.comment, "--enable-expert-parallel", ranks == 1);
    }
    if (draft.spreads_experts() && ranks > 1) {
        draft.write_setting(setting::num_redundant_experts);
        add_if(draft.words, "--enable-eplb", balances_experts(draft.setup));
    } else {
        draft.comment_on(setting::num_redundant_experts);
        draft.comment_on(setting::enable_eplb);
    }
    const bool has_all_to_all = draft.spreads_experts() && groups > 1 && exchange != ExpertExchange::all_gather;
    if (draft.settings[setting::enable_dbo]) {
        if (has_all_to_all || (groups > 1 && !draft.is_before({0, 5, 15}))) {
            draft.write_setting(setting::enable_dbo);
        } else {
            draft.comment_on(setting::enable_dbo);
        }
    }
    if (!has_all_to_all) return draft.comment_on_exchange();
    const std::string backend = draft.users_value("moe-a2a-backend", setting::expert_exchange).value_or("deepep");
    draft.words.push_back(draft.release_takes("--moe-a2a-backend") ? "--moe-a2a-backend " + backend
                                                                   : "--enable-deepep-moe");
    add_if(draft.notes, "It needs DeepEP's kernels installed.", backend.starts_with("deepep"));
    if (exchange != ExpertExchange::all_to_all_by_node) return;
    // This mode would turn graphs off.
    add_if(draft.words, "--deepep-mode normal", draft.settings[setting::enforce_eager]);
    if (!draft.settings[setting::enforce_eager]) draft.comment_on_exchange();
}

/// Its limits are for all the groups together.
void write_limits(LineDraft& draft, int groups) {
    const Settings& settings = draft.settings;
    const auto in_all = [&](std::optional<int> limit) {
        return limit ? std::optional(std::int64_t{*limit} * groups) : std::nullopt;
    };
    std::vector<std::string>& words = draft.words;
    draft.write_setting(setting::max_model_len);
    add_value(words, "max-running-requests", in_all(settings.find(setting::max_num_seqs)));
    if (settings.find(setting::enable_chunked_prefill).value_or(true)) {
        add_value(words, "chunked-prefill-size", in_all(settings.find(setting::max_num_batched_tokens)));
    } else {
        words.emplace_back("--chunked-prefill-size -1");
        add_value(words, "max-prefill-tokens", settings.find(setting::max_num_batched_tokens));
    }
    add_value(words, "mem-fraction-static", settings.find(setting::gpu_memory_utilization));
    add_value(words, "max-total-tokens", settings.find(setting::max_kv_tokens));
    add_value(draft.comment, "num-gpu-blocks-override", settings.find(setting::num_gpu_blocks_override));
}

/// One branch at each step makes the tree of drafts a chain.
void write_speculation(LineDraft& draft, const Speculation& speculation) {
    std::vector<std::string>& words = draft.words;
    if (speculation.method == DraftMethod::ngram) {
        words.emplace_back("--speculative-algorithm NGRAM --speculative-ngram-max-bfs-breadth 1");
    } else {
        const std::string checkpoint = speculation.method == DraftMethod::mtp ? "" : draft.draft_checkpoint();
        const bool is_eagle3 = name_key(checkpoint).find("eagle3") != std::string::npos;
        words.push_back(fmt::format("--speculative-algorithm {}", speculation.method == DraftMethod::mtp ? "NEXTN"
                                                                  : speculation.method == DraftMethod::draft_model
                                                                      ? "STANDALONE"
                                                                  : is_eagle3 ? "EAGLE3"
                                                                              : "EAGLE"));
        add_if(words, "--speculative-draft-model-path " + shell_word(checkpoint), !checkpoint.empty());
        words.push_back(
            fmt::format("--speculative-num-steps {} --speculative-eagle-topk 1", speculation.draft_tokens));
    }
    words.push_back(fmt::format("--speculative-num-draft-tokens {}", speculation.draft_tokens + 1));
}

void write_sglang_kv_dtype(LineDraft& draft) {
    const std::optional<KvDtype> dtype = draft.given_kv_dtype();
    if (!dtype) return;
    const std::string name = draft.users_value("kv-cache-dtype", setting::kv_cache_dtype)
                                 .value_or(dtype == KvDtype::fp8 ? "fp8_e4m3" : "bf16");
    const bool is_taken =
        (dtype == KvDtype::fp8 || dtype == KvDtype::bf16) && draft.release_takes("--kv-cache-dtype", name);
    add_if(draft.words, "--kv-cache-dtype " + name, is_taken);
    if (!is_taken) draft.comment_on(setting::kv_cache_dtype);
}

void write_sglang_graphs(LineDraft& draft) {
    const Settings& settings = draft.settings;
    if (settings[setting::enforce_eager]) {
        draft.words.emplace_back(draft.release_takes("--disable-cuda-graph")
                                     ? "--disable-cuda-graph"
                                     : "--disable-decode-cuda-graph --disable-prefill-cuda-graph");
        return;
    }
    draft.write_setting(setting::max_cudagraph_capture_size);
    draft.write_setting(setting::cudagraph_capture_sizes);
    add_if(draft.words, "--disable-cuda-graph-padding", settings.find(setting::cudagraph_padding) == false);
    if (settings.find(setting::max_prefill_cudagraph_capture_tokens) != 0)
        return draft.write_setting(setting::max_prefill_cudagraph_capture_tokens);
    for (const char* flag : {"--disable-prefill-cuda-graph", "--disable-piecewise-cuda-graph"}) {
        if (draft.release_takes(flag)) return add_if(draft.words, flag, true);
    }
}

/// Without adapters to look at, SGLang must be told their shapes.
void write_adapter_shapes(LineDraft& draft) {
    if (!draft.settings[setting::enable_lora] || draft.user_gave("lora-paths") ||
        !draft.release_takes("--lora-target-modules", "all"))
        return;
    add_if(draft.words, "--lora-target-modules all", !draft.user_gave("lora-target-modules"));
    if (draft.settings.has(setting::max_lora_rank)) return;
    constexpr int usual_rank = 16;
    draft.settings = draft.settings.with(setting::max_lora_rank, usual_rank);
}

void write_pool(LineDraft& draft, PoolRole pool_role) {
    draft.words.push_back(
        fmt::format("--disaggregation-mode {}", pool_role == PoolRole::prefill ? "prefill" : "decode"));
    add_if(draft.words, "--prefill-round-robin-balance",
           pool_role == PoolRole::decode && draft.shares_experts() && !draft.is_before({0, 5, 2}) &&
               draft.is_before({0, 5, 8}));
    if (pool_role == PoolRole::prefill)
        return draft.note_outside_pods(
            "Give each prefill server on a host its own --disaggregation-bootstrap-port.");
    draft.notes.emplace_back(
        "Clients need `python -m sglang_router.launch_router --pd-disaggregation`, with "
        "a --prefill or --decode URL for each server.");
}

}  // namespace

void write_sglang_line(LineDraft& draft) {
    const Settings& settings = draft.settings;
    std::vector<std::string>& words = draft.words;
    const int groups = draft.shares_experts() ? draft.layout.dp : 1;
    write_layout(draft, groups);
    write_experts(draft, groups);
    write_limits(draft, groups);
    add_if(words, "--disable-radix-cache", !settings.find(setting::enable_prefix_caching).value_or(true));
    write_sglang_kv_dtype(draft);
    write_sglang_graphs(draft);
    write_adapter_shapes(draft);
    add_if(words, "--disable-custom-all-reduce", settings[setting::disable_custom_all_reduce]);
    add_if(words, "--disable-overlap-schedule", settings.find(setting::async_scheduling) == false);
    if (draft.setup.speculation) write_speculation(draft, *draft.setup.speculation);
    if (draft.pool) write_pool(draft, *draft.pool);
    add_value(draft.comment, "kv-cache-free-gpu-mem-fraction",
              settings.find(setting::kv_cache_free_gpu_mem_fraction));
}

}  // namespace rankcast
