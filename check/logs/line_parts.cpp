#include "check/logs/line_parts.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "base/regex.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

constexpr std::size_t longest_prefixes = 600;

std::optional<int> small_number(const RegexMatch& match, const char* name) {
    const std::optional<std::int64_t> number = match.number(name);
    return number ? std::optional(static_cast<int>(*number)) : std::nullopt;
}

/// From vLLM's `Worker_DP1_TP0` or `VllmWorker rank=1`, and SGLang's `PP1 TP0`.
void read_place(std::string_view name, WorkerPlace& place) {
    static const Regex axis(R"((?<![A-Za-z])(?<!MOE_)(?<axis>TP|PP|DP|rank=)(?<index>\d{1,5})(?!\d))");
    for (std::optional<RegexMatch> match = axis.find(name); match; match = axis.find(name, match->end)) {
        const char letter = (*match)["axis"].front();
        (letter == 'T'   ? place.tp
         : letter == 'P' ? place.pp
         : letter == 'D' ? place.dp
                         : place.rank) = small_number(*match, "index");
    }
}

/// The outermost logger's level counts, since a message can quote another's line.
void read_level(std::string_view word, LineParts& parts) {
    if (parts.level > LogLevel::unstated) return;
    const bool is_error = word.find_first_of("EFC") == 0;
    parts.level = is_error ? LogLevel::error : word.starts_with('W') ? LogLevel::warning : LogLevel::info;
}

/// Past a logger's prefix, what looks like a launcher's is part of the message.
bool is_outermost(const LineParts& parts) {
    return parts.level == LogLevel::raw;
}

struct PrefixForm {
    Regex pattern;
    void (*read)(const RegexMatch&, LineParts&);
};

constexpr const char* vllm_logger =
    R"((?<level>DEBUG|INFO|WARNING|ERROR|CRITICAL) \d\d-\d\d \d\d:\d\d:\d\d(?:\.\d{1,9})? )"
    R"(\[?[\w./-]{1,200}:\d{1,6}\] ?)";
constexpr const char* process_label =
    R"(\((?:(?<name>[A-Za-z_][\w:.# =-]{0,100}?) )?pid=(?<pid>\d{1,10})(?:, ip=(?<ip>[\w.:]{1,45}))?\) ?)";
constexpr const char* sglang_logger = R"(\[(?:(?:\d{4}-\d\d-\d\d )?\d\d:\d\d:\d\d(?:[.,]\d{1,6})? ?|(?=[DPT]P\d)))"
                                      R"((?<name>(?:[A-Z_]{2,10}\d{1,5} ?){1,8})?\] ?)";
constexpr const char* trtllm_logger =
    R"((?:\[\d\d/\d\d/\d{4}-[\d:]{8}\] )?\[TRT(?:-LLM)?\] (?:\[(?:RANK|MPI_Rank) \d{1,5}\] )?)"
    R"(\[(?<level>[FEWIVD])\] (?:\[[a-z_ ]{1,20}\] ?)?(?:\[RANK \d{1,5}\] )?)";

void read_process_label(const RegexMatch& match, LineParts& parts) {
    // Ray puts its label inside or outside vLLM's, and only Ray's has the address.
    const std::size_t at = parts.process_id.find('@');
    const std::string host = !match["ip"].empty()      ? fmt::format("@{}", match["ip"])
                             : at == std::string::npos ? ""
                                                       : parts.process_id.substr(at);
    parts.process_id = std::string(match["pid"]) + host;
    parts.process_name = match["name"];
    parts.place = {};
    read_place(parts.process_name, parts.place);
}

void read_sglang_logger(const RegexMatch& match, LineParts& parts) {
    parts.level = std::max(parts.level, LogLevel::unstated);
    if (match["name"].empty()) return;
    parts.engine = LoggingEngine::sglang;
    parts.process_name = match["name"];
    read_place(parts.process_name, parts.place);
}

