#include "check/logs/log_line.hpp"

#include <fmt/format.h>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"

namespace rankcast {

std::string LogLine::label() const {
    // torchrun's `[default0]:`, Ray's `(Worker pid=1, ip=..)`, kubectl's `[pod/a/b]`, Compose's `a-1  | `, and the
    // host and process after journald's time.
    static const Regex pattern(R"((?<label>\[[a-z_]{1,30}\d{1,6}\]:(?!\[?[EWIF][\d ])|pid=\d{1,10}[^()]{0,60}\)|)"
                               R"(^\[pod/[^\]]{1,200}\]|^[\w.-]{1,100} {1,40}\| |)"
                               R"((?<=\d\d )[\w.-]{1,64} [\w.@-]{1,64}\[\d{1,10}\]: ))");
    constexpr std::size_t longest_prefix = 300;
    const std::string_view front = text.substr(0, longest_prefix);
    std::string label = std::to_string(task().value_or(-1));
    for (std::optional<RegexMatch> part = pattern.find(front); part; part = pattern.find(front, part->end))
        label += (*part)["label"];
    return label;
}

std::optional<int> LogLine::task() const {
    static const Regex pattern(R"(^(?:\d{4}-\d\d-\d\dT\S{1,30} (?:std(?:out|err) [FP] )?)?)"
                               R"((?| {0,6}(?<task>\d{1,6}): |\[\d{1,10},(?<task>\d{1,6})\] ?<std))");
    const std::optional<RegexMatch> match = pattern.find(text);
    if (!match) return std::nullopt;
    return static_cast<int>(match->number("task").value_or(0));
}

int LogLine::hidden_repeats() const {
    static const Regex pattern(R"(\[repeated (?<times>\d{1,8})x across cluster\])");
    const std::optional<RegexMatch> match = pattern.find(text);
    return match ? static_cast<int>(match->number("times").value_or(0)) : 0;
}

int LogLine::occurrences(std::string_view words) const {
    int count = 0;
    for (std::size_t at = text.find(words); at != std::string_view::npos; at = text.find(words, at + 1)) ++count;
    return count;
}

int LogLine::as_rank(std::optional<std::int64_t> number) const {
    if (number && *number < limits::ranks_in_trace) return static_cast<int>(*number);
    throw InputError(origins.place(origin),
                     fmt::format("a rank here is past the limit of {}", counted(limits::ranks_in_trace, "rank")),
                     "remove the line if it is garbled");
}

std::string without_colours(std::string_view text) {
    // syslog spells the escape character out, and a paste may drop it.
    static const Regex code(R"(\e\[[\d;?]{0,30}[A-Za-z]|(?:#033|\^\[)?\[\d\d?(?:;\d\d?){0,2}m)");
    return code.replace_all(std::string(text), "");
}

}  // namespace rankcast
