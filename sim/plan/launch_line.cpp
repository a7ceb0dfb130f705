#include "sim/plan/launch_line.hpp"

#include <fmt/format.h>

#include "base/text.hpp"

namespace rankcast {
namespace {

void add_engine_flags(const EngineFlags& flags, std::vector<std::string>& words) {
    const auto add_value = [&](const char* flag, const auto& value) {
        if (value) words.push_back(fmt::format("--{} {}", flag, *value));
    };
    const auto add_switch = [&](const char* flag, std::optional<bool> is_on) {
        if (is_on) words.push_back(fmt::format("--{}{}", *is_on ? "" : "no-", flag));
    };
    add_value("max-model-len", flags.max_model_len);
    add_value("max-num-seqs", flags.max_sequences);
    add_value("max-num-batched-tokens", flags.token_budget);
    add_value("gpu-memory-utilization", flags.memory_utilization);
    add_value("num-gpu-blocks-override", flags.kv_blocks);
    add_switch("enable-chunked-prefill", flags.chunked_prefill);
    add_switch("enable-prefix-caching", flags.prefix_caching);
    if (flags.kv_dtype == KvDtype::fp8) words.emplace_back("--kv-cache-dtype fp8");
    if (flags.quantize_at_load) words.emplace_back("--quantization fp8");
    if (flags.enforce_eager) words.emplace_back("--enforce-eager");
    if (flags.disable_custom_all_reduce) words.emplace_back("--disable-custom-all-reduce");
}

}  // namespace

LaunchLine vllm_launch_line(const Setup& setup, const Layout& layout) {
    LaunchLine line;
    std::vector<std::string> words;
    for (const auto& [name, value] : setup.environment) words.push_back(name + "=" + shell_word(value));
    // A name that starts with a dash would be read as a flag.
    words.push_back("vllm serve " + shell_word((setup.model.name.starts_with('-') ? "./" : "") + setup.model.name));
    words.push_back(fmt::format("--tensor-parallel-size {}", layout.tp));
    if (layout.pp > 1) words.push_back(fmt::format("--pipeline-parallel-size {}", layout.pp));

    // vLLM's data parallelism spreads a mixture's experts over all replicas, which is another layout.
    const int replicas = setup.model.experts > 0 ? 1 : layout.dp;
    if (replicas < layout.dp) {
        line.notes.push_back(
            fmt::format("Start {} such servers, each on its own GPUs, behind a load balancer.", layout.dp));
    }
    if (replicas > 1) words.push_back(fmt::format("--data-parallel-size {}", replicas));
    const auto last_rank = static_cast<std::size_t>(replicas) * layout.replica_ranks() - 1;
    if (last_rank < setup.gpus.size() &&
        setup.cluster.node_of(setup.gpus[last_rank]) != setup.cluster.node_of(setup.gpus.front())) {
        words.emplace_back(replicas > 1 ? "--data-parallel-backend ray" : "--distributed-executor-backend ray");
        line.notes.emplace_back("It spans nodes: join them in a Ray cluster first.");
    }
    add_engine_flags(setup.flags, words);

    if (setup.model.weights.bits < 16 && !setup.flags.quantize_at_load) {
        line.notes.push_back(fmt::format("The checkpoint must hold {} weights.",
                                         name_in(weight_dtype_names, setup.model.weights.dtype)));
    }
    if (setup.model.name.ends_with(".json"))
        line.notes.emplace_back("Put the model's id or folder in place of its config file.");
    if (setup.flags.kv_free_fraction || setup.flags.admission == Admission::no_evict) {
        line.notes.emplace_back(
            "vLLM has no flag for --kv-cache-free-gpu-mem-fraction or --admission no-evict, which the figures "
            "assume.");
    }
    if (setup.engine.name != "vllm") {
        line.notes.push_back(
            fmt::format("The figures are for {}; give it the same layout and limits.", setup.engine.name));
    }
    line.command = fmt::format("{}", fmt::join(words, " "));
    return line;
}

}  // namespace rankcast
