#pragma once

#include "base/limits.hpp"
#include "deployment/settings/types.hpp"
#include "deployment/speculation.hpp"
#include "engine/comm/comm.hpp"
#include "engine/core/assignment.hpp"
#include "engine/core/routing.hpp"
#include "engine/serve/timings.hpp"

namespace rankcast::setting {

namespace commands {
using enum Command;
inline constexpr Commands searching{plan, sweep};
inline constexpr Commands simulating{simulate, plan, sweep};
inline constexpr Commands deploying{simulate, plan, sweep, check};
/// These search a deployment for hangs.
inline constexpr Commands checking = deploying + Commands{serve};
/// `calibrate` and `validate` are told how the server that they measure was set up.
inline constexpr Commands serving = checking + Commands{calibrate, validate};
/// These can be told of two pools. `plan` finds its own.
inline constexpr Commands with_pools{simulate, check, serve, calibrate, validate};
inline constexpr Commands serving_or_run = serving + Commands{run};
inline constexpr Commands on_a_cluster = serving + Commands{topology};
inline constexpr Commands with_a_load = deploying + Commands{run, validate};
inline constexpr Commands with_lengths = with_a_load + Commands{calibrate};
inline constexpr Commands with_a_model = serving_or_run;
inline constexpr Commands with_targets = simulating + Commands{run};
inline constexpr Commands with_reports = deploying + Commands{validate};
inline constexpr Commands timing{calibrate, validate};
inline constexpr Commands generating{run, serve};
inline constexpr Commands all = with_a_model + Commands{topology, list};
}  // namespace commands

namespace section {
inline constexpr std::string_view model = "Model and cluster";
inline constexpr std::string_view layout = "Parallelism";
inline constexpr std::string_view engine = "Engine (the defaults are those of its release)";
inline constexpr std::string_view memory = "Memory";
inline constexpr std::string_view experts = "MoE and speculative decoding";
inline constexpr std::string_view pools = "Disaggregated prefill and decode";
inline constexpr std::string_view hosts = "Hosts and hangs (a hazard that needs a missing one is left unchecked)";
inline constexpr std::string_view load = "Load";
inline constexpr std::string_view targets = "Latency targets";
inline constexpr std::string_view search = "Search";
inline constexpr std::string_view simulation = "Simulation";
inline constexpr std::string_view records = "A hung job's records";
inline constexpr std::string_view script = "Your own script or engine (--env and --nodes apply to it)";
inline constexpr std::string_view generation = "Generation";
inline constexpr std::string_view endpoint = "A running server";
inline constexpr std::string_view http = "The HTTP server";
inline constexpr std::string_view execution = "rankcast's own engine";
inline constexpr std::string_view output = "Output";
}  // namespace section

inline constexpr int most_int = std::numeric_limits<int>::max();

}  // namespace rankcast::setting
