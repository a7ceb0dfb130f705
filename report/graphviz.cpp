#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "report/reports.hpp"
#include "report/wait_arrows.hpp"

namespace rankcast {
namespace {

/// Users' names must not end the string, or be read as escapes or entities.
std::string escaped(const std::string& text) {
    std::string safe = printable(text);
    safe = with_replaced(safe, "\\", "\\\\");
    safe = with_replaced(safe, "\"", "\\\"");
    safe = with_replaced(safe, "&", "&amp;");
    return safe;
}

}  // namespace

std::vector<std::set<std::size_t>> wait_arrows(const std::vector<Wait>& waits) {
    std::multimap<int, std::size_t> waits_by_rank;
    for (std::size_t index = 0; index < waits.size(); ++index) {
        for (const int rank : waits[index].ranks) waits_by_rank.emplace(rank, index);
    }
    std::vector<std::set<std::size_t>> arrows(waits.size());
    for (std::size_t index = 0; index < waits.size(); ++index) {
        for (const int rank : waits[index].awaited) {
            for (auto [found, end] = waits_by_rank.equal_range(rank); found != end; ++found)
                arrows[index].insert(found->second);
        }
    }
    return arrows;
}

std::string as_graphviz(const Exploration& exploration) {
    const std::vector<Wait>& waits = exploration.explanation.waits;
    const std::set<int> culprits(exploration.culprit_ranks.begin(), exploration.culprit_ranks.end());
    std::string text = fmt::format(
        "digraph waits {{\n    label=\"{}{}\";\n    node [shape=box];\n",
        name_in(verdict_names, exploration.verdict),
        waits.empty() ? ": no rank waits" : ": an arrow points from a rank to the ranks that it waits for");
    for (std::size_t index = 0; index < waits.size(); ++index) {
        const std::vector<int>& ranks = waits[index].ranks;
        const bool has_culprit =
            std::any_of(ranks.begin(), ranks.end(), [&](int rank) { return culprits.contains(rank); });
        text += fmt::format("    w{} [label=\"{}\\n{}\"{}];\n", index,
                            escaped(name_ranks(ranks, exploration.explanation.helpers)),
                            escaped(waits[index].state), has_culprit ? ", color=red, penwidth=2" : "");
    }
    const std::vector<std::set<std::size_t>> arrows = wait_arrows(waits);
    for (std::size_t index = 0; index < waits.size(); ++index) {
        for (const std::size_t target : arrows[index]) text += fmt::format("    w{} -> w{};\n", index, target);
    }
    return text + "}\n";
}

}  // namespace rankcast
