#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/field.hpp"

namespace rankcast {

/// Which of a row's cells hold what.
struct RequestLogColumns {
    struct Column {
        std::size_t index = 0;
        std::string name;
    };

    Column prompt;
    Column output;
    std::optional<Column> arrival;
    std::optional<Column> conversation;
    double arrival_unit_s = 0;           ///< 0 if it is not known, so that only dates can be read
    bool has_usual_unit = false;         ///< of these names, and not one that the user gave
    bool has_unit_of_mooncake = false;   ///< whose names other logs use too, with other units
    bool may_have_unread_times = false;  ///< there is no `arrival`, and the user did not say so
};

/// Finds the columns that `--columns` names, and the others by their usual names.
class ColumnFinder {
public:
    explicit ColumnFinder(const std::optional<Field>& choice);

    /// Whether any of `names` is that of a count of tokens.
    bool knows_any(const std::vector<std::string>& names) const;
    /// Whether they name both counts.
    bool knows_both(const std::vector<std::string>& names) const;

    /// `place` is blamed for a column that is missing or doubled.
    RequestLogColumns find(const std::vector<std::string>& names, const std::string& place) const;

private:
    void read_arrival(const Field& column);

    std::optional<std::string> prompt_;
    std::optional<std::string> output_;
    std::optional<std::string> arrival_;
    std::optional<std::string> conversation_;
    double arrival_unit_s_ = 0;
    bool ignores_arrivals_ = false;
};

}  // namespace rankcast
