#include "cli/this_host.hpp"

#include <fmt/format.h>

#include <bit>

#include "base/cores.hpp"
#include "base/files.hpp"
#include "base/temporary_folder.hpp"
#include "cli/job_spec.hpp"
#include "engine/serve/microbenchmarks.hpp"
#include "engine/serve/rank.hpp"

namespace rankcast {
namespace {

/// Ranks are new processes, so a trial reaches them as the flags of `run`.
std::vector<std::string> flags_of(const Trial& trial, int threads) {
    std::vector<std::string> flags;
    const auto add = [&](const char* name, const auto& value) {
        flags.push_back(fmt::format("--{}={}", name, value));
    };
    const auto range = [](LengthRange tokens) { return fmt::format("{}:{}", tokens.lowest, tokens.highest); };
    add("model", path_exists(trial.model.path()) ? trial.model.path() : trial.model.text);
    add("load-format", trial.has_dummy_weights ? "dummy" : "auto");
    add("threads", threads);
    add("tp", trial.layout.tp);
    add("pp", trial.layout.pp);
    add("dp", trial.layout.dp);
    const LoadSpec& load = trial.load;
    if (load.trace_path) add("requests", *load.trace_path);
    if (!load.trace_path) add("input-len", range(load.input_tokens));
    if (!load.trace_path) add("output-len", range(load.output_tokens));
    if (load.count) add("num-prompts", *load.count);
    if (load.requests_per_s) add("request-rate", *load.requests_per_s);
    if (load.max_concurrency) add("max-concurrency", *load.max_concurrency);
    if (trial.token_budget) add("max-num-batched-tokens", *trial.token_budget);
    add("seed", load.seed);
    const LaunchRules& launch = trial.launch;
    if (!launch.worker_ranks.empty()) add("worker-ranks", fmt::format("{}", fmt::join(launch.worker_ranks, ",")));
    add("driver-selection", name_in(driver_selection_names, launch.driver_selection));
    add("stream-consumers", name_in(stream_consumers_names, launch.stream_consumers));
    return flags;
}

RunResult run_trial(const Trial& trial, bool may_hang, int threads) {
    const TemporaryFolder folder;
    std::vector<std::string> flags = flags_of(trial, may_hang ? 1 : threads);
    // With --json, streamed text stays off standard output.
    flags.emplace_back("--json");
    if (may_hang) append(flags, {"--watchdog=2", "--trace-output=" + path_from(folder.path(), "trace.jsonl")});
    const Job job = prepare_job(read_job_spec(Settings(flags, run_flags())));
    if (has_error(job.findings)) return {Verdict::fails, job.findings};
    flags.insert(flags.begin(), "run");
    return run_on_this_host(job, flags);
}

}  // namespace

ThisHost::ThisHost(const Settings& settings) {
    constexpr int usual_rounds = 5;
    constexpr int most_rounds = 1000;
    settings.required("backend", "cpu").index_in({"cpu"});
    const auto cores = static_cast<int>(allowed_cores().size());
    threads = settings.integer("threads", 1, cores).value_or(1);
    most_ranks = cores / threads;
    rounds = settings.integer("rounds", 1, most_rounds).value_or(usual_rounds);
}

int ThisHost::timed_ranks() const {
    // More would make a validation long, with six layouts already.
    constexpr int most_timed_ranks = 4;
    return static_cast<int>(std::bit_floor(static_cast<unsigned>(std::min(most_ranks, most_timed_ranks))));
}

Hardware ThisHost::hardware() const {
    return {[*this] { return time_this_host(timed_ranks(), threads); },
            [*this](const Trial& trial, bool may_hang) { return run_trial(trial, may_hang, threads); },
            [](const std::string& activity) { fmt::print(stderr, "{}\n", activity); }};
}

Model ThisHost::model_of(const Trial& trial) const {
    return prepare_job(read_job_spec(Settings(flags_of(trial, threads), run_flags()))).model;
}

}  // namespace rankcast
