#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

using TableRow = std::vector<std::string>;

/// Columns padded to line up. `alignment` has `l` or `r` for each column.
std::string format_table(std::string_view alignment, const std::vector<TableRow>& rows,
                         std::string_view indent = "");

/// A measured quantity with about three significant digits and no exponent: 0.0123, 12.3, 12,345.
std::string rounded(double value);

/// A fraction as `12.3%`.
std::string percent(double fraction);

}  // namespace rankcast
