#include "loads/request_log.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json_bounds.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "loads/bench_load.hpp"
#include "loads/hash_ids.hpp"
#include "loads/request_log_rows.hpp"
#include "loads/unread_times.hpp"

namespace rankcast {
namespace {

RequestLog log_of_result(const JsonRecord& result, const LoadSpec& spec) {
    if (spec.log_columns)
        spec.log_columns->refuse("a result of `vllm bench serve` has no columns", "leave this setting out");
    BenchLoad load = read_bench_load(result);
    RequestLog log{
        std::move(load.answered), {}, load.warnings, load.spec.requests_per_s, load.spec.max_concurrency};
    const int completed = load.spec.count.value_or(0);
    if (log.requests.empty()) {
        const std::string fix =
            "save it with `vllm bench serve --save-detailed`, or give --input-len and --output-len in its place";
        if (!load.has_lengths)
            throw InputError(result.place(), "the result does not say how long its requests were", fix);
        const LoadRequest mean{0, load.spec.input_tokens.lowest, load.spec.output_tokens.lowest};
        log.requests.assign(completed, mean);
        log.findings.push_back(
            {"mean-lengths", Severity::warning,
             fmt::format(
                 "The result has only totals, so each request has the mean lengths: {} tokens in and {} out",
                 with_commas(mean.prompt_tokens), with_commas(mean.output_tokens)),
             fix});
        load.has_start_times = false;
    }
    if (std::ssize(log.requests) < completed)
        log.findings.push_back(left_out_requests(completed - std::ssize(log.requests)));
    log.requests.resize(std::min<std::size_t>(log.requests.size(), spec.count.value_or(limits::requests)));

    // A request starts when it is let in, so in a closed loop the times show the old server's speed.
    const bool replays_times =
        load.has_start_times && !log.max_concurrency && (log.requests_per_s || load.uneven_pace);
    if (replays_times) {
        log.requests_per_s.reset();
        sort_by_arrival(log.requests);
        return log;
    }
    if (load.uneven_pace && !spec.requests_per_s)
        load.uneven_pace->refuse(
            "arrivals were not a steady Poisson stream, and the result does not record their times",
            "give a rate with --request-rate");
    for (LoadRequest& request : log.requests) request.arrival = 0;
    return log;
}

RequestLog read_json(std::string_view text, const std::string& path, const LoadSpec& spec) {
    constexpr int most_failures_at_start = 1000;
    const ColumnFinder finder(spec.log_columns);
    RequestLogRows rows(path, spec, ',');
    UnreadTimes unread(',');
    std::optional<RequestLog> result;
    std::optional<RequestLogColumns> columns;
    std::vector<std::string> known_names;
    std::optional<JsonRecord> first_failure;
    int failures = 0;
    for_each_json_record(text, path, [&](const JsonRecord& record) {
        if (result) {
            throw InputError(record.place(),
                             "a second result starts here, and only one benchmark run can be replayed",
                             "keep one result in the file; for example, `sed -n 2p` prints the second");
        }
        if (!columns && is_bench_result(record)) {
            result = log_of_result(record, spec);
            return true;
        }
        if (!columns || record.names != known_names) {
            // A failed request often has an error in place of its usage.
            if (!finder.knows_both(record.names)) {
                rows.leave_out();
                if (!first_failure) first_failure = record;
                return columns || ++failures < most_failures_at_start;
            }
            columns = finder.find(record.names, record.place());
            known_names = record.names;
        }
        if (columns->may_have_unread_times && !unread.has_seen_enough())
            unread.add(record.names, record.cells, *columns, record.place());
        return rows.add(record.cells, *columns, record.line, hash_ids_of(record));
    });
    // If none has counts, it is their names that we do not know. This refuses them.
    if (first_failure && !columns) finder.find(first_failure->names, first_failure->place());
    unread.finish();
    return result ? std::move(*result) : rows.finish();
}

CsvHeader take_header(std::string_view& text, const std::string& path, const ColumnFinder& finder) {
    CsvRow widest;
    const std::optional<CsvHeader> header = take_csv_header(text, path, [&](const CsvRow& row) {
        if (row.cells.size() > widest.cells.size()) widest = row;
        return finder.knows_any(row.cells);
    });
    if (header) return *header;
    // The likeliest header, for a message that lists what it has.
    if (!widest.cells.empty()) finder.find(widest.cells, fmt::format("{}:{}", path, widest.line));
    throw InputError(path, "the file is neither JSON nor a table with a header",
                     "start it with a line such as arrived_at,num_prefill_tokens,num_decode_tokens");
}

RequestLog read_table(std::string_view text, const std::string& path, const LoadSpec& spec) {
    const ColumnFinder finder(spec.log_columns);
    const CsvHeader header = take_header(text, path, finder);
    const std::string header_place = fmt::format("{}:{}", path, header.names.line);
    const RequestLogColumns columns = finder.find(header.names.cells, header_place);
    const std::size_t needed =
        1 + std::max({columns.prompt.index, columns.output.index, columns.arrival ? columns.arrival->index : 0,
                      columns.conversation ? columns.conversation->index : 0});
    RequestLogRows rows(path, spec, header.separator);
    const std::vector<std::string>& names = header.names.cells;
    const auto named_hash_ids = std::find_if(names.begin(), names.end(), is_hash_ids);
    const std::size_t hash_column =
        named_hash_ids == names.end() ? limits::columns : named_hash_ids - names.begin();
    UnreadTimes unread(header.separator);
    read_csv_rows(text, header, path, needed, [&](const CsvRow& row) {
        if (columns.may_have_unread_times && !unread.has_seen_enough())
            unread.add(names, row.cells, columns, header_place);
        const std::string label = name_key(row.cells.front());
        if (label == "total" || label == "totals" || label == "grandtotal" || label == "sum")
            throw InputError(fmt::format("{}:{}", path, row.line), "this row is a total, not a request",
                             "remove it");
        return rows.add(row.cells, columns, row.line,
                        hash_column < row.cells.size()
                            ? hash_ids_in({row.cells[hash_column], fmt::format("{}:{}: hash_ids", path, row.line)})
                            : std::vector<std::uint64_t>());
    });
    unread.finish();
    return rows.finish();
}

/// A table's title may also start with a bracket.
bool is_json(std::string_view text) {
    text = past_comment_lines(trimmed(text));
    if (text.empty()) return false;
    const std::string_view inside = trimmed(text.substr(1));
    return text.starts_with('{') || (text.starts_with('[') && inside.find_first_of("{[]") == 0);
}

}  // namespace

RequestLog read_request_log(const std::string& path, const LoadSpec& spec) {
    const std::string text = with_plain_spaces(read_text_file(path, limits::trace_file_bytes));
    // Counting is much quicker than reading up to the limit. A table has a header too.
    if (!spec.count && (is_json(text) ? count_json_records(text) : std::count(text.begin(), text.end(), '\n') - 1) >
                           limits::requests)
        refuse_long_log(path);
    return is_json(text) ? read_json(text, path, spec) : read_table(text, path, spec);
}

}  // namespace rankcast
