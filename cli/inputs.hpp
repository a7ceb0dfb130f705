#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "cli/settings.hpp"
#include "loads/load.hpp"
#include "loads/metrics.hpp"
#include "sim/deployment/deployment.hpp"

namespace rankcast {

void refuse_operands(const Settings& settings);
EngineFlags read_engine_flags(const Settings& settings);
LaunchRules read_launch_rules(const Settings& settings);
LoadSpec read_load_spec(const Settings& settings);
Targets read_targets(const Settings& settings);
std::set<double> read_percentiles(const Settings& settings);

/// What `simulate` and `plan` both read from their settings.
struct Inputs {
    std::shared_ptr<const Setup> setup;
    std::optional<int> tp;
    std::optional<int> pp;
    std::optional<int> dp;
    Load load;  ///< the requests that the engine accepts
    bool pace_is_given = false;
    Targets targets;
    std::set<double> percentiles;
    std::vector<Finding> findings;
    std::vector<std::string> assumptions;
};

/// `nodes_setting` names the setting that gives the copies of the node.
Inputs read_inputs(const Settings& settings, const std::string& nodes_setting);

}  // namespace rankcast
