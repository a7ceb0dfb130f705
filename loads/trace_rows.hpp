#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "loads/trace.hpp"

namespace rankcast {

/// The column names and the time unit of one published trace.
struct TraceDialect {
    std::string_view arrival;
    std::string_view prompt;
    std::string_view output;
    double arrival_unit_s;  ///< 0 where arrivals are dates
};

/// Which of a row's cells hold what.
struct TraceColumns {
    const TraceDialect* dialect = nullptr;
    std::size_t prompt = 0;
    std::size_t output = 0;
    std::optional<std::size_t> arrival;
};

/// Nothing if `names` holds no dialect's columns. `place` is blamed for a header that is only partly right.
std::optional<TraceColumns> find_trace_columns(const std::vector<std::string>& names, const std::string& place);

/// The fix for a file with no known columns.
std::string known_trace_columns();

/// Turns cells of text into requests, whichever container they came from.
class TraceRows {
public:
    TraceRows(std::string file, int most_requests) : file_(std::move(file)), most_requests_(most_requests) {}

    /// False once it has enough.
    bool add(const std::vector<std::string>& cells, const TraceColumns& columns, int line, bool decimal_commas);

    std::string place(int line) const;
    Trace finish();

private:
    int tokens(const std::string& cell, std::string_view column, int line) const;
    double arrival_s(std::string cell, const TraceDialect& dialect, int line, bool decimal_commas);

    std::string file_;
    int most_requests_;
    Trace trace_;
    int empty_requests_ = 0;
    std::optional<bool> has_arrivals_;
    std::optional<std::int64_t> first_date_ns_;
};

}  // namespace rankcast
