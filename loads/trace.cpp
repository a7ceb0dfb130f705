#include "loads/trace.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/csv.hpp"
#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "loads/trace_rows.hpp"

namespace rankcast {
namespace {

Trace read_json_lines(std::string_view text, TraceRows& rows) {
    using nlohmann::json;
    bool shares_prefixes = false;
    std::vector<std::string> known_names;
    std::optional<TraceColumns> columns;
    for (int line = 1; !text.empty(); ++line) {
        const std::string_view content = trimmed(take_line(text));
        if (content.empty()) continue;
        const json object = json::parse(content, nullptr, false);
        if (!object.is_object()) {
            throw InputError(rows.place(line), in_quotes(content) + " is not a whole JSON object",
                             "write one object a line, and check that the file was saved whole");
        }
        std::vector<std::string> names;
        std::vector<std::string> cells;
        for (const auto& [name, value] : object.items()) {
            names.push_back(name);
            cells.push_back(value.is_string()       ? value.get<std::string>()
                            : value.is_structured() ? "..."
                                                    : value.dump());
        }
        if (!columns || names != known_names) columns = find_trace_columns(names, rows.place(line));
        if (!columns) throw InputError(rows.place(line), "the object has no token counts", known_trace_columns());
        known_names = names;
        shares_prefixes |= object.contains("hash_ids");
        if (!rows.add(cells, *columns, line, false)) break;
    }
    Trace trace = rows.finish();
    trace.shares_prefixes = shares_prefixes;
    return trace;
}

struct CsvHeader {
    TraceColumns columns;
    char separator = ',';
    std::size_t width = 0;
    int line = 0;
};

/// Takes lines from `text` up to the header, which is the first to name known columns: titles may stand above it.
CsvHeader take_header(std::string_view& text, const std::string& path, const TraceRows& rows) {
    constexpr int most_lines_above_header = 50;
    for (int line = 1; line <= most_lines_above_header && !text.empty(); ++line) {
        const std::string_view content = take_line(text);
        for (const char separator : {',', ';', '\t', '|'}) {
            const std::vector<std::string> names = split(content, separator);
            if (const auto columns = find_trace_columns(names, rows.place(line)))
                return {*columns, separator, names.size(), line};
        }
    }
    throw InputError(path, "no header line names the columns of an Azure, Vidur or Mooncake trace",
                     known_trace_columns());
}

Trace read_table(std::string_view text, const std::string& path, TraceRows& rows) {
    const CsvHeader header = take_header(text, path, rows);
    const TraceColumns& columns = header.columns;
    const std::size_t needed = 1 + std::max({columns.prompt, columns.output, columns.arrival.value_or(0)});
    read_csv(text, header.separator, path, header.line + 1, [&](const CsvRow& row) {
        // A spreadsheet's #VALUE! also starts with a hash, and must not pass for a comment.
        if (row.cells.front().starts_with(row.cells.size() == 1 ? "#" : "# ")) return true;
        const auto beyond_header =
            row.cells.begin() + static_cast<std::ptrdiff_t>(std::min(header.width, row.cells.size()));
        const bool overflows =
            std::any_of(beyond_header, row.cells.end(), [](const auto& cell) { return !cell.empty(); });
        if (row.cells.size() < needed || overflows) {
            throw InputError(rows.place(row.line),
                             fmt::format("the row has {} but the header has {}",
                                         counted(std::ssize(row.cells), "cell"), header.width),
                             "give each row one cell a column, with no separators inside numbers");
        }
        const std::string label = name_key(row.cells.front());
        if (label == "total" || label == "sum") {
            throw InputError(rows.place(row.line), "this row is a total, not a request", "remove it");
        }
        return rows.add(row.cells, columns, row.line, header.separator == ';');
    });
    return rows.finish();
}

}  // namespace

Trace read_trace(const std::string& path, int most_requests) {
    const std::string text = read_text_file(path, limits::trace_file_bytes);
    TraceRows rows(path, most_requests);
    const char first = trimmed(text).front();
    return first == '{' || first == '[' ? read_json_lines(text, rows) : read_table(text, path, rows);
}

}  // namespace rankcast
