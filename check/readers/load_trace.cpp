#include "check/readers/load_trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <variant>

#include "base/error.hpp"
#include "base/field.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/pasted_text.hpp"
#include "base/text.hpp"
#include "check/readers/flight_blame.hpp"
#include "check/readers/json_lines.hpp"
#include "check/readers/pickle.hpp"

namespace rankcast {
namespace {

namespace fs = std::filesystem;

/// In lower case, and not counting `.gz`.
std::string extension_of(const std::string& path) {
    return lower_case(fs::path(without_gzip_suffix(path)).extension().string());
}

/// Read as one file, it would mix the logs of all ranks, and perhaps of other jobs.
bool is_compressed_archive(const std::string& path) {
    return extension_of(path) == ".tgz" || (extension_of(path) == ".tar" && without_gzip_suffix(path) != path);
}

/// `gzip --keep` and `zcat` leave both, and reading both would count each call twice.
bool has_decompressed_copy(const std::string& path) {
    const std::string copy = without_gzip_suffix(path);
    return copy != path && path_exists(copy);
}

std::vector<std::string> files_in(const std::string& folder) {
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::directory_iterator entry(folder, error); !error && entry != fs::directory_iterator();
         entry.increment(error)) {
        std::error_code unreadable;
        const fs::path& path = entry->path();
        // What an earlier check wrote beside the dumps.
        const std::string extension = extension_of(path);
        const bool is_result = extension == ".html" || extension == ".csv" || extension == ".dot";
        if (entry->is_regular_file(unreadable) && !path.filename().string().starts_with('.') && !is_result &&
            !has_decompressed_copy(path))
            paths.push_back(path);
    }
    if (error) throw InputError(folder, "cannot be read: " + error.message(), "check the folder's permissions");
    std::sort(paths.begin(), paths.end());
    return paths;
}

/// PyTorch appends the rank to a prefix, and a conversion adds an extension.
int rank_in_name(const std::string& path) {
    constexpr const char* digits = "0123456789";
    const std::string name = fs::path(path).filename();
    const std::size_t last = name.find_last_of(digits);
    if (last == std::string::npos) {
        throw InputError(printable(path), "a dump does not say whose it is, and this file's name has no rank",
                         "name each dump for its rank, as in rank3.json, and give their folder");
    }
    const std::size_t first = name.find_last_not_of(digits, last) + 1;
    return Field{name.substr(first, last + 1 - first), printable(path) + ": the rank in its name"}.integer(
        0, limits::ranks_in_trace - 1);
}

/// Whether the first line that is no comment opens a JSON object, and names one of `keys` if any are given.
bool opens_with_object(std::string_view bytes, std::initializer_list<std::string_view> keys = {}) {
    constexpr std::size_t longest_opening = 1000;
    while (!bytes.empty()) {
        const std::string_view line = trimmed(take_line(bytes));
        if (line.empty() || line.starts_with('#')) continue;
        const std::string words = lower_case(line.substr(0, longest_opening));
        const auto is_named = [&](std::string_view key) { return words.find(key) != std::string::npos; };
        return line.starts_with('{') && (keys.size() == 0 || std::any_of(keys.begin(), keys.end(), is_named));
    }
    return false;
}

/// A log too can start with a brace, and a trace's comments can quote a log.
bool is_trace_or_dump(std::string_view bytes) {
    // Only a copy of the start is unwrapped, since a log's prefixes say which process wrote each line.
    constexpr std::size_t start_bytes = 64 * 1024;
    const std::string start = without_line_prefixes(without_fences(std::string(bytes.substr(0, start_bytes))));
    const auto opens_as_trace = [](std::string_view text) {
        return opens_with_object(text, {R"("world")", R"("op")", R"("comm")"});
    };
    return is_pickle(bytes) || opens_as_trace(bytes) || opens_as_trace(start) ||
           (opens_with_object(bytes) && is_flight_dump(bytes));
}

bool is_log(std::string_view bytes) {
    return !is_trace_or_dump(bytes) && (is_hang_log(bytes) || is_server_log(bytes));
}

/// Scripts and notes that lie beside logs can quote the same errors.
bool is_log_in_folder(const std::string& path, std::string_view bytes) {
    static const std::set<std::string> not_logs{".py",  ".sh",   ".sbatch", ".ipynb", ".md",
                                                ".rst", ".yaml", ".yml",    ".pyc",   ".so"};
    return is_hang_log(bytes) || (!not_logs.contains(extension_of(path)) && is_server_log(bytes));
}

bool is_named_as_json(const std::string& path) {
    const std::string extension = extension_of(path);
    return extension == ".json" || extension == ".jsonl";
}

/// Sorts files by what is in them.
struct TraceFiles {
    std::vector<TextFile> traces;
    std::map<int, FlightDump> dumps;
    std::vector<std::string> others;
    std::int64_t trace_lines = 0;

    void add(const std::string& path, std::string bytes, bool is_alone) {
        if (is_pickle(bytes)) return add_dump(read_flight_dump(pickle_as_json(bytes, path), path));
        const bool is_meant = is_named_as_json(path) || (bytes.starts_with('{') && !is_log(bytes));
        if (!is_alone && (!is_meant || bytes.empty())) return others.push_back(fs::path(path).filename());
        std::string text = as_file_text(std::move(bytes), path);
        if (is_flight_dump(text)) return add_dump(read_flight_dump(text, path));
        if (is_alone && !is_meant && !opens_with_object(text)) {
            throw InputError(
                printable(path),
                "this is no trace or dump, and no log with lines from NCCL, PyTorch or a serving engine",
                R"(give a trace that starts like {"world": 4}, a folder of flight-recorder dumps, )"
                "or a log with both the output and the errors of the job");
        }
        // Counting is much quicker than reading up to the limit.
        if ((trace_lines += std::count(text.begin(), text.end(), '\n')) > limits::trace_calls) {
            throw InputError(printable(path),
                             "the trace is past the limit of " + counted(limits::trace_calls, "line"),
                             "check a shorter stretch of it");
        }
        traces.push_back({path, std::move(text)});
    }

