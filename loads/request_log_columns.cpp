#include "loads/request_log_columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace rankcast {
namespace {

using Names = std::vector<std::string>;
using Column = RequestLogColumns::Column;

struct Dialect {
    const char* arrival;
    const char* prompt;
    const char* output;
    double arrival_unit_s;
};

constexpr double mooncake_unit_s = 1 / ms_per_second;
constexpr std::array<Dialect, 6> dialects{{
    {"TIMESTAMP", "ContextTokens", "GeneratedTokens", 0},          // Azure
    {"arrived_at", "num_prefill_tokens", "num_decode_tokens", 1},  // Vidur
    {"timestamp", "input_length", "output_length", mooncake_unit_s},
    {"Timestamp", "Request tokens", "Response tokens", 1},   // BurstGPT
    {"timestamp", "prompt_tokens", "completion_tokens", 0},  // the `usage` of two common APIs
    {"timestamp", "input_tokens", "output_tokens", 0},
}};

constexpr const char* columns_example = "--columns input=NAME,output=NAME,arrival=NAME:s";

/// A key keeps only ASCII letters and digits, so a name with others must be written as it is.
bool is_same_name(const std::string& name, const std::string& wanted) {
    const bool is_ascii =
        std::all_of(wanted.begin(), wanted.end(), [](unsigned char letter) { return letter < 0x80; });
    const std::string key = name_key(wanted);
    return is_ascii && !key.empty() ? name_key(name) == key : lower_case(trimmed(name)) == lower_case(wanted);
}

bool has_name(const Names& names, const std::string& wanted) {
    return std::any_of(names.begin(), names.end(),
                       [&](const std::string& name) { return is_same_name(name, wanted); });
}

Column column_named(const Names& names, const std::string& wanted, const std::string& place) {
    std::vector<Column> found;
    Names shown;
    for (std::size_t index = 0; index < names.size(); ++index) {
        if (is_same_name(names[index], wanted)) found.push_back({index, printable(names[index])});
        shown.push_back(in_quotes(names[index]));
    }
    if (found.size() == 1) return found.front();
    if (!found.empty())
        throw InputError(place, "two columns are named " + in_quotes(wanted), "remove or rename one");
    throw InputError(place,
                     fmt::format("there is no column {}, only {}", in_quotes(wanted),
                                 in_quotes(fmt::format("{}", fmt::join(names, ", ")))),
                     suggest(wanted, shown, fmt::format("say which is which, as in {}", columns_example)));
}

}  // namespace

ColumnFinder::ColumnFinder(const std::optional<Field>& choice) {
    if (!choice) return;
    const std::array roles{&prompt_, &output_, &arrival_, &conversation_};
    for (const std::string& item : split(choice->text, ',')) {
        const std::size_t equals = item.find('=');
        if (equals == std::string::npos || equals + 1 == item.size())
            choice->refuse(in_quotes(item) + " does not name a column",
                           fmt::format("write it as in {}", columns_example));
        const Field role = choice->part(item.substr(0, equals));
        std::optional<std::string>& name = *roles.at(role.index_in({"input", "output", "arrival", "conversation"}));
        if (name) choice->refuse(in_quotes(role.text) + " is given twice", "keep one of them");
        name = trimmed(item.substr(equals + 1));
    }
    if (arrival_) read_arrival(choice->part(*arrival_));
}

void ColumnFinder::read_arrival(const Field& column) {
    constexpr double seconds_per_day = 86400;
    const std::map<std::string, double> units_s{{"days", seconds_per_day},
                                                {"s", 1},
                                                {"ms", 1 / ms_per_second},
                                                {"us", seconds_per_us},
                                                {"ns", seconds_per_ns}};
    ignores_arrivals_ = lower_case(column.text) == "none";
    const std::size_t colon = column.text.rfind(':');
    if (colon == std::string::npos) return;
    const auto unit = units_s.find(lower_case(trimmed(column.text.substr(colon + 1))));
    if (unit == units_s.end())
        column.refuse(in_quotes(column.text.substr(colon + 1)) + " is not a unit of time",
                      "write days, s, ms, us or ns");
    arrival_ = trimmed(column.text.substr(0, colon));
    arrival_unit_s_ = unit->second;
}

bool ColumnFinder::knows_any(const Names& names) const {
    return std::any_of(dialects.begin(), dialects.end(), [&](const Dialect& dialect) {
        return has_name(names, prompt_.value_or(dialect.prompt)) ||
               has_name(names, output_.value_or(dialect.output));
    });
}

bool ColumnFinder::knows_both(const Names& names) const {
    return std::any_of(dialects.begin(), dialects.end(), [&](const Dialect& dialect) {
        return has_name(names, prompt_.value_or(dialect.prompt)) &&
               has_name(names, output_.value_or(dialect.output));
    });
}

RequestLogColumns ColumnFinder::find(const Names& names, const std::string& place) const {
    const auto known_names = [&](const Dialect& dialect) {
        return std::pair(
            has_name(names, prompt_.value_or(dialect.prompt)) + has_name(names, output_.value_or(dialect.output)),
            has_name(names, dialect.arrival));
    };
    const Dialect& dialect =
        *std::max_element(dialects.begin(), dialects.end(),
                          [&](const Dialect& a, const Dialect& b) { return known_names(a) < known_names(b); });
    RequestLogColumns columns{column_named(names, prompt_.value_or(dialect.prompt), place),
                              column_named(names, output_.value_or(dialect.output), place)};
    if (columns.prompt.index == columns.output.index)
        throw InputError(place, in_quotes(columns.prompt.name) + " would be both the input and the output",
                         "name two columns with --columns");
    if (conversation_) columns.conversation = column_named(names, *conversation_, place);
    columns.may_have_unread_times = !arrival_ && !has_name(names, dialect.arrival);
    if (ignores_arrivals_ || columns.may_have_unread_times) return columns;
    columns.arrival = column_named(names, arrival_.value_or(dialect.arrival), place);
    // A unit goes with a whole set of names: `timestamp` alone is in seconds in one log and milliseconds in
    // another.
    const bool is_dialect = is_same_name(columns.prompt.name, dialect.prompt) &&
                            is_same_name(columns.output.name, dialect.output) &&
                            is_same_name(columns.arrival->name, dialect.arrival);
    const bool takes_usual_unit = arrival_unit_s_ == 0 && is_dialect;
    columns.arrival_unit_s = takes_usual_unit ? dialect.arrival_unit_s : arrival_unit_s_;
    columns.has_usual_unit = takes_usual_unit && dialect.arrival_unit_s > 0;
    columns.has_unit_of_mooncake = takes_usual_unit && dialect.arrival_unit_s == mooncake_unit_s;
    return columns;
}

}  // namespace rankcast
