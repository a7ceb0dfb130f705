#include "topologies/device_names.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "topologies/gpu_sheet.hpp"

namespace rankcast {

std::optional<std::string> gpu_named_by_driver(std::string_view device) {
    std::string spaced = lower_case(device);
    std::replace(spaced.begin(), spaced.end(), '-', ' ');
    const std::vector<std::string> words = split(spaced, ' ');
    const auto is_said = [&](const std::string& word) { return std::count(words.begin(), words.end(), word) > 0; };
    // These mark another chip under nearly the same name.
    if (is_said("ti") || is_said("d") || is_said("laptop")) return std::nullopt;
    std::optional<std::string> best;
    std::size_t most_parts = 0;
    for (const GpuSheetPtr& sheet : gpu_catalog()) {
        std::vector<std::string> parts = split(lower_case(sheet->name), '-');
        // Drivers name the other forms of a GPU, and often not this one.
        std::erase(parts, "sxm");
        if (parts.size() <= most_parts || !std::all_of(parts.begin(), parts.end(), is_said)) continue;
        best = sheet->name;
        most_parts = parts.size();
    }
    return best;
}

}  // namespace rankcast
