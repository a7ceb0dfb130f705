#include "report/text_parts.hpp"

#include <fmt/format.h>

#include "base/text.hpp"
#include "report/table.hpp"
#include "topologies/load.hpp"

namespace rankcast {
namespace {

std::string labelled_lines(const std::vector<LabelledText>& facts) {
    std::string text;
    for (const LabelledText& fact : facts) text += fmt::format("{:<9}{}\n", fact.label, fact.text);
    return text;
}

}  // namespace

std::string name_layout(const Layout& layout) {
    return fmt::format("{}TP {} x PP {} x DP {}{}",
                       layout.groups > 1 ? fmt::format("{} groups of ", layout.groups) : "", layout.tp, layout.pp,
                       layout.group_replicas(),
                       layout.expert_parallel ? " with EP"
                       : layout.is_coupled()  ? " with DP attention"
                                              : "");
}

std::string describe_layout(const Layout& layout, const std::optional<Layout>& prefill) {
    if (!prefill) return fmt::format("{} on {}", name_layout(layout), counted(layout.gpus(), "GPU"));
    return fmt::format("Prefill at {} and decode at {} ({})", name_layout(*prefill), name_layout(layout),
                       counted(prefill->gpus() + layout.gpus(), "GPU"));
}

std::string describe_layout(const Deployment& deployment) {
    return describe_layout(deployment.layout, deployment.prefill_layout());
}

std::vector<LabelledText> feature_facts(const Figures& figures) {
    std::vector<LabelledText> facts;
    if (figures.prefix_cache_hit_rate)
        facts.push_back(
            {"Prefix hits", percent(*figures.prefix_cache_hit_rate) + " of prompt tokens came from the cache"});
    if (figures.kv_offload_load_rate)
        facts.push_back({"KV offload", percent(*figures.kv_offload_load_rate) +
                                           " of prompt tokens were loaded from host memory"});
    if (figures.dummy_passes)
        facts.push_back({"Idle steps", fmt::format("{} of the steps were dummy passes by an idle DP replica",
                                                   with_commas(*figures.dummy_passes))});
    if (figures.mean_acceptance_length)
        facts.push_back({"Speculation", fmt::format("the mean acceptance length is {:.2f} tokens per step",
                                                    *figures.mean_acceptance_length)});
    if (figures.mean_kv_transfer_s) {
        facts.push_back({"KV transfer", fmt::format("{} in total, taking {} ms per request",
                                                    in_gibibytes(std::llround(figures.kv_transfer_bytes)),
                                                    rounded(*figures.mean_kv_transfer_s * ms_per_second))});
    }
    return facts;
}

std::vector<LabelledText> setup_facts(const Setup& setup) {
    const Cluster& cluster = setup.cluster;
    const std::string network =
        cluster.nodes().size() == 1
            ? ""
            : fmt::format(", {:g} Gb/s {} per node", cluster.network_bytes_per_s(0) / bytes_per_gigabit,
                          name_in(transport_names, cluster.transport()));
    return {{"Model", fmt::format("{} ({}B parameters, {} weights, {} KV)", printable(setup.model.name),
                                  rounded(static_cast<double>(parameter_count(setup.model)) / 1e9),
                                  name_in(weight_dtype_names, setup.model.weights.dtype),
                                  bytes_per_value(setup.kv_dtype()) == plain_value_bytes
                                      ? "16-bit"
                                      : name_in(kv_dtype_names, setup.kv_dtype()))},
            {"Cluster", describe_nodes(cluster) + network},
            {"Engine", setup.engine.name + (setup.engine.version.empty() ? "" : " " + setup.engine.version)}};
}

std::vector<LabelledText> setup_facts(const Deployment& deployment) {
    const std::vector<LabelledText> decode = setup_facts(*deployment.setup);
    const std::vector<LabelledText> prefill = setup_facts(*deployment.pools().front()->setup);
    std::vector<LabelledText> facts = decode;
    for (std::size_t index = 0; index < facts.size(); ++index) {
        if (prefill[index].text != decode[index].text)
            facts[index].text = fmt::format("prefill: {}; decode: {}", prefill[index].text, decode[index].text);
    }
    return facts;
}

std::string describe_setup(const Setup& setup) {
    return labelled_lines(setup_facts(setup));
}

std::string describe_setup(const Deployment& deployment) {
    return labelled_lines(setup_facts(deployment));
}

std::string describe_requests(const Load& load) {
    if (load.size() == 0) return "no requests";
    double prompt_tokens = 0;
    for (const LoadRequest& request : *load.requests) prompt_tokens += request.prompt_tokens;
    return fmt::format("{}, on average {:.0f} tokens in and {:.0f} out", counted(load.size(), "request"),
                       prompt_tokens / load.size(), load.mean_output_tokens());
}

std::string describe_pace(const Load& load) {
    const std::string rate =
        load.requests_per_s == all_at_once ? "" : fmt::format("{:.4g} per second", load.requests_per_s);
    if (!load.max_concurrency) return rate.empty() ? "all at once" : rate;
    return fmt::format("{}{}{} at a time", rate, rate.empty() ? "" : ", at most ", *load.max_concurrency);
}

std::string describe_targets(const Targets& targets) {
    std::vector<std::string> limits;
    limits.reserve(targets.limits_ms.size());
    for (const auto& [latency, limit_ms] : targets.limits_ms) {
        limits.push_back(
            fmt::format("p{:g} {} within {:g} ms", targets.percentile, name_in(latency_labels, latency), limit_ms));
    }
    return limits.empty() ? "none" : fmt::format("{}", fmt::join(limits, ", "));
}

std::string describe_features(const Figures& figures) {
    std::string text;
    for (const LabelledText& fact : feature_facts(figures))
        text += fmt::format("{:<12}{}\n", fact.label, fact.text);
    return text;
}

Table latency_rows(const Metrics& metrics) {
    std::vector<TextRow> rows{{"Latency (ms)", "mean"}};
    for (const auto& [percentile, value_ms] : metrics.latencies.at(Latency::ttft).ms_by_percentile) {
        rows.front().push_back(percentile == median_percentile ? "median" : fmt::format("p{}", percentile));
    }
    for (const auto& [latency, summary] : metrics.latencies) {
        TextRow& row =
            rows.emplace_back(TextRow{"  " + name_in(latency_labels, latency), rounded(summary.mean_ms)});
        for (const auto& [percentile, value_ms] : summary.ms_by_percentile) row.push_back(rounded(value_ms));
    }
    return {"l" + std::string(rows.front().size() - 1, 'r'), rows};
}

std::string latency_table(const Metrics& metrics) {
    return format_table(latency_rows(metrics));
}

std::string describe_throughput(const Metrics& metrics, std::int64_t steps, std::int64_t preemptions) {
    std::string text = fmt::format("\nThroughput  {} requests/s, {} output tokens/s, {} total tokens/s\n",
                                   rounded(metrics.request_throughput()), rounded(metrics.output_throughput()),
                                   rounded(metrics.total_token_throughput()));
    text += fmt::format("Completed   {} in {} s, with {} and {}\n", counted(metrics.completed, "request"),
                        rounded(metrics.duration_s), counted(steps, "step"), counted(preemptions, "preemption"));
    return text;
}

namespace {

/// How far the prediction is from the runs that its band rests on.
std::string describe_distance(const Confidence& confidence) {
    if (confidence.unlikeness_to_profile) {
        constexpr double near_enough = 0.25;
        return *confidence.unlikeness_to_profile < near_enough
                   ? ""
                   : "  The profile has no run near this one, so it may not help here. Calibrate on one that is.\n";
    }
    if (!confidence.unmeasured.empty()) {
        return fmt::format(
            "  No published benchmark had {}, so the error may be larger still. Calibrate on a run.\n",
            fmt::join(confidence.unmeasured, " or "));
    }
    return confidence.scarce.empty() ? ""
                                     : fmt::format("  Few or none of them had {}. The figures allow for that.\n",
                                                   fmt::join(confidence.scarce, " or "));
}

}  // namespace

std::string describe_confidence(const Confidence& confidence) {
    constexpr std::array<std::string_view, 3> bases{"is estimated from other GPUs", "has published measurements",
                                                    "is calibrated by your profile"};
    std::vector<std::string> gpus;
    gpus.reserve(confidence.gpus.size());
    for (const auto& [name, basis] : confidence.gpus)
        gpus.push_back(fmt::format("the {} {}", name, name_in(bases, basis)));
    const std::string text = fmt::format("\nAccuracy: {}.\n", fmt::join(gpus, ", "));
    if (!confidence.bands)
        return text +
               "  We have no error estimate for CPUs. `rankcast validate --backend cpu` measures it on this "
               "machine.\n";
    const auto& [speed, ttft, ratio] = *confidence.bands;
    return text +
           fmt::format(
               "  {} median error is {:.0f}% on speed and {:.0f}% on TTFT.\n"
               "  Nine in ten predictions are within {:.0f}% on speed and {:.0f}% on TTFT.\n",
               confidence.unlikeness_to_profile ? "With that profile, the expected"
               : confidence.unmeasured.empty()  ? "On published benchmarks like this one, our"
                                                : "On the published benchmarks that we predict worst, our",
               100 * speed.median, 100 * ttft.median, 100 * speed.p90, 100 * ttft.p90) +
           describe_distance(confidence);
}

Table memory_rows(const Deployment& deployment) {
    const auto gibibytes = [](std::int64_t bytes) {
        return fmt::format("{:.2f}", static_cast<double>(bytes) / gibibyte);
    };
    std::vector<TextRow> rows{
        {"Memory per GPU (GiB)", "layers", "weights", "activations", "overhead", "KV cache", "capacity"}};
    for (const Deployment* pool : deployment.pools()) {
        const char* name = !deployment.prefill ? "" : pool == &deployment ? "decode " : "prefill ";
        for (int stage = 0; stage < pool->layout.pp && !pool->replicas.empty(); ++stage) {
            const StageMemory& memory = pool->tightest_replica().memory[stage];
            rows.push_back({fmt::format("  {}stage {}", name, stage),
                            std::to_string(pool->assignment.stages[stage].layers), gibibytes(memory.weights),
                            gibibytes(memory.activations), gibibytes(memory.overhead), gibibytes(memory.kv_cache),
                            gibibytes(memory.capacity)});
        }
    }
    return {"lrrrrrr", rows};
}

std::string describe_kv_cache(const Deployment& deployment) {
    const Replica& replica = deployment.tightest_replica();
    return fmt::format(
        "Each {}replica has KV cache for {} tokens in blocks of {}, and runs up to {} and {} tokens per step.",
        deployment.prefill ? "decode " : "", with_commas(replica.kv_cache_tokens()), replica.scheduler.block_tokens,
        counted(replica.scheduler.max_sequences, "sequence"), with_commas(replica.scheduler.token_budget));
}

std::string memory_table(const Deployment& deployment) {
    return fmt::format("\n{}{}\n", format_table(memory_rows(deployment)), describe_kv_cache(deployment));
}

std::string list_findings(const std::vector<Finding>& findings) {
    std::string text;
    for (const Finding& finding : findings) {
        text += fmt::format("\n{}: {}\n  fix: {}\n", name_in(severity_names, finding.severity),
                            finding.full_message(), finding.fix);
    }
    return text;
}

std::string list_assumptions(const std::vector<std::string>& assumptions) {
    return assumptions.empty() ? "" : fmt::format("\nAssumed\n  {}\n", fmt::join(assumptions, "\n  "));
}

}  // namespace rankcast
