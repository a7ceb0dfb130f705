#include "check/logs/server_lines.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/limits.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"
#include "base/urls.hpp"

namespace rankcast {
namespace {

constexpr std::string_view traceback_opening = "Traceback (most recent call last)";

bool mentions(std::string_view text, std::string_view words) {
    return text.find(words) != std::string_view::npos;
}

/// A quick test for lines that matter without having a signature.
bool may_be_of_traceback(std::string_view text) {
    static const Regex marks(R"(Error\b|Exception\b|Traceback \(|File "|above exception|what\(\):|Value error, )");
    return marks.find(text).has_value();
}

/// Only at the end of a traceback is any class taken for an exception, whatever its name.
bool names_exception(std::string_view message, bool ends_traceback) {
    static const Regex pattern(R"(^[ |]{0,8}(?:(?:\w{1,60}\.){0,12}(?:[A-Z]\w{0,80}(?:Error|Exception)|Exception))"
                               R"((?:\(\w{1,60}\))?(?:: |:?\s{0,2}$)|what\(\): |Value error, ))");
    static const Regex any_class(R"(^(?:\w{1,60}\.){1,12}[A-Z]\w{1,80}: )");
    return pattern.find(message) || (ends_traceback && any_class.find(message));
}

/// A traceback shows the code that raises an error, and also that of frames which did not.
bool is_source_code(std::string_view message) {
    static const Regex pattern(R"(^[ |]{0,12}(?:raise [\w.]{1,80}\(|logger\.\w{1,20}\(|File "|f?"))");
    return pattern.find(message).has_value();
}

std::string as_quoted(std::string_view message) {
    constexpr std::size_t longest = 320;
    std::string text = without_credentials(trimmed(message.substr(0, 4 * longest)));
    if (text.size() <= longest) return printable(text);
    std::size_t end = longest;
    while (end > 0 && (static_cast<unsigned char>(text[end]) & 0xC0U) == 0x80U) --end;
    return printable(text.substr(0, end)) + "...";
}

/// A cause that is inside a wrapper's message counts before the wrapper. Otherwise the closest match does.
const SignatureMatch* most_telling(const std::vector<SignatureMatch>& matches, int stage) {
    const auto merit = [](const SignatureMatch& match) {
        const Signature& signature = *match.signature;
        return std::tuple(signature.role == LineRole::cause, signature.role <= LineRole::symptom,
                          signature.during.has_value(), match.letters);
    };
    const SignatureMatch* best = nullptr;
    for (const SignatureMatch& match : matches) {
        const Signature& signature = *match.signature;
        if (signature.role >= LineRole::stage || signature.during.value_or(stage) != stage) continue;
        if (best == nullptr || merit(match) > merit(*best)) best = &match;
    }
    return best;
}

const Signature* first_with_role(const std::vector<SignatureMatch>& matches, LineRole role) {
    const auto found =
        std::ranges::find_if(matches, [&](const SignatureMatch& match) { return match.signature->role == role; });
    return found == matches.end() ? nullptr : found->signature;
}

/// Engines also mention errors that they have dealt with. Unset if the line is only such a mention.
std::optional<LineRole> role_at_level(LineRole role, LogLevel level, std::string_view message) {
    static const Regex raised(R"((?:Error|Exception|exception|failed): )");
    const bool is_error = role == LineRole::cause || role == LineRole::symptom;
    const bool is_ending = role == LineRole::death || role == LineRole::effect;
    if (level == LogLevel::info && (is_error || is_ending)) return std::nullopt;
    if (level == LogLevel::warning && is_ending) return std::nullopt;
    if (level == LogLevel::warning && is_error) return LineRole::warning;
    if (level == LogLevel::unstated && role == LineRole::cause && !raised.find(message)) return LineRole::warning;
    return role;
}

/// The settings that an engine prints, and the rank that vLLM gives a process before it has a name.
void read_layout(std::string_view message, ServerRun& run, ServerProcess& writer) {
    static const Regex tp(R"(\b(?:tensor_parallel_size|tp_size)(?:=|': )(?<size>[1-9]\d{0,4})\b)");
    static const Regex pp(R"(\b(?:pipeline_parallel_size|pp_size)(?:=|': )(?<size>[1-9]\d{0,4})\b)");
    static const Regex rank(R"(^rank (?<rank>\d{1,5}) in world size \d)");
    if (const auto match = tp.find(message)) run.tp_size = static_cast<int>(match->number("size").value_or(1));
    if (const auto match = pp.find(message)) run.pp_size = static_cast<int>(match->number("size").value_or(1));
    if (const auto match = rank.find(message); match && writer.is_worker)
        writer.place.rank = static_cast<int>(match->number("rank").value_or(0));
}

LoggingEngine engine_in(std::string_view message) {
    static const Regex mark(R"((?<vllm>[/"]vllm/)|(?<sglang>sglang/srt/|server_args=|sglang is using|)"
                            R"(Scheduler hit an|Load weight )|(?<trtllm>tensorrt_llm/))");
    const std::optional<RegexMatch> match = mark.find(message);
    if (!match) return LoggingEngine::any;
    return !(*match)["vllm"].empty()     ? LoggingEngine::vllm
           : !(*match)["sglang"].empty() ? LoggingEngine::sglang
                                         : LoggingEngine::trtllm;
}

