#pragma once

#include <map>

#include "base/field.hpp"
#include "check/programs/program_runs.hpp"
#include "check/traces/check_trace.hpp"

namespace rankcast {

/// What vLLM is started with, beside its flags.
struct EngineInputs {
    std::string model_config;   ///< the text of config.json
    std::string server_config;  ///< the text of the file that --config names, if any
};

/// A script as `torchrun` would start it, or an engine, and the budget for following it.
struct ProgramSpec {
    Field python;
    Field script;  ///< or the launch line
    std::optional<EngineInputs> engine;
    std::vector<std::string> arguments;
    std::map<std::string, std::string> environment;
    int world = 1;
    int nodes = 1;
    int max_runs = 256;
    double max_seconds = 300;  ///< of one run
};

struct ProgramCheck {
    Exploration exploration;
    ProgramRuns runs;
    std::string trace;  ///< of the run that the verdict is about
};

/// Runs the script once for each path through its choices, and explores each run's trace, until one is not `ok`.
ProgramCheck check_program(const ProgramSpec& spec, const NcclSettings& settings, const SearchOptions& options);

}  // namespace rankcast
