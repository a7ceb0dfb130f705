#include "base/csv.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "base/error.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

struct PendingRow {
    CsvRow row;
    bool is_complete = false;
};

void add_cell(void* bytes, std::size_t size, void* pending) {
    static_cast<PendingRow*>(pending)->row.cells.emplace_back(static_cast<const char*>(bytes), size);
}

void end_row(int /*terminator*/, void* pending) {
    static_cast<PendingRow*>(pending)->is_complete = true;
}

}  // namespace

void read_csv(std::string_view text, char separator, const std::string& file, int first_line,
              const std::function<bool(const CsvRow&)>& visit) {
    csv_parser parser{};
    csv_init(&parser, 0);
    const std::unique_ptr<csv_parser, decltype(&csv_free)> free_parser(&parser, csv_free);
    csv_set_delim(&parser, separator);

    // The parser is fed a line at a time, so that rows know their line and `visit` never throws through C.
    PendingRow pending;
    int row_start = first_line;
    for (int line = first_line; !text.empty(); ++line) {
        const std::string_view content = take_line(text);
        csv_parse(&parser, content.data(), content.size(), add_cell, end_row, &pending);
        csv_parse(&parser, "\n", 1, add_cell, end_row, &pending);
        const bool inside_quotes = !pending.is_complete && (!trimmed(content).empty() || row_start < line);
        if (inside_quotes && text.empty()) {
            throw InputError(fmt::format("{}:{}", file, row_start), "a quote is never closed",
                             "close it, or check that the file was saved whole");
        }
        if (inside_quotes) continue;
        pending.row.line = line;
        const auto& cells = pending.row.cells;
        const bool is_blank =
            std::all_of(cells.begin(), cells.end(), [](const auto& cell) { return cell.empty(); });
        if (!is_blank && !visit(pending.row)) return;
        pending.row.cells.clear();
        pending.is_complete = false;
        row_start = line + 1;
    }
}

}  // namespace rankcast