enum class Raised { nothing, handled, unhandled };

void add_events(const std::vector<SignatureMatch>& matches, const LineParts& parts, Raised raised, LogEvent event,
                ServerRun& run) {
    const ServerProcess& writer = run.processes[event.process];
    // Other ranks may have finished loading while this one has not.
    static const int loading = signature_named("loading-weights").stage;
    const bool is_loading = writer.is_worker && writer.stage == loading && !run.is_ready();
    const SignatureMatch* match = most_telling(matches, is_loading ? loading : run.stage);
    if (match == nullptr || (raised == Raised::unhandled && match->signature->role == LineRole::warning)) {
        const bool is_error = parts.level != LogLevel::info && parts.level != LogLevel::warning;
        if (raised == Raised::unhandled && is_error) run.add(std::move(event));
        return;
    }
    const std::optional<LineRole> role = role_at_level(
        match->signature->role, raised == Raised::handled ? LogLevel::warning : parts.level, parts.message);
    if (!role) return;
    // A further replica of vLLM numbers its workers from 0 again.
    for (const SignatureMatch& other : matches) {
        if (other.rank && *other.rank < limits::ranks_in_trace && writer.place.dp.value_or(0) == 0)
            event.named_rank = static_cast<int>(*other.rank);
    }
    event.signature = match->signature;
    event.role = *role;
    run.add(event);
    event.signature = first_with_role(matches, LineRole::death);
    event.role = LineRole::death;
    if (event.signature != nullptr && *role < LineRole::warning) run.add(std::move(event));
}

}  // namespace

bool is_server_log(std::string_view bytes) {
    static const Regex loggers(R"((?:INFO|WARNING|ERROR)(?:\e\[0m)? (?:\e\[\d\dm)?\d\d-\d\d \d\d:\d\d:\d\d|)"
                               R"(:\d\d(?:\.\d{3})?(?: [A-Z_]{2,10}\d{1,5}){1,8}\] |\[TRT-LLM\]|\[TensorRT-LLM\]|)"
                               R"(Traceback \(most recent call last\)|(?m:^)[\w.]{1,100}Error: )");
    if (loggers.find(bytes)) return true;
    while (!bytes.empty()) {
        const auto tells = [](const SignatureMatch& match) { return match.signature->role < LineRole::harmless; };
        if (std::ranges::any_of(signatures_in(take_line(bytes)), tells)) return true;
    }
    return false;
}

void ServerLines::begin_file(int first_origin) {
    constexpr int lines_that_show_the_engine = 100;
    readings_.clear();
    last_watched_origin_ = first_origin + lines_that_show_the_engine;
}

void ServerLines::read(const LogLine& line) {
    // A progress bar redraws itself after a carriage return, without the launcher's prefix.
    std::string_view rest = line.text;
    const std::string_view first = take_line(rest);
    read_part(first, {}, line.origin);
    const LineParts outer = rest.empty() ? LineParts() : parts_of(first);
    while (!rest.empty()) read_part(take_line(rest), outer, line.origin);
}

