#include "cli/hosts.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <limits>

#include "base/text.hpp"
#include "base/version.hpp"

namespace rankcast {
namespace {

void set_variable(const Field& entry, Variables& variables) {
    const std::size_t equals = entry.text.find('=');
    const std::string name = entry.text.substr(0, equals);
    const bool is_name = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0 &&
                         std::all_of(name.begin(), name.end(), [](unsigned char letter) {
                             return std::isalnum(letter) != 0 || letter == '_';
                         });
    if (equals == std::string::npos || !is_name)
        entry.refuse(in_quotes(entry.text) + " does not set a variable", "write NAME=VALUE");
    variables[name] = {entry.text.substr(equals + 1),
                       entry.place.ends_with(name) ? entry.place : entry.place + " " + name};
}

/// As Docker reads its flag of this name: `64m`, `64MB` and `64MiB` are the same, and no unit means bytes.
std::int64_t read_shm_bytes(const Field& field) {
    constexpr double largest_bytes = 1e15;
    const std::string text = lower_case(field.text);
    const std::size_t unit_start = std::min(text.find_first_not_of("0123456789. "), text.size());
    std::string unit(trimmed(text.substr(unit_start)));
    if (unit.ends_with('b')) unit.pop_back();
    if (unit.size() == 2 && unit.ends_with('i')) unit.pop_back();
    const std::vector<std::string> units{"", "k", "m", "g", "t"};
    const auto power = std::find(units.begin(), units.end(), unit) - units.begin();
    const double bytes = parse_number(text.substr(0, unit_start)).value_or(0) * std::pow(1024, power);
    // Nobody means so few bytes: the unit was left out.
    if (power == std::ssize(units) || bytes < mebibyte || bytes > largest_bytes)
        field.refuse(in_quotes(field.text) + " is not a usable size",
                     "give a number and a unit, as in 64m or 16GiB");
    return std::llround(bytes);
}

}  // namespace

Variables read_environment(const Settings& settings) {
    Variables variables;
    for (const Field& entry : settings.all("env")) set_variable(entry, variables);
    return variables;
}

std::map<int, Variables> read_node_environments(const Settings& settings, std::int64_t nodes) {
    std::map<int, Variables> by_node;
    for (const Field& entry : settings.all("node-env")) {
        const std::size_t colon = entry.text.find(':');
        if (colon >= entry.text.find('='))
            entry.refuse(in_quotes(entry.text) + " names no node", "write NODE:NAME=VALUE, counting nodes from 0");
        const int node = entry.part(entry.text.substr(0, colon)).integer(0, static_cast<int>(nodes) - 1);
        set_variable(entry.part(trimmed(entry.text.substr(colon + 1))), by_node[node]);
        if (by_node[node].contains("VLLM_PP_LAYER_PARTITION"))
            entry.refuse("the layers must be parted alike on every node", "set VLLM_PP_LAYER_PARTITION with --env");
    }
    return by_node;
}

std::optional<Field> variable(const Variables& variables, const std::string& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
}

Environment values_of(const Variables& variables) {
    Environment environment;
    for (const auto& [name, value] : variables) environment[name] = value.text;
    return environment;
}

Hosts read_hosts(const Settings& settings, const std::map<int, Variables>& node_environments) {
    Hosts hosts{.is_container = settings.toggle("container"), .nccl_version = settings.find("nccl-version")};
    if (const auto limit = settings.find("open-files")) {
        hosts.open_files = name_key(limit->text) == "unlimited"
                               ? std::numeric_limits<std::int64_t>::max()
                               : limit->integer(1, std::numeric_limits<int>::max());
    }
    if (const auto size = settings.find("shm-size")) hosts.shm_bytes = read_shm_bytes(*size);
    // Refused now, whether or not a rule comes to read it.
    if (hosts.nccl_version) release_numbers(*hosts.nccl_version);
    for (const auto& [node, variables] : node_environments) hosts.node_environments[node] = values_of(variables);
    return hosts;
}

}  // namespace rankcast
