#include "loads/arrival_times.hpp"

#include <date/date.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>

#include "base/error.hpp"
#include "base/regex.hpp"
#include "base/text.hpp"
#include "base/written_numbers.hpp"

namespace rankcast {
namespace {

using std::chrono::nanoseconds;
using Formats = std::initializer_list<const char*>;
constexpr const char* digits = "0123456789";
constexpr const char* date_fix = "write it with the year first, as in 2023-11-16 18:15:46.68";

struct Parsed {
    date::fields<nanoseconds> fields;
    std::chrono::minutes zone{0};
};

std::optional<Parsed> parse_as(const std::string& text, const char* format) {
    std::istringstream stream(text);
    Parsed parsed;
    date::from_stream(stream, format, parsed.fields, static_cast<std::string*>(nullptr), &parsed.zone);
    return stream && stream.peek() == EOF ? std::optional(parsed) : std::nullopt;
}

std::optional<std::int64_t> day_ns(const std::string& text, Formats formats) {
    constexpr date::year earliest{1970};
    constexpr date::year latest{2200};
    for (const char* format : formats) {
        const std::optional<Parsed> parsed = parse_as(text, format);
        if (!parsed) continue;
        const date::year_month_day day = parsed->fields.ymd;
        if (day.ok() && day.year() >= earliest && day.year() <= latest)
            return nanoseconds(date::sys_days(day).time_since_epoch()).count();
    }
    return std::nullopt;
}

/// With the day first, and with the month first. A year in front, a month's name, or points leave no doubt.
std::array<std::optional<std::int64_t>, 2> readings_of_day(std::string text) {
    const bool has_points = text.find('.') != std::string::npos;
    if (text.ends_with('T')) text.pop_back();
    std::replace_if(
        text.begin(), text.end(),
        [](char letter) { return std::string_view("-/.,").find(letter) != std::string_view::npos; }, ' ');
    text = trimmed(text);
    if (const auto day = day_ns(text, {"%Y %m %d", "%d %b %Y", "%b %d %Y", "%a %d %b %Y", "%a %b %d %Y"}))
        return {day, day};
    return {day_ns(text, {"%d %m %Y"}), day_ns(text, {has_points ? "%d %m %Y" : "%m %d %Y"})};
}

std::optional<std::int64_t> time_of_day_ns(std::string text) {
    std::replace(text.begin(), text.end(), ',', '.');
    // Otherwise the library reads seconds with no digit as 0, or converts seconds that it never read.
    static const Regex clock(R"(^\d\d?:\d\d?:\d)");
    if (!clock.find(text)) return std::nullopt;
    // It would also negate its mark for "no zone", which overflows, where a minus has too few digits after it.
    const std::size_t minus = text.find('-');
    const std::size_t zone_digits =
        minus == std::string::npos ? 2
                                   : std::min(text.find_first_not_of(digits, minus + 1), text.size()) - minus - 1;
    if (zone_digits == 0) return std::nullopt;
    for (const char* format :
         {"%T", "%T %Ez", zone_digits > 1 ? "%T %z" : "%T", "%TZ", "%T UTC", "%T GMT", "%I:%M:%S %p"}) {
        const std::optional<Parsed> parsed = parse_as(text, format);
        if (parsed && parsed->fields.tod.in_conventional_range())
            return (parsed->fields.tod.to_duration() - parsed->zone).count();
    }
    return std::nullopt;
}

/// Go writes `+0100 CET m=+0.5` after a time, Java `+01:00[Europe/Paris]` and JavaScript `GMT+0100 (Central...)`.
/// The offset says it all.
std::string without_zone_name(std::string time) {
    static const Regex named(R"(^(?<time>[\d:.,]+ ?)(?:GMT|UTC)?(?<offset>[+-]\d\d:?\d\d|Z))"
                             R"((?: (?:[A-Za-z]{1,6}|[+-]\d{2,4})(?: m=[+-][\d.]+)?|\[[\w/+-]+\]| \([^()]+\))?$)");
    if (time.find_first_of(" [") == std::string::npos) return time;
    const std::optional<RegexMatch> match = named.find(time);
    return match ? std::string(trimmed((*match)["time"])).append((*match)["offset"]) : time;
}

std::string unit_fix(const std::string& column) {
    return fmt::format(
        "give the unit with --columns {} (or :ms, :us, :ns, or :days for a spreadsheet's serial dates)",
        shell_word("arrival=" + column + ":s"));
}

/// What the last digit of a number such as 1.74229E+09 is worth; 0 for one with no exponent.
double last_digit_worth(std::string_view number) {
    const std::size_t mark = number.find_first_of("eE");
    if (mark == std::string_view::npos) return 0;
    const std::size_t point = number.find_first_of(".,");
    const std::size_t decimals = point < mark ? mark - point - 1 : 0;
    std::string_view exponent = number.substr(mark + 1);
    if (exponent.starts_with('+')) exponent.remove_prefix(1);
    return std::pow(10.0, parse_number(exponent).value_or(0) - static_cast<double>(decimals));
}

}  // namespace

ArrivalTimes::Readings ArrivalTimes::read_number(const Field& cell, double unit_s,
                                                 const std::string& column) const {
    constexpr double latest_s = 1e10;
    Readings readings = readings_of_number(cell.text, separator_);
    if (!readings[0] && !readings[1])
        cell.refuse(in_quotes(cell.text) + " is neither a number nor a date with a time",
                    "write a plain number, or a date such as 2023-11-16 18:15:46.68");
    if (unit_s == 0)
        cell.refuse(in_quotes(cell.text) + " is not a date, and a number's unit is not known", unit_fix(column));
    for (std::optional<double>& time : readings) {
        if (time) time = *time >= 0 && *time * unit_s <= latest_s ? std::optional(*time * unit_s) : std::nullopt;
    }
    if (!readings[0] && !readings[1])
        cell.refuse(fmt::format("{} is not a time from 0 to {:g} seconds", in_quotes(cell.text), latest_s),
                    "correct it, or " + unit_fix(column));
    return readings;
}

ArrivalTimes::Readings ArrivalTimes::read_date(const Field& cell) {
    const std::string text(trimmed(cell.text));
    const std::size_t hour = text.find_last_not_of(digits, text.find(':') - 1) + 1;
    if (text.compare(0, hour, last_day_text_) != 0) {
        last_day_text_ = text.substr(0, hour);
        last_day_ns_ = readings_of_day(last_day_text_);
    }
    const std::optional<std::int64_t> time_ns = time_of_day_ns(without_zone_name(text.substr(hour)));
    if (!time_ns || (!last_day_ns_[0] && !last_day_ns_[1]))
        cell.refuse(in_quotes(cell.text) + " is not a date with its whole year and a time with its seconds",
                    date_fix);
    Readings readings;
    for (std::size_t way = 0; way < readings.size(); ++way) {
        const std::optional<std::int64_t> day = last_day_ns_[way];
        if (!day) continue;
        // Counted from the first, so that a double keeps every digit.
        const std::int64_t start_ns = first_date_ns_[way].value_or(*day + *time_ns);
        first_date_ns_[way] = start_ns;
        readings[way] = std::chrono::duration<double>(nanoseconds(*day + *time_ns - start_ns)).count();
    }
    return readings;
}

void ArrivalTimes::Ends::widen(double time_s, const Field& cell) {
    if (time_s < earliest_s) {
        earliest_s = time_s;
        earliest = cell;
    }
    if (time_s > latest_s) {
        latest_s = time_s;
        latest = cell;
    }
}

void ArrivalTimes::add(const Field& cell, double unit_s, const std::string& column) {
    constexpr std::size_t longest_time = 100;
    if (cell.text.size() > longest_time)
        cell.refuse(in_quotes(cell.text) + " is not a time",
                    "name the column of times with --columns arrival=NAME");
    const bool is_date = cell.text.find(':') != std::string::npos;
    const Readings readings = is_date ? read_date(cell) : read_number(cell, unit_s, column);
    for (std::size_t way = 0; way < readings.size(); ++way) {
        const std::optional<double> time_s = readings[way];
        holds_[way] = holds_[way] && time_s;
        if (!holds_[way] || !time_s) continue;
        times_s_[way].push_back(*time_s);
        ends_[way].widen(*time_s, cell);
    }
    if ((!holds_[0] && !holds_[1]) || are_dates_.value_or(is_date) != is_date)
        cell.refuse(in_quotes(cell.text) + " is in a different format from the times above it",
                    "write all times in one format");
    are_dates_ = is_date;
    finest_step_s_ = std::min(finest_step_s_, is_date ? 0 : last_digit_worth(trimmed(cell.text)) * unit_s);
    if (!first_doubt_ && readings[0] != readings[1]) first_doubt_ = cell;
}

void ArrivalTimes::refuse_rounded_times() const {
    // Many logs have only whole seconds.
    constexpr double coarsest_step_s = 2;
    if (finest_step_s_ < coarsest_step_s) return;
    std::vector<double> times_s = times_s_[holds_[0] ? 0 : 1];
    std::ranges::sort(times_s);
    if (std::ranges::adjacent_find(times_s) == times_s.end()) return;
    earliest().refuse(
        fmt::format("times such as {} are rounded to {:g} seconds, as a spreadsheet does when it saves long "
                    "numbers, so they cannot tell the rows apart",
                    in_quotes(earliest().text), finest_step_s_),
        "use the original log, or format the column as a number with all its digits before you save it");
}

std::vector<double> ArrivalTimes::finish() {
    refuse_rounded_times();
    if (holds_[0] && holds_[1] && first_doubt_) {
        first_doubt_->refuse(
            in_quotes(first_doubt_->text) +
                (are_dates() ? " may have the day or the month first" : " may have decimals or thousands") +
                ", and no row shows which",
            are_dates() ? date_fix : ambiguous_number_fix);
    }
    return std::move(times_s_[holds_[0] ? 0 : 1]);
}

void refuse_serial_days(const std::vector<double>& times_s, double unit_s, const std::string& column,
                        const std::string& place) {
    // A spreadsheet counts days from 1899. Seconds can lie in that range too, but seldom come so thick.
    constexpr double year_2000 = 36526;
    constexpr double year_2100 = 73051;
    constexpr double longest_mean_gap = 0.05;
    const auto [first, last] = std::ranges::minmax(times_s);
    if (first / unit_s < year_2000 || last / unit_s > year_2100 || first == last ||
        (last - first) / unit_s > longest_mean_gap * static_cast<double>(times_s.size()))
        return;
    throw InputError(place,
                     fmt::format("the times, from {} on, look like a spreadsheet's serial dates, which count days",
                                 static_cast<int>(first / unit_s)),
                     fmt::format("if they are, add --columns {}; if not, give their unit there as :s or :ms",
                                 shell_word("arrival=" + column + ":days")));
}

}  // namespace rankcast