void ServerLines::read_part(std::string_view text, const LineParts& outer, int origin) {
    const std::vector<SignatureMatch> matches = signatures_in(text);
    // The exception comes within a few lines of the last frame, also among the lines of many ranks.
    constexpr int lines_after_frame = 100;
    if (may_be_of_traceback(text)) last_watched_origin_ = origin + lines_after_frame;
    if (matches.empty() && origin > last_watched_origin_) return;
    if (!matches.empty() && matches.front().signature->role == LineRole::harmless) return;
    const LineParts parts = parts_of(text, outer);
    Reading& reading = reading_of(parts.container);
    const bool is_code = is_source_code(parts.message);
    const Signature* stage = is_code ? nullptr : first_with_role(matches, LineRole::stage);
    if (stage != nullptr) restart_if_due(*stage, reading);
    ServerRun& run = streams[reading.stream].run;
    if (parts.time) reading.time = parts.time;
    // SGLang calls into vLLM, and logs through it.
    const LoggingEngine engine = parts.engine != LoggingEngine::any ? parts.engine : engine_in(parts.message);
    if (run.engine <= LoggingEngine::vllm) run.engine = std::max(run.engine, engine);

    const int writer = writer_of(parts, reading);
    Traceback& traceback = reading.tracebacks[writer];
    const bool is_exception = follow_traceback(parts, traceback);
    if (first_with_role(matches, LineRole::handled) != nullptr)
        traceback = {.is_handled = true, .is_chained = true};
    if (is_code) return;
    if (stage != nullptr && !is_exception) {
        read_layout(parts.message, run, run.processes[writer]);
        run.reach(*stage, writer, origin);
    }
    if (!is_exception && most_telling(matches, run.stage) == nullptr) return;
    add_events(matches, parts,
               !is_exception          ? Raised::nothing
               : traceback.is_handled ? Raised::handled
                                      : Raised::unhandled,
               {.process = writer,
                .origin = origin,
                .time = reading.time,
                .text = as_quoted(parts.message),
                .raised_at = is_exception ? std::exchange(traceback.last_frame, "") : "",
                .is_raw = parts.level == LogLevel::raw,
                .stands_for_others = mentions(text, "x across cluster]")},
               run);
    if (is_exception) traceback = {.was_handled = traceback.is_handled};
}

ServerLines::Reading& ServerLines::reading_of(std::string_view container) {
    constexpr std::size_t most_containers = 4096;
    if (readings_.size() >= most_containers && !readings_.contains(container)) container = "";
    const auto [entry, is_new] = readings_.try_emplace(std::string(container), Reading{streams.size()});
    if (is_new) streams.push_back({printable(container)});
    return entry->second;
}

/// The nodes and replicas of one server each log a launch, so only one that follows a failure is a restart.
void ServerLines::restart_if_due(const Signature& stage, Reading& reading) {
    static const int launched = signature_named("launched").stage;
    static const int ready = signature_named("ready").stage;
    ServerStream& stream = streams[reading.stream];
    const bool is_launch = stage.stage == launched;
    if (!is_launch && stage.stage != ready) return;
    const bool has_failed = is_launch ? stream.run.has_failed() : stream.run.has_died();
    if (!has_failed && !(is_launch && stream.run.is_ready())) return;
    ServerRun ended = std::exchange(stream.run, {});
    stream.run.engine = ended.engine;
    if (has_failed) stream.failed_run = std::move(ended);
    reading = {reading.stream, reading.time};
}

/// SGLang and TensorRT-LLM write a traceback at once, with a prefix on its first line only.
int ServerLines::writer_of(const LineParts& parts, Reading& reading) {
    ServerRun& run = streams[reading.stream].run;
    const bool opens = mentions(parts.message, traceback_opening);
    const auto continued = reading.continuing.find(parts.task);
    if (!parts.names_its_writer() && parts.level == LogLevel::raw && continued != reading.continuing.end()) {
        const Traceback& traceback = reading.tracebacks[continued->second];
        const bool chains = mentions(parts.message, "above exception");
        if (chains || (opens ? traceback.is_chained : traceback.is_open)) return continued->second;
        if (opens) reading.continuing.erase(continued);
    }
    const int writer = run.process_of(parts);
    if (opens && parts.level != LogLevel::raw) reading.continuing[parts.task] = writer;
    return writer;
}

bool ServerLines::follow_traceback(const LineParts& parts, Traceback& traceback) {
    static const Regex frame(R"re(^[ |]{0,12}File "(?<file>[^"]{1,400})", line (?<line>\d{1,9}))re");
    if (mentions(parts.message, traceback_opening)) {
        traceback = {.is_open = true, .is_handled = traceback.is_handled && traceback.is_chained};
    } else if (mentions(parts.message, "above exception")) {
        traceback = {.is_handled = traceback.was_handled, .is_chained = true};
    } else if (const std::optional<RegexMatch> match = frame.find(parts.message)) {
        const std::string_view file = (*match)["file"];
        const std::size_t packages = file.rfind("-packages/");
        const std::string_view inside = packages == std::string_view::npos ? file : file.substr(packages + 10);
        traceback.last_frame = printable(fmt::format("{}:{}", inside, (*match)["line"]));
    }
    return names_exception(parts.message, traceback.is_open);
}

}  // namespace rankcast
