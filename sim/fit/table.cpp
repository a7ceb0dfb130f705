#include "sim/fit/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

struct Header {
    std::vector<std::string> columns;
    char separator = ',';
    int line = 0;
};

bool is_filled(const std::string& cell) {
    return !cell.empty();
}

/// The first line with three or more names. A title or a comment before it has fewer.
Header take_header(std::string_view& text, const std::string& path) {
    for (int line = 1; !text.empty(); ++line) {
        const std::string_view content = take_line(text);
        for (const char separator : {',', ';', '\t', '|'}) {
            Header header{split(lower_case(content), separator), separator, line};
            if (content.starts_with('#') ||
                std::count_if(header.columns.begin(), header.columns.end(), is_filled) < 3)
                continue;
            while (header.columns.back().empty()) header.columns.pop_back();
            for (std::string& column : header.columns) {
                std::erase(column, '"');
                if (std::count(header.columns.data(), &column, column) == 0 || column.empty()) continue;
                throw InputError(fmt::format("{}:{}", path, line), "two columns are named " + in_quotes(column),
                                 "keep one");
            }
            return header;
        }
    }
    throw InputError(path, "there is no header", "start the table with a row that names its columns");
}

}  // namespace

std::string TableRow::place() const {
    return fmt::format("{}:{}", path, csv.line);
}

std::optional<Field> TableRow::find(const std::string& column) const {
    const auto index =
        static_cast<std::size_t>(std::find(columns.begin(), columns.end(), column) - columns.begin());
    if (index >= csv.cells.size() || csv.cells[index].empty()) return std::nullopt;
    return Field{csv.cells[index], place() + ": " + printable(column)};
}

Field TableRow::operator[](const std::string& column) const {
    if (std::optional<Field> field = find(column)) return std::move(*field);
    throw InputError(place(), "the row has no " + column, "give it in a column of that name");
}

void for_each_row(const std::string& path, const std::function<void(const TableRow&)>& visit) {
    const std::string whole = read_text_file(path, limits::trace_file_bytes);
    std::string_view text = whole;
    const Header header = take_header(text, path);
    read_csv(text, header.separator, path, header.line + 1, [&](const CsvRow& csv) {
        const TableRow row{header.columns, csv, path};
        // A spreadsheet may pad a row, but a short one was cut, and its last value with it.
        const auto width = std::ssize(header.columns);
        if (std::ssize(csv.cells) < width)
            throw InputError(row.place(), "the row has fewer cells than the header",
                             "give each column a cell, if only an empty one");
        if (std::any_of(csv.cells.begin() + width, csv.cells.end(), is_filled))
            throw InputError(row.place(), "the row has more cells than the header",
                             "quote any cell that has a comma");
        visit(row);
        return true;
    });
}

}  // namespace rankcast
