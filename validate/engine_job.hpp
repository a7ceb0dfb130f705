#pragma once

#include "deployment/settings/settings.hpp"
#include "engine/serve/job.hpp"
#include "engine/serve/run_result.hpp"

namespace rankcast {

struct EngineJob : Job {
    std::string folder;                      ///< of the checkpoint; empty if there is none
    std::optional<int> prompt_limit_tokens;  ///< if the scheduler cannot split a prompt
};

/// The real engine's job for the settings of `run` or `serve`.
EngineJob engine_job(const Settings& settings, Command command = Command::run);

/// Runs it on this host. Each rank is given the settings, and works out the same job.
RunResult start_job(const Job& job, const Settings& settings);

}  // namespace rankcast