void read_trtllm_logger(const RegexMatch& match, LineParts& parts) {
    static const Regex rank(R"(\[(?:RANK |MPI_Rank )?(?<rank>\d{1,5})\])");
    parts.engine = LoggingEngine::trtllm;
    read_level(match["level"], parts);
    if (const std::optional<RegexMatch> found = rank.find(match["prefix"]))
        parts.place.rank = small_number(*found, "rank");
}

const std::vector<PrefixForm>& prefix_forms() {
    const auto form = [](const std::string& pattern, void (*read)(const RegexMatch&, LineParts&)) {
        return PrefixForm{Regex("\\G(?<prefix>" + pattern + ")"), read};
    };
    const auto level = [](const RegexMatch& match, LineParts& parts) { read_level(match["level"], parts); };
    const auto nothing = [](const RegexMatch&, LineParts&) {};
    static const std::vector<PrefixForm> forms{
        form(vllm_logger,
             [](const RegexMatch& match, LineParts& parts) {
                 if (parts.engine == LoggingEngine::any) parts.engine = LoggingEngine::vllm;
                 read_level(match["level"], parts);
             }),
        form(process_label, read_process_label), form(sglang_logger, read_sglang_logger),
        form(trtllm_logger, read_trtllm_logger),
        form(R"(\[TensorRT-LLM\]\[(?<level>[A-Z]{4,7})\](?:\[\d{1,5}\])? )", read_trtllm_logger),
        form(R"(\[rank(?<rank>\d{1,5})\]: ?)",
             [](const RegexMatch& match, LineParts& parts) { parts.place.rank = small_number(match, "rank"); }),
        // NCCL
        form(R"((?:\[[\d :.-]{8,30}\] )?(?<host>[\w.-]{1,100}):(?<pid>\d{1,10}):\d{1,10} \[-?\d{1,4}\] )",
             [](const RegexMatch& match, LineParts& parts) {
                 if (parts.process_id.empty()) parts.process_id = fmt::format("{}@{}", match["pid"], match["host"]);
             }),
        // PyTorch's C++ and Python loggers, then uvicorn's, Ray's and most others.
        form(R"(\[?(?<level>[IWEF])(?:\d{3,4} [\d:.]{8,18}(?: {1,8}\d{1,16})?)? [\w./-]{1,200}:\d{1,6}\] ?)",
             level),
        form(R"((?:\[?\d{4}-\d\d-\d\d \d\d:\d\d:\d\d(?:[.,]\d{1,9})?\]?[-\s|]{1,4}(?:[\w.]{1,100} - )?)?\[?)"
             R"((?<level>DEBUG|INFO|WARNING|WARN|ERROR|CRITICAL)\b\]?(?::[\w.]{1,100}:(?! ))?[-\s:|]{0,8})",
             level),
        // kubectl and Compose
        form(R"((?|\[pod/(?<name>[^\] ]{1,400})\] ?|(?<name>[A-Za-z][\w.-]{0,200}) {1,60}\|(?: |$)))",
             [](const RegexMatch& match, LineParts& parts) {
                 if (is_outermost(parts)) parts.container = match["name"];
             }),
        // srun, mpirun and torchrun
        form(R"((?| {0,4}(?<task>\d{1,6}):(?: |$)|\[\d{1,10},(?<task>\d{1,6})\] ?<std(?:out|err)>: ?|)"
             R"(\[(?<task>[a-z_]{1,30}\d{1,6})\]:))",
             [](const RegexMatch& match, LineParts& parts) {
                 if (is_outermost(parts)) parts.task += fmt::format("{} ", match["task"]);
             }),
        // journald, and the times that container runtimes add.
        form(
            R"((?:\S{3,4} [ \d]\d \d\d:\d\d:\d\d(?:\.\d{6})?|\d{4}-\d\d-\d\dT\S{8,30}) )"
            R"((?:[\w.-]{1,255} )?[\w.@/()-]{1,255}\[\d{1,10}\]: ?|\d{4}-\d\d-\d\dT\S{8,30} (?:std(?:out|err) [FP] )?)",
            nothing),
        // A progress bar has no line break, so the next line is glued to it.
        form(R"([^|\[(]{0,100}(?:\([\w, -]{1,60}\))?[^|\[(]{0,40}\|(?:[^|]{0,250}\|)? )"
             R"([\d.\w/]{1,40} \[[^\]]{1,60}\] {0,8}(?=\S))",
             nothing)};
    return forms;
}

