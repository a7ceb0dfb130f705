#include "base/csv.hpp"

#include <csv.h>
#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

bool is_filled(const std::string& cell) {
    return !cell.empty();
}

/// Is fed a line at a time, so that rows know their line and nothing throws through C.
class RowParser {
public:
    RowParser(char separator, const std::string& file) : file_(file) {
        csv_init(&parser_, 0);
        // A cell grows by this at a time, and a quote that is never closed makes one of the whole file.
        csv_set_blk_size(&parser_, 1 << 20);
        csv_set_delim(&parser_, separator);
    }
    RowParser(const RowParser&) = delete;
    RowParser& operator=(const RowParser&) = delete;
    ~RowParser() { csv_free(&parser_); }

    /// The row that ends on this line, or null if the line is empty or ends inside quotes.
    const CsvRow* feed(std::string_view content, int line) {
        if (!is_open_) {
            row_.cells.clear();
            first_line_ = line;
            row_bytes_ = 0;
            if (trimmed(content).empty()) return nullptr;
        }
        row_bytes_ += std::ssize(content) + 1;
        if (row_bytes_ > limits::csv_row_bytes) {
            refuse(fmt::format("the row is past the limit of {} MiB", limits::csv_row_bytes / mebibyte),
                   "check that this is a table, and that every quote is closed");
        }
        is_open_ = true;
        csv_parse(&parser_, content.data(), content.size(), add_cell, end_row, this);
        csv_parse(&parser_, "\n", 1, add_cell, end_row, this);
        if (row_.cells.size() > limits::columns)
            refuse("the row is past the limit of " + counted(limits::columns, "column"), "keep fewer");
        row_.line = line;
        return is_open_ ? nullptr : &row_;
    }

    void finish() const {
        if (is_open_) refuse("a quote is never closed", "close it, or check that the file was saved whole");
    }

private:
    static void add_cell(void* bytes, std::size_t size, void* self) {
        std::vector<std::string>& cells = static_cast<RowParser*>(self)->row_.cells;
        if (cells.size() <= limits::columns) cells.emplace_back(static_cast<const char*>(bytes), size);
    }

    static void end_row(int /*terminator*/, void* self) { static_cast<RowParser*>(self)->is_open_ = false; }

    [[noreturn]] void refuse(const std::string& problem, const std::string& fix) const {
        throw InputError(fmt::format("{}:{}", file_, first_line_), problem, fix);
    }

    const std::string& file_;
    csv_parser parser_{};
    CsvRow row_;
    bool is_open_ = false;
    int first_line_ = 0;
    std::int64_t row_bytes_ = 0;
};

/// A spreadsheet's #VALUE! also starts with a hash, as may a whole row's first cell. Neither is a comment.
bool is_comment(const CsvRow& row, std::size_t columns) {
    return row.cells.size() != columns && row.cells.front().starts_with(row.cells.size() == 1 ? "#" : "# ");
}

/// A line that Markdown, psql or mysql draws across a table.
bool is_rule(const std::vector<std::string>& cells) {
    return std::all_of(cells.begin(), cells.end(),
                       [](const std::string& cell) { return cell.find_first_not_of("-:+") == std::string::npos; });
}

/// What psql and mysql print below a table.
bool is_row_count(const std::vector<std::string>& cells) {
    static const Regex count(R"(^(?:\(\d+ rows?\)$|\d+ rows? in set\b))");
    return cells.size() == 1 && count.find(cells.front());
}

}  // namespace

std::optional<CsvHeader> take_csv_header(std::string_view& text, const std::string& file,
                                         const std::function<bool(const CsvRow&)>& is_header) {
    constexpr int most_lines_above_header = 1000;
    for (int line = 1; line <= most_lines_above_header && !text.empty(); ++line) {
        const std::string_view content = take_line(text);
        for (const char separator : {',', ';', '\t', '|'}) {
            RowParser parser(separator, file);
            const CsvRow* row = parser.feed(content, line);
            if (row == nullptr || row->cells.size() < 2 || !is_header(*row)) continue;
            CsvHeader header{*row, separator};
            std::vector<std::string>& names = header.names.cells;
            while (!names.empty() && names.back().empty()) names.pop_back();
            return header;
        }
    }
    return std::nullopt;
}

void read_csv_rows(std::string_view text, const CsvHeader& header, const std::string& file, std::size_t least_cells,
                   const std::function<bool(const CsvRow&)>& visit) {
    const std::vector<std::string>& names = header.names.cells;
    RowParser parser(header.separator, file);
    for (int line = header.names.line + 1; !text.empty(); ++line) {
        const CsvRow* row = parser.feed(take_line(text), line);
        if (row == nullptr) continue;
        const std::vector<std::string>& cells = row->cells;
        if (std::none_of(cells.begin(), cells.end(), is_filled) || is_comment(*row, names.size()) || cells == names)
            continue;
        if (header.separator == '|' && (is_rule(cells) || is_row_count(cells))) continue;
        const bool is_short = cells.size() < least_cells;
        if (is_short ||
            std::any_of(cells.begin() + std::min(std::ssize(names), std::ssize(cells)), cells.end(), is_filled)) {
            throw InputError(fmt::format("{}:{}", file, line),
                             fmt::format("the row has {} but the header has {}", counted(std::ssize(cells), "cell"),
                                         names.size()),
                             is_short ? "give each column a cell, if only an empty one, or remove the row"
                                      : "quote any cell that holds the separator, and write numbers without it");
        }
        if (!visit(*row)) return;
    }
    parser.finish();
}

}  // namespace rankcast
