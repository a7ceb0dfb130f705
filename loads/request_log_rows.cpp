#include "loads/request_log_rows.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "base/written_numbers.hpp"
#include "loads/stray_times.hpp"

namespace rankcast {
namespace {

/// A total with a label of any kind, or none. Where there are times, its lack of one gives it away.
bool ends_in_own_sums(const std::vector<LoadRequest>& requests) {
    std::int64_t prompt_tokens = 0;
    std::int64_t output_tokens = 0;
    for (const LoadRequest& request : std::span(requests).first(requests.size() - 1)) {
        prompt_tokens += request.prompt_tokens;
        output_tokens += request.output_tokens;
    }
    return requests.size() > 2 && requests.back().prompt_tokens == prompt_tokens &&
           requests.back().output_tokens == output_tokens;
}

}  // namespace

Finding left_out_requests(std::int64_t count) {
    return {"empty-requests", Severity::warning,
            fmt::format("Left out {} of the request log with no prompt or no output", counted(count, "row")),
            "nothing, if they are failed requests"};
}

void sort_by_arrival(std::vector<LoadRequest>& requests) {
    if (!std::ranges::is_sorted(requests, {}, &LoadRequest::arrival))
        std::ranges::stable_sort(requests, {}, &LoadRequest::arrival);
}

void refuse_long_log(const std::string& place) {
    throw InputError(place, "the request log is past the limit of " + counted(limits::requests, "row"),
                     "take its first rows with --num-prompts");
}

std::string RequestLogRows::place(int line) const {
    return fmt::format("{}:{}", file_, line);
}

int RequestLogRows::tokens(const std::vector<std::string>& cells, const RequestLogColumns::Column& column,
                           int line) const {
    const std::string& cell = cells[column.index];
    std::optional<std::int64_t> value = parse_integer(cell);
    if (!value) value = spelt_count(cell, separator_);
    if (value && *value >= 0 && *value <= limits::tokens) return static_cast<int>(*value);
    if (is_missing_number(cell)) return 0;
    throw InputError(
        fmt::format("{}: {}", place(line), column.name), in_quotes(cell) + " is not a count of tokens",
        fmt::format("write plain digits from 0 to the limit of {}, or remove the row", limits::tokens));
}

int RequestLogRows::add_prefix(const std::vector<std::uint64_t>& hash_ids, int prompt_tokens, int line) {
    constexpr int mooncake_block_tokens = 512;
    const int block = hash_block_tokens_.value_or(mooncake_block_tokens);
    // The last, part-filled block may have an id or not. With a size that the user states, ids may cover less.
    const auto ids = std::ssize(hash_ids);
    if (ids > divide_rounding_up(prompt_tokens, block) || (!hash_block_tokens_ && ids < prompt_tokens / block)) {
        throw InputError(place(line) + ": hash_ids",
                         fmt::format("{} of {} tokens each do not make a prompt of {}", counted(ids, "id"), block,
                                     prompt_tokens),
                         "give the number of tokens in each hashed block with --hash-block-size");
    }
    prefixes_.push_back(prefix_of(hash_ids, block, prompt_tokens));
    return static_cast<int>(prefixes_.size()) - 1;
}

bool RequestLogRows::add(const std::vector<std::string>& cells, const RequestLogColumns& columns, int line,
                         const std::vector<std::uint64_t>& hash_ids) {
    if (!first_columns_) first_columns_ = columns;
    if (first_columns_->arrival.has_value() != columns.arrival.has_value())
        throw InputError(place(line), "only some requests have an arrival time", "give it for all or none");
    LoadRequest request{0, tokens(cells, columns.prompt, line), tokens(cells, columns.output, line)};
    if (request.prompt_tokens == 0 || request.output_tokens == 0) {
        leave_out();
        return true;
    }
    if (requests_.size() == limits::requests) refuse_long_log(place(line));
    if (columns.arrival) {
        time_.text = cells[columns.arrival->index];
        time_.place.assign(file_)
            .append(":")
            .append(fmt::format_int(line).c_str())
            .append(": ")
            .append(columns.arrival->name);
        times_.add(time_, columns.arrival_unit_s, columns.arrival->name);
        // Mooncake counts whole milliseconds from the start. Fractions, or a Unix time, hint at seconds.
        constexpr std::int64_t unix_time_s = 1'000'000'000;
        has_plain_milliseconds_ &= parse_integer(time_.text).value_or(unix_time_s) < unix_time_s;
    }
    if (!hash_ids.empty()) request.prefix = add_prefix(hash_ids, request.prompt_tokens, line);
    if (columns.conversation) conversations_.add(cells[columns.conversation->index], place(line));
    requests_.push_back(request);
    return std::ssize(requests_) != most_requests_;
}

RequestLog RequestLogRows::finish() {
    if (requests_.empty() || !first_columns_) {
        throw InputError(file_,
                         empty_requests_ > 0 ? "no row of the request log has both a prompt and an output"
                                             : "the request log has no requests",
                         "add a row for each request, with its input and output token counts");
    }
    RequestLog log{std::move(requests_), std::move(prefixes_)};
    const std::vector<double> times_s = times_.finish();
    for (std::size_t index = 0; index < times_s.size(); ++index) log.requests[index].arrival = times_s[index];
    if (times_s.empty() && ends_in_own_sums(log.requests)) {
        log.findings.push_back(
            {"total-row", Severity::warning,
             "The request log's last row holds the sums of the other rows, but is counted as a request",
             "remove it, if it is a total"});
    }
    if (first_columns_->has_usual_unit && !times_.are_dates())
        refuse_serial_days(times_s, first_columns_->arrival_unit_s, first_columns_->arrival.value().name,
                           times_.earliest().place);
    std::vector<LoadRequest> turns =
        conversations_.is_empty() ? std::vector<LoadRequest>() : conversations_.arranged(log.requests);
    sort_by_arrival(log.requests);
    if (const std::optional<Finding> pause = judge_pauses(log.requests, times_.earliest(), times_.latest()))
        log.findings.push_back(*pause);
    if (!turns.empty()) log.requests = std::move(turns);
    if (empty_requests_ > 0) log.findings.push_back(left_out_requests(empty_requests_));
    if (first_columns_->has_unit_of_mooncake && !times_.are_dates() &&
        (log.prefixes.empty() || !has_plain_milliseconds_)) {
        log.findings.push_back(
            {"time-unit", Severity::warning,
             "The request log's timestamps are read as milliseconds, because its columns have Mooncake's names",
             "state their unit with --columns arrival=timestamp:ms, or :s"});
    }
    return log;
}

}  // namespace rankcast
