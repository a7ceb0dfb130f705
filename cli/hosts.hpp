#pragma once

#include <map>
#include <optional>
#include <string>

#include "cli/settings.hpp"
#include "sim/deployment/setup.hpp"

namespace rankcast {

using Variables = std::map<std::string, Field>;

Variables read_environment(const Settings& settings);
std::map<int, Variables> read_node_environments(const Settings& settings, std::int64_t nodes);
std::optional<Field> variable(const Variables& variables, const std::string& name);
Environment values_of(const Variables& variables);

Hosts read_hosts(const Settings& settings, const std::map<int, Variables>& node_environments);

}  // namespace rankcast
