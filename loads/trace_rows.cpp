#include "loads/trace_rows.hpp"

#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <sstream>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

constexpr std::array<TraceDialect, 3> dialects{{
    {"TIMESTAMP", "ContextTokens", "GeneratedTokens", 0},          // Azure
    {"arrived_at", "num_prefill_tokens", "num_decode_tokens", 1},  // Vidur
    {"timestamp", "input_length", "output_length", 1e-3},          // Mooncake
}};

std::optional<std::size_t> column_of(const std::vector<std::string>& names, std::string_view wanted,
                                     const std::string& place) {
    std::optional<std::size_t> found;
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (name_key(names[index]) != name_key(wanted)) continue;
        if (found) throw InputError(place, fmt::format("there are two {} columns", wanted), "remove one");
        found = index;
    }
    return found;
}

/// Year-first dates only: 01/02/2024 is a different day in different countries.
std::optional<std::int64_t> parse_date_ns(std::string text) {
    constexpr std::size_t date_length = 10;
    constexpr int earliest_year = 1970;
    constexpr int latest_year = 2200;
    const auto year = parse_integer(text.substr(0, 4));
    if (text.size() <= date_length || !year || *year < earliest_year || *year > latest_year) return std::nullopt;
    std::replace(text.begin(), text.begin() + date_length, '/', '-');
    if (text[date_length] == 'T') text[date_length] = ' ';
    std::replace(text.begin(), text.end(), ',', '.');
    for (const char* format : {"%F %T", "%F %T %Ez", "%F %T %z", "%F %TZ", "%F %T UTC"}) {
        std::istringstream stream(text);
        date::sys_time<std::chrono::nanoseconds> time;
        if (stream >> date::parse(format, time) && stream.peek() == EOF) return time.time_since_epoch().count();
    }
    return std::nullopt;
}

}  // namespace

std::optional<TraceColumns> find_trace_columns(const std::vector<std::string>& names, const std::string& place) {
    for (const TraceDialect& dialect : dialects) {
        const auto prompt = column_of(names, dialect.prompt, place);
        const auto output = column_of(names, dialect.output, place);
        if (!prompt && !output) continue;
        if (!prompt || !output) {
            throw InputError(place, fmt::format("there is no {}", prompt ? dialect.output : dialect.prompt),
                             known_trace_columns());
        }
        const TraceColumns columns{&dialect, *prompt, *output, column_of(names, dialect.arrival, place)};
        // Ignoring a time column that we do not know would send every request at once.
        for (const std::string& name : names) {
            const std::string key = name_key(name);
            const auto has = [&](const char* part) { return key.find(part) != std::string::npos; };
            if (columns.arrival || !(has("time") || has("arriv") || has("date"))) continue;
            throw InputError(place, in_quotes(name) + " looks like arrival times, in a unit that is not known",
                             "remove it, or " + known_trace_columns());
        }
        return columns;
    }
    return std::nullopt;
}

std::string known_trace_columns() {
    std::vector<std::string> sets;
    for (const TraceDialect& dialect : dialects) {
        const char* unit = dialect.arrival_unit_s == 0 ? "a date" : dialect.arrival_unit_s == 1 ? "seconds" : "ms";
        sets.push_back(fmt::format("{} ({}), {}, {}", dialect.arrival, unit, dialect.prompt, dialect.output));
    }
    return fmt::format("name the columns {}", fmt::join(sets, "; or "));
}

std::string TraceRows::place(int line) const {
    return fmt::format("{}:{}", file_, line);
}

int TraceRows::tokens(const std::string& cell, std::string_view column, int line) const {
    const auto value = parse_integer(cell);
    if (value && *value >= 0 && *value <= limits::tokens) return static_cast<int>(*value);
    throw InputError(
        fmt::format("{}: {}", place(line), column), in_quotes(cell) + " is not a count of tokens",
        fmt::format("write plain digits from 0 to the limit of {}, or remove the row", limits::tokens));
}

double TraceRows::arrival_s(std::string cell, const TraceDialect& dialect, int line, bool decimal_commas) {
    const auto refusal = [&](const std::string& problem, const std::string& fix) {
        return InputError(fmt::format("{}: {}", place(line), dialect.arrival), in_quotes(cell) + problem, fix);
    };
    if (dialect.arrival_unit_s == 0) {
        const auto date_ns = parse_date_ns(std::string(trimmed(cell)));
        if (!date_ns)
            throw refusal(" is not a date and time with the year first", "write it as 2023-11-16 18:15:46.68");
        if (!first_date_ns_) first_date_ns_ = date_ns;
        return std::chrono::duration<double>(std::chrono::nanoseconds(*date_ns - *first_date_ns_)).count();
    }
    if (decimal_commas && cell.find('.') == std::string::npos) std::replace(cell.begin(), cell.end(), ',', '.');
    constexpr double latest_s = 1e10;
    const auto time = parse_number(cell);
    if (!time || *time < 0 || *time * dialect.arrival_unit_s > latest_s) {
        throw refusal(" is not an arrival time",
                      fmt::format("write {} from 0 up, with a point for decimals",
                                  dialect.arrival_unit_s == 1 ? "seconds" : "milliseconds"));
    }
    return *time * dialect.arrival_unit_s;
}

bool TraceRows::add(const std::vector<std::string>& cells, const TraceColumns& columns, int line,
                    bool decimal_commas) {
    const TraceDialect& dialect = *columns.dialect;
    if (!has_arrivals_) has_arrivals_ = columns.arrival.has_value();
    if (has_arrivals_ != columns.arrival.has_value()) {
        throw InputError(place(line), fmt::format("only some requests have a {}", dialect.arrival),
                         "give it for all or none");
    }
    const LoadRequest request{
        columns.arrival ? arrival_s(cells[*columns.arrival], dialect, line, decimal_commas) : 0,
        tokens(cells[columns.prompt], dialect.prompt, line), tokens(cells[columns.output], dialect.output, line)};
    if (request.prompt_tokens == 0 || request.output_tokens == 0) {
        ++empty_requests_;
        return true;
    }
    if (trace_.requests.size() == limits::requests) {
        throw InputError(place(line),
                         fmt::format("the trace is past the limit of {}", counted(limits::requests, "request")),
                         "take its first rows with --num-prompts");
    }
    trace_.requests.push_back(request);
    return std::ssize(trace_.requests) < most_requests_;
}

Trace TraceRows::finish() {
    if (trace_.requests.empty()) {
        throw InputError(file_, "the trace has no requests",
                         "add a row for each, with tokens in its prompt and its output");
    }
    if (empty_requests_ > 0) {
        trace_.findings.push_back(
            {"empty-requests", Severity::warning,
             fmt::format("Left out {} of the trace with no prompt or no output", counted(empty_requests_, "row")),
             "remove them if they are failed requests"});
    }
    std::stable_sort(trace_.requests.begin(), trace_.requests.end(),
                     [](const LoadRequest& a, const LoadRequest& b) { return a.arrival < b.arrival; });
    return std::move(trace_);
}

}  // namespace rankcast