std::size_t read_prefixes(std::string_view front, std::size_t from, LineParts& parts) {
    for (bool has_advanced = true; has_advanced;) {
        has_advanced = false;
        for (const PrefixForm& form : prefix_forms()) {
            const std::optional<RegexMatch> match = form.pattern.find(front, from);
            if (!match) continue;
            form.read(*match, parts);
            from = match->end;
            has_advanced = true;
            break;
        }
    }
    return from;
}

std::optional<std::int64_t> time_in(std::string_view prefixes) {
    static const Regex pattern(
        R"((?<month>\d\d?)[-/]?(?<day>\d\d)(?:/\d{4})?[ T-](?<hour>\d\d):(?<minute>\d\d):(?<second>\d\d))");
    const std::optional<RegexMatch> match = pattern.find(prefixes);
    if (!match) return std::nullopt;
    std::int64_t time = 0;
    for (const char* part : {"month", "day", "hour", "minute", "second"})
        time = 100 * time + match->number(part).value_or(0);
    return time;
}

}  // namespace

LineParts parts_of(std::string_view line, LineParts outer) {
    // Collectors of logs have more prefixes than can be listed, but an engine's own shows where theirs ends.
    static const Regex engines_own(
        R"(\((?:\w[\w =]{0,60} )pid=\d{1,10}(?:, ip=[\w.:]{1,45})?\) |(?:DEBUG|INFO|WARNING|ERROR) \d\d-\d\d \d\d:|)"
        R"(\[\d{4}-\d\d-\d\d [\d:.]{8,15}(?: [A-Z_]{2,10}\d{1,5}){1,8}\]|)"
        R"(\[TRT-LLM\] |\[TensorRT-LLM\]\[|\[rank\d{1,5}\]:)");
    const std::string_view front = line.substr(0, longest_prefixes);
    LineParts parts = std::move(outer);
    parts.level = LogLevel::raw;
    std::size_t end = read_prefixes(front, 0, parts);
    if (parts.level == LogLevel::raw && !parts.names_its_writer()) {
        // An exception can quote such a line.
        static const Regex quoting(R"((?:Error|Exception|what\(\)): )");
        const std::optional<RegexMatch> own = engines_own.find(front, end);
        if (own && !quoting.find(front.substr(end, own->begin - end)))
            end = std::max(end, read_prefixes(front, own->begin, parts));
    }
    parts.time = time_in(front.substr(0, end));
    parts.message = line.substr(end);
    return parts;
}

std::optional<std::string> text_in_json(std::string_view line) {
    if (!line.starts_with("{\"")) return std::nullopt;
    thread_local simdjson::dom::parser parser;
    simdjson::dom::element record;
    if (parser.parse(line.data(), line.size()).get(record) != simdjson::SUCCESS) return std::nullopt;
    const auto first_of = [&](std::initializer_list<const char*> keys) {
        std::string_view value;
        for (const char* key : keys) {
            if (record[key].get(value) == simdjson::SUCCESS) return value;
        }
        return std::string_view();
    };
    const std::string_view text = first_of({"log", "message", "MESSAGE", "msg"});
    if (text.empty()) return std::nullopt;
    const std::string_view level = first_of({"levelname", "level"});
    const bool has_own_level = parts_of(text).level > LogLevel::unstated;
    std::string unwrapped = level.empty() || has_own_level ? "" : std::string(level) + " ";
    for (char& letter : unwrapped) letter = static_cast<char>(std::toupper(static_cast<unsigned char>(letter)));
    unwrapped += text;
    const std::string_view traceback = first_of({"exc_info"});
    return traceback.empty() ? unwrapped : fmt::format("{}\n{}", unwrapped, traceback);
}

}  // namespace rankcast
