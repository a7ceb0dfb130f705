#include "deployment/launch/write/launch_line.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "deployment/hosts.hpp"
#include "deployment/launch/line_values.hpp"
#include "deployment/launch/read/flag_table.hpp"
#include "deployment/launch/server_nodes.hpp"
#include "deployment/launch/write/launch_line_draft.hpp"
#include "deployment/scheduler_defaults.hpp"
#include "deployment/visible_devices.hpp"

namespace rankcast {
namespace {

Settings with_limits_spelt_out(const Setup& setup, const Layout& layout) {
    if (!limits_need_spelling_out(setup, layout)) return setup.settings;
    const SchedulerConfig limits = setup.usual_scheduler_config(layout);
    return setup.settings.with(setting::max_num_seqs, limits.max_sequences)
        .with(setting::max_num_batched_tokens, limits.token_budget);
}

/// By the user's own name for the method, or else by the first that the release has.
void write_quantization(LineDraft& draft) {
    const Settings& settings = draft.settings;
    if (!settings[setting::quantize_at_load]) return;
    const std::string dtype = name_in(weight_dtype_names, draft.setup.model.weights.dtype);
    const std::optional<QuantizedLayers> layers = settings.find(setting::quantized_layers);
    std::vector<LoadMethod> methods = FlagTable::of(draft.engine).load_methods;
    const std::optional<std::string> users = line_value(draft.setup, "quantization");
    std::ranges::stable_partition(methods,
                                  [&](const LoadMethod& method) { return method.name == users && users != "fp8"; });
    for (const LoadMethod& method : methods) {
        const bool suits_layers = layers ? method.quantized_layers == name_in(quantized_layers_names, *layers)
                                         : method.quantized_layers != "experts" || draft.setup.model.experts > 0;
        if (method.weight_dtype != dtype || !suits_layers || !draft.release_takes("--quantization", method.name))
            continue;
        draft.words.push_back("--quantization " + method.name);
        return;
    }
    draft.comment_on(setting::quantize_at_load);
    draft.comment_on(setting::weight_dtype);
    draft.comment_on(setting::quantized_layers);
}

void write_variables(LineDraft& draft) {
    std::vector<std::string> passed_on;
    for (const auto& [name, value] : draft.setup.environment) {
        if (draft.is_in_pod && std::ranges::count(visibility_variables, name) > 0) continue;
        draft.variables.push_back(assignment_word(name, value));
        add_if(passed_on, name, !is_value_printed(name) || value == hidden_value);
    }
    draft.secrets.insert(passed_on.begin(), passed_on.end());
    add_if(draft.notes,
           fmt::format("Set {} first. The line shows only the variables that rankcast reads.",
                       fmt::join(passed_on, ", ")),
           !passed_on.empty() && !draft.is_in_pod);
}

/// Those that an engine takes as they are, under the name in its table, need no code in each engine's writer.
void write_plain_settings(LineDraft& draft) {
    const std::array<SettingId, 4> by_each_writer{setting::max_num_seqs, setting::max_num_batched_tokens,
                                                  setting::admission, setting::enable_chunked_prefill};
    const std::vector<SettingId> plain{setting::revision,
                                       setting::dtype,
                                       setting::mamba_ssm_cache_dtype,
                                       setting::hf_overrides,
                                       setting::language_model_only,
                                       setting::kv_cache_memory_bytes,
                                       setting::swa_full_tokens_ratio,
                                       setting::mamba_full_memory_ratio,
                                       setting::enable_extensible_kv_cache,
                                       setting::disable_hybrid_kv_cache_manager,
                                       setting::cpu_offload_gb,
                                       setting::decode_context_parallel_size,
                                       setting::enable_lora,
                                       setting::max_loras,
                                       setting::max_lora_rank,
                                       setting::fully_sharded_loras,
                                       setting::stream_interval,
                                       setting::scheduler_recv_interval};
    for (const SettingRow& row : setting_rows()) {
        const bool is_of_scheduler =
            row.assign_to_scheduler != nullptr && std::ranges::count(by_each_writer, row.id) == 0;
        if ((is_of_scheduler || std::ranges::count(plain, row.id) > 0) &&
            !draft.written_settings.contains(row.id.index))
            draft.write_setting(row.id);
    }
}

/// vLLM's size is in GiB for all of a replica's ranks, and SGLang's in whole GB for each.
void write_kv_offload(LineDraft& draft) {
    const std::optional<double> gib = draft.settings.find(setting::kv_offload_gb);
    // vLLM's flag would take the place of the connector between the pools.
    if (draft.pool) draft.dropped_keys.insert({"kv-offloading-size", "kv-offloading-backend"});
    if (!gib) return;
    draft.dropped_keys.insert({"kv-offloading-size", "kv-offloading-backend", "enable-hierarchical-cache",
                               "hicache-size", "hicache-ratio"});
    if (*gib == 0 || draft.pool == PoolRole::decode || !draft.setup.caches_prefixes()) return;
    if (draft.engine == "vllm" && !draft.pool && draft.release_takes("--kv-offloading-size")) {
        draft.words.push_back(fmt::format("--kv-offloading-size {} --kv-offloading-backend native",
                                          *gib * draft.layout.replica_ranks()));
    } else if (draft.engine == "sglang" && draft.release_takes("--hicache-size")) {
        draft.words.push_back(fmt::format("--enable-hierarchical-cache --hicache-size {:.0f}",
                                          std::ceil(*gib * gibibyte / bytes_per_gigabyte)));
    } else {
        draft.comment_on(setting::kv_offload_gb);
    }
}

void write_json_flags(LineDraft& draft) {
    std::map<std::string, std::vector<JsonEntry>> by_flag;
    for (const JsonEntry& entry : draft.json_flags)
        by_flag[entry.keys.front()].push_back({{entry.keys.begin() + 1, entry.keys.end()}, entry.json});
    for (const auto& [flag, entries] : by_flag)
        draft.words.push_back(fmt::format("--{} {}", flag, json_object_word(entries)));
}

/// Returns the command that writes it. JSON is YAML too, and fits on the line.
std::string write_options_file(LineDraft& draft) {
    const std::string file = fmt::format("rankcast-{}.yml", !draft.pool                       ? "options"
                                                            : draft.pool == PoolRole::prefill ? "prefill"
                                                                                              : "decode");
    draft.words.push_back("--extra_llm_api_options " + file);
    draft.notes.push_back(fmt::format("It first writes {}, for the options that have no flag.", file));
    return fmt::format("echo {} > {} &&", json_object_word(draft.options), file);
}

/// What no engine's line can say.
void write_comment(LineDraft& draft) {
    const Setup& setup = draft.setup;
    const Settings& settings = draft.settings;
    const EngineRelease& engine = setup.engine;
    std::vector<std::string>& comment = draft.comment;
    if (setup.model.experts == 0) {
        add_if(comment, "--enable-expert-parallel", draft.layout.expert_parallel);
        add_if(comment, "--couple-replicas", draft.layout.couples_replicas);
    }
    if (const auto skew = settings.find(setting::expert_skew))
        comment.push_back(fmt::format("--expert-skew {}", *skew));
    add_if(comment, "--dummy-passes " + name_in(dummy_passes_names, setup.worker_rules.dummy_passes),
           setup.worker_rules.dummy_passes != DummyPasses::always);
    if (draft.setup.speculation)
        comment.push_back(fmt::format("--acceptance-rate {}", draft.setup.speculation->acceptance_rate));
    if (settings.find(setting::admission).value_or(engine.batching.admission) != engine.batching.admission &&
        !draft.written_settings.contains(setting::admission.index))
        draft.comment_on(setting::admission);
    if (settings.has(setting::weight_dtype) && !settings[setting::quantize_at_load])
        comment.push_back("--weight-dtype " + name_in(weight_dtype_names, settings[setting::weight_dtype]));
    // These last only say what the figures are for.
    add_if(draft.notes, "The engine has no flag for the settings after `# rankcast:`. Set them up yourself.",
           !comment.empty());
    add_if(comment, "--routing round-robin", draft.is_routed_by_load);
    add_if(comment, "--engine reference", engine.name == "reference");
    add_if(comment, "--engine-version " + shell_word(engine.version), !engine.version.empty());
    add_if(comment, "--model " + model_word(setup.model_file), !setup.model_file.empty());
    if (comment.empty()) return;
    // A line end would close the comment, and what followed would run.
    draft.words.push_back(printable(fmt::format("# rankcast: {}", fmt::join(comment, " "))));
}

/// Fills the draft in, and returns what comes before its words.
std::vector<std::string> complete(LineDraft& draft) {
    const Setup& setup = draft.setup;
    const std::string engine = draft.engine = setup.engine.name == "reference" ? "vllm" : setup.engine.name;
    write_variables(draft);
    (engine == "sglang" ? write_sglang_line : engine == "trtllm" ? write_trtllm_line : write_vllm_line)(draft);
    add_if(draft.words, fmt::format("--host 0.0.0.0 --port {}", pod_port), draft.is_in_pod);
    write_quantization(draft);
    write_plain_settings(draft);
    write_kv_offload(draft);
    write_other_flags(draft, engine);
    write_json_flags(draft);
    std::vector<std::string> words;
    if (!draft.options.empty()) words.push_back(write_options_file(draft));
    if (setup.model.weights.bits < 16 && !setup.settings[setting::quantize_at_load]) {
        draft.notes.push_back(fmt::format("The checkpoint must hold {} weights.",
                                          name_in(weight_dtype_names, setup.model.weights.dtype)));
    }
    add_if(draft.notes, "Put the model's id or folder in place of its config file.",
           setup.model.name.ends_with(".json"));
    write_comment(draft);
    append(words, draft.variables);
    return words;
}

std::string command_of(std::vector<std::string> start, const LineDraft& draft) {
    append(start, draft.words);
    return fmt::format("{}", fmt::join(start, " "));
}

/// No engine starts several groups from one line.
LaunchLine written(const Setup& setup, Settings settings, const Layout& layout, std::optional<PoolRole> pool) {
    LineDraft draft{setup, std::move(settings), layout.one_group(), pool};
    if (layout.groups > 1) {
        draft.comment.push_back(fmt::format("--groups {}", layout.groups));
        draft.notes.push_back(
            fmt::format("Start {} such servers, each on its own GPUs, behind a load balancer.", layout.groups));
    }
    const std::string command = command_of(complete(draft), draft);
    return {command, std::move(draft.notes)};
}

Settings pool_settings(const Setup& setup, const Layout& layout) {
    Settings settings = with_limits_spelt_out(setup, layout);
    if (setup.engine.name == "trtllm")
        settings.set(setting::async_scheduling,
                     {setup.usual_scheduler_config(layout).is_asynchronous ? "true" : "false"});
    return settings;
}

}  // namespace

LaunchLine vllm_launch_line(const Setup& setup, const Layout& layout) {
    return written(setup, with_limits_spelt_out(setup, layout), layout, std::nullopt);
}

LaunchLine pool_launch_line(const Setup& setup, const Layout& prefill, const Layout& decode, PoolRole pool_role) {
    const Layout& layout = pool_role == PoolRole::prefill ? prefill : decode;
    return written(setup, pool_settings(setup, layout), layout, pool_role);
}

PodLines pod_lines(const Setup& setup, const Layout& layout) {
    Layout server = layout.one_group();
    server.dp = layout.dp_group_replicas();
    const bool is_pool = setup.role != PoolRole::whole;
    LineDraft draft{setup, is_pool ? pool_settings(setup, server) : with_limits_spelt_out(setup, server), server,
                    is_pool ? std::optional(setup.role) : std::nullopt};
    draft.is_in_pod = true;
    const std::vector<std::string> start = complete(draft);
    const ServerNodes placed(setup, static_cast<int>(server.gpus()));
    PodLines lines{command_of(start, draft), "", placed.nodes, placed.first_node_ranks, draft.secrets, draft.notes};
    if (!draft.span) return lines;
    draft.words.at(draft.span->word) = draft.span->on_other_nodes;
    lines.other_nodes = command_of(start, draft);
    lines.nodes = draft.span->nodes;
    lines.node_gpus = draft.span->node_gpus;
    return lines;
}

}  // namespace rankcast
