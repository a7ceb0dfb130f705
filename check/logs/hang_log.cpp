#include "check/logs/hang_log.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

/// Origins are `int`s.
constexpr std::int64_t most_log_lines = std::int64_t{1} << 30;

bool holds(std::string_view text, std::string_view words) {
    return text.find(words) != std::string_view::npos;
}

/// Writers that share a file on a network leave runs of NULs where lines were lost.
constexpr std::string_view lost_lines("\0\0\0\0\0\0\0\0", 8);
constexpr std::string_view nccl_in_utf16("N\0C\0C\0L", 7);

void read_unwrapped_line(HangLog& log, std::string_view text, int origin, bool may_be_cut) {
    std::string plain;
    if (holds(text, "\x1b") || holds(text, "[0m") || holds(text, ";0m")) text = plain = without_colours(text);
    if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);  // where `cat` joined two files
    const LogLine line{text, log.origins, origin, may_be_cut};
    // `find` stops at each copy of the first letter, so these start with rare ones. "Count " is from `opCount`.
    if (holds(text, "NCCL INFO ") || holds(text, "Count ") || holds(text, "[nranks=")) log.nccl.read(line);
    log.watchdog.read(line);
    log.server.read(line);
}

void read_line(HangLog& log, std::string_view text, int origin, bool may_be_cut) {
    const std::optional<std::string> unwrapped = text_in_json(text);
    if (!unwrapped) return read_unwrapped_line(log, text, origin, may_be_cut);
    for (std::string_view rest = *unwrapped; !rest.empty();)
        read_unwrapped_line(log, take_line(rest), origin, false);
}

/// Reads what stands before each gap in `text` as a line that was cut off, and returns what follows the last.
std::string_view read_up_to_last_gap(HangLog& log, std::string_view text, int origin) {
    if (holds(text, nccl_in_utf16)) {
        throw InputError(log.origins.place(origin),
                         "this line is UTF-16, but the file does not start with a byte-order mark",
                         "save the log as UTF-8 text");
    }
    if (holds(text, lost_lines) && !log.nccl.calls.empty()) log.nccl.stop_file(origin);
    for (std::size_t gap = text.find('\0'); gap != std::string_view::npos; gap = text.find('\0')) {
        read_line(log, text.substr(0, gap), origin, true);
        text.remove_prefix(std::min(text.find_first_not_of('\0', gap), text.size()));
    }
    return text;
}

}  // namespace

bool is_hang_log(std::string_view bytes) {
    static const Regex marks(
        "NCCL.{1,2}(?:INFO|WARN)\\b|ProcessGroupNCCL|WorkNCCL\\(|caught collective operation timeout|"
        "ast enqueued (?:NCCL )?work: |Timeout at collective: |\\[TC\\]\\[rank=");
    // A log that cannot be decoded must be refused, or its rank would seem to have said nothing.
    return marks.find(bytes) || (bytes.find('\0') != std::string_view::npos && holds(bytes, nccl_in_utf16));
}

void HangLog::add_file(const std::string& path, std::string_view bytes) {
    // A progress bar's carriage returns do not count as line breaks, so that our numbers are an editor's.
    const char line_break = holds(bytes, "\n") ? '\n' : '\r';
    const std::int64_t breaks = std::count(bytes.begin(), bytes.end(), line_break);
    if ((lines += breaks + (bytes.ends_with(line_break) ? 0 : 1)) + files > most_log_lines)
        throw InputError(printable(path), "the logs are past the limit of " + counted(most_log_lines, "line"),
                         "cut them down");
    int origin = origins.add_file(path, static_cast<int>(breaks) + 1);
    ++files;
    watchdog.begin_file();
    nccl.begin_file();
    server.begin_file(origin);
    for (std::string_view rest = bytes; !rest.empty();) {
        const std::size_t end = rest.find(line_break);
        std::string_view text = rest.substr(0, end);
        rest.remove_prefix(std::min(rest.size(), text.size() + 1));
        ++origin;
        if (text.find('\0') != std::string_view::npos) text = read_up_to_last_gap(*this, text, origin);
        read_line(*this, text, origin, end == std::string_view::npos);
        if (std::max(nccl.calls.size() + nccl.handles.size() + nccl.processes.size(),
                     watchdog.messages.size() + watchdog.bare_timeouts.size()) > limits::trace_calls) {
            throw InputError(origins.place(origin),
                             "the log is past the limit of " + counted(limits::trace_calls, "call"),
                             "check the logs of fewer ranks, or of a shorter run");
        }
    }
}

}  // namespace rankcast
