#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

struct CsvRow {
    int line = 0;  ///< where the row ends
    std::vector<std::string> cells;
};

/// Calls `visit` with each row that has a non-empty cell, until it returns false.
/// `text` starts at line `first_line` of `file`.
void read_csv(std::string_view text, char separator, const std::string& file, int first_line,
              const std::function<bool(const CsvRow&)>& visit);

}  // namespace rankcast