    void add_dump(const FlightDump& dump) {
        const auto [entry, is_new] = dumps.try_emplace(rank_in_name(dump.path), dump);
        const FlightDump& known = entry->second;
        if (is_new || (known.groups == dump.groups && known.entries == dump.entries)) return;
        throw InputError(
            printable(dump.path),
            fmt::format("it and {} are both named for rank {}, and differ", printable(known.path), entry->first),
            "keep the dumps of one job in a folder of their own, with the rank last in each name");
    }
};

Recording join_files(const TraceFiles& files, const std::string& path, bool is_folder) {
    if (files.traces.empty() && files.dumps.empty()) {
        throw InputError(path, "the folder holds no trace, no flight-recorder dump and no log of a job",
                         "name the folder that has the files themselves");
    }
    if (!files.traces.empty() && !files.dumps.empty()) {
        throw InputError(printable(files.traces.front().path),
                         "this is not a flight-recorder dump, but lies among them", "move it to another folder");
    }
    Recording recording = files.dumps.empty() ? read_json_lines(files.traces) : join_flight_dumps(files.dumps);
    if (!is_folder && recording.is_dump && recording.world.ranks > 1)
        throw InputError(path, "this dump shows one rank of a job", "give the folder that holds every rank's dump");
    if (!files.others.empty()) {
        recording.warnings.push_back({"files-ignored", Severity::warning,
                                      fmt::format("Not read, being empty or neither JSON nor a pickle: {}",
                                                  in_quotes(fmt::format("{}", fmt::join(files.others, ", ")))),
                                      "nothing, unless one of them is a rank's record"});
    }
    return recording;
}

/// `torchrun --log-dir` writes RUN/attempt_0/LOCAL_RANK/stderr.log.
std::vector<std::string> torchrun_logs_below(const std::string& folder) {
    constexpr int deepest = 4;  // leaves room for a folder for each node
    std::vector<std::string> paths;
    std::error_code error;
    for (fs::recursive_directory_iterator entry(folder, fs::directory_options::skip_permission_denied, error), end;
         !error && entry != end; entry.increment(error)) {
        if (entry.depth() == deepest) entry.disable_recursion_pending();
        const std::string name = without_gzip_suffix(entry->path().filename());
        std::error_code unreadable;
        if (entry.depth() > 0 && (name == "stdout.log" || name == "stderr.log") &&
            entry->is_regular_file(unreadable) && !has_decompressed_copy(entry->path()))
            paths.push_back(entry->path());
    }
    std::sort(paths.begin(), paths.end());
    return paths;
}

/// Unset if there are none, or if a trace or a dump lies among them, since those say more.
std::optional<HangLog> read_logs(const std::string& folder) {
    std::vector<std::string> paths;
    for (const std::string& path : files_in(folder)) {
        if (is_compressed_archive(path)) continue;
        const std::string bytes = read_input_file(path, limits::trace_file_bytes);
        if (is_trace_or_dump(bytes)) return std::nullopt;
        if (is_log_in_folder(path, bytes)) paths.push_back(path);
    }
    append(paths, torchrun_logs_below(folder));
    HangLog log;
    for (const std::string& path : paths) {
        std::string bytes = read_input_file(path, limits::trace_file_bytes);
        if (is_log_in_folder(path, bytes)) log.add_file(path, with_plain_spaces(std::move(bytes)));
    }
    return log.files > 0 ? std::optional(std::move(log)) : std::nullopt;
}

std::variant<Recording, HangLog> read_records(const std::string& path) {
    TraceFiles files;
    if (std::error_code absent; fs::is_directory(path, absent)) {
        if (std::optional<HangLog> log = read_logs(path)) return std::move(*log);
        for (const std::string& file : files_in(path)) {
            if (is_compressed_archive(file)) {
                files.others.push_back(fs::path(file).filename());
            } else {
                files.add(file, read_input_file(file, limits::trace_file_bytes), false);
            }
        }
        return join_files(files, path, true);
    }
    if (is_compressed_archive(path))
        throw InputError(printable(path), "this is an archive", "unpack it with `tar xf`, and give the folder");
    std::string bytes = read_input_file(path, limits::trace_file_bytes);
    if (is_log(bytes)) {
        HangLog log;
        log.add_file(path, with_plain_spaces(std::move(bytes)));
        return log;
    }
    files.add(path, std::move(bytes), true);
    return join_files(files, path, false);
}

}  // namespace

RecordCheck check_records(const std::string& path, const NcclSettings& settings, const SearchOptions& options) {
    std::variant<Recording, HangLog> records = read_records(path);
    if (const HangLog* log = std::get_if<HangLog>(&records)) return check_log(*log, settings, options);
    Recording& recording = std::get<Recording>(records);
    if (recording.is_dump) return {check_flight_dumps(std::move(recording), settings, options)};
    return {check_trace(compile_trace(std::move(recording)), settings, options)};
}

}  // namespace rankcast
