#include "sim/fit/table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {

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
    std::vector<std::string> columns;
    read_csv(read_text_file(path, limits::trace_file_bytes), ',', path, 1, [&](const CsvRow& csv) {
        if (columns.empty()) {
            columns = csv.cells;
            return true;
        }
        const TableRow row{columns, csv, path};
        if (csv.cells.size() > columns.size())
            throw InputError(row.place(), "the row has more cells than the header",
                             "quote any cell that has a comma");
        visit(row);
        return true;
    });
}

}  // namespace rankcast
