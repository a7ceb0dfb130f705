#include <fmt/format.h>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/comm/mpi_world.hpp"
#include "engine/serve/rank.hpp"
#include "validate/commands.hpp"
#include "validate/engine_job.hpp"

namespace rankcast {
namespace {

RunReport report_of(const Job& job, RunResult result) {
    using Shown = RunReport::Shown;
    append(result.findings, job.findings);
    const Shown shown = job.prompts.empty()             ? Shown::nothing
                        : !job.tokenizer                ? Shown::token_ids
                        : job.options.stream != nullptr ? Shown::streamed
                                                        : Shown::text;
    return {job.model,           job.layout(), std::move(result),
            job.options.backend, shown,        job.prefill ? std::optional(job.prefill->layout()) : std::nullopt};
}

}  // namespace

std::optional<RunReport> run_command(const Settings& settings,
                                     const std::function<void(const RunReport&)>& report_as_rank) {
    const Job job = engine_job(settings);
    const std::optional<int> ranks = launched_ranks();
    if (has_error(job.findings) && !is_first_launched_rank()) return std::nullopt;
    if (has_error(job.findings) || !ranks) return report_of(job, start_job(job, settings));
    if (*ranks != job.ranks()) {
        throw InputError(
            "run", fmt::format("{} were started, but the layout has {}", counted(*ranks, "rank"), job.ranks()),
            fmt::format("start TP x PP x DP processes{}, or leave out mpirun",
                        job.prefill ? " for each pool" : ""));
    }
    serve_as_rank(job, [&](const RunResult& result) { report_as_rank(report_of(job, result)); });
}

}  // namespace rankcast
