#include "deployment/launch/line_values.hpp"

#include <algorithm>

#include "base/limits.hpp"
#include "deployment/launch/read/launch.hpp"

namespace rankcast {

bool line_has(const Setup& setup, const std::string& flag) {
    const LaunchDescription& launch = setup.settings.launch();
    return launch.engine == setup.engine.name &&
           (launch.flags.known.contains(flag) || launch.flags.unknown.contains(flag));
}

std::optional<std::string> line_value(const Setup& setup, const std::string& flag) {
    const std::map<std::string, Field>& known = setup.settings.launch().flags.known;
    return line_has(setup, flag) && known.contains(flag) ? std::optional(known.at(flag).text) : std::nullopt;
}

std::optional<double> line_number(const Setup& setup, const std::string& flag, double most) {
    if (!line_value(setup, flag)) return std::nullopt;
    return setup.settings.launch().flags.known.at(flag).number(0, most);
}

bool line_is_on(const Setup& setup, const std::string& flag) {
    return line_value(setup, flag) && setup.settings.launch().flags.known.at(flag).boolean();
}

std::optional<int> line_count(const Setup& setup, const std::string& flag) {
    const std::optional<std::int64_t> count = parse_integer(line_value(setup, flag).value_or(""));
    if (!count) return std::nullopt;
    return static_cast<int>(std::clamp<std::int64_t>(*count, -1, limits::tokens));
}

std::vector<std::string> served_model_names(const Setup& setup) {
    std::vector<std::string> names = split_at_any(line_value(setup, "served-model-name").value_or(""), " ");
    if (names.empty()) names.push_back(setup.settings[setting::model].text);
    return names;
}

}  // namespace rankcast
