#include "check/readers/trace_line.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/field.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

using simdjson::dom::element;

constexpr std::array<std::string_view, 28> key_names{
    "rank", "op",      "comm",   "count",     "dtype",   "stream",  "peer",  "root",          "seq",       "name",
    "to",   "graph",   "event",  "world",     "version", "stopped", "ranks", "lazy",          "completed", "host",
    "at",   "helpers", "thread", "reduction", "peers",   "what",    "layer", "kernels_before"};

}  // namespace

std::optional<std::size_t> find_word(std::span<const std::string_view> names, std::string_view word) {
    auto found = std::find(names.begin(), names.end(), word);
    if (found == names.end()) {
        const std::string key = name_key(word);
        found = std::find_if(names.begin(), names.end(), [&](std::string_view name) {
            return !key.empty() && key[0] == name[0] && name_key(name) == key;
        });
    }
    return found == names.end() ? std::nullopt : std::optional<std::size_t>(found - names.begin());
}

void TraceLine::parse(std::string_view text, int origin) {
    origin_ = origin;
    present_ = 0;
    simdjson::dom::object object;
    if (const simdjson::error_code error = parser_.parse(text.data(), text.size()).get(object)) {
        if (error == simdjson::UTF8_ERROR) refuse("the line is not UTF-8", "save the file as UTF-8 text");
        const bool is_cut_off = text.starts_with('{') && !text.ends_with('}') && !text.ends_with("},");
        refuse(fmt::format("{} is {}", in_quotes(text), is_cut_off ? "cut off" : "not one JSON object"),
               "write one whole object on each line, with its keys in double quotes and no comma after it");
    }
    for (const auto [word, content] : object) {
        if (ignored_keys_.contains(word)) continue;
        const std::optional<std::size_t> index = find_word(key_names, word);
        if (!index) ignored_keys_.emplace(word, origin);
        if (!index || content.is_null()) continue;
        const auto key = static_cast<TraceKey>(*index);
        if (has(key)) refuse(in_quotes(word) + " is given twice", "keep one");
        present_ |= bit(key);
        values_[*index] = content;
    }
}

void TraceLine::require(TraceKey key) const {
    if (!has(key)) refuse(fmt::format("the line has no \"{}\"", name_in(key_names, key)), "add it");
}

element TraceLine::value(TraceKey key) const {
    require(key);
    return values_[static_cast<std::size_t>(key)];
}

std::int64_t TraceLine::integer_in(element element, TraceKey key, std::int64_t lowest, std::int64_t highest) const {
    std::optional<std::int64_t> number;
    if (element.is_int64()) {
        number = element.get_int64().value();
    } else {
        number = element.is_string() ? parse_integer(element.get_string().value())
                                     : parse_integer(simdjson::minify(element));
    }
    if (number && *number >= lowest && *number <= highest) return *number;
    refuse(fmt::format("{} {} is {}", name_in(key_names, key), in_quotes(simdjson::minify(element)),
                       number ? "out of range" : "not a whole number"),
           fmt::format("give a whole number from {} to {}", lowest, highest));
}

std::int64_t TraceLine::integer(TraceKey key, std::int64_t lowest, std::int64_t highest) const {
    return integer_in(value(key), key, lowest, highest);
}

std::vector<int> TraceLine::integers(TraceKey key, int lowest, int highest) const {
    simdjson::dom::array list;
    if (value(key).get(list) != simdjson::SUCCESS)
        refuse(name_in(key_names, key) + " is not a list", "write it as [0, 1]");
    std::vector<int> numbers;
    for (const element item : list) numbers.push_back(static_cast<int>(integer_in(item, key, lowest, highest)));
    return numbers;
}

bool TraceLine::boolean(TraceKey key) const {
    if (value(key).is_bool()) return value(key).get_bool().value();
    return Field{name(key), origins_.place(origin_) + ": " + name_in(key_names, key)}.boolean();
}

std::string TraceLine::name_in_value(element element, TraceKey key) const {
    if (element.is_string()) {
        if (const std::string_view text = trimmed(element.get_string().value()); !text.empty())
            return std::string(text);
    } else if (element.is_uint64()) {
        return std::to_string(element.get_uint64().value());
    } else if (const std::optional<std::int64_t> number = parse_integer(simdjson::minify(element))) {
        return std::to_string(*number);
    }
    refuse(fmt::format("{} {} is not a name", name_in(key_names, key), in_quotes(simdjson::minify(element))),
           "give a string or a whole number");
}

std::string TraceLine::name(TraceKey key) const {
    return name_in_value(value(key), key);
}

std::vector<std::string> TraceLine::names(TraceKey key) const {
    simdjson::dom::array list;
    if (value(key).get(list) != simdjson::SUCCESS) return {name(key)};
    std::vector<std::string> all;
    for (const element item : list) all.push_back(name_in_value(item, key));
    return all;
}

void TraceLine::refuse(const std::string& problem, const std::string& fix) const {
    throw InputError(origins_.place(origin_), problem, fix);
}

std::vector<Finding> TraceLine::warnings() const {
    constexpr std::size_t most_warnings = 10;
    std::vector<Finding> warnings;
    for (const auto& [word, origin] : ignored_keys_) {
        if (warnings.size() == most_warnings) break;
        warnings.push_back({"key-ignored", Severity::warning,
                            fmt::format("{}: the key {} means nothing here, and is ignored", origins_.place(origin),
                                        in_quotes(word)),
                            suggest(word, {key_names.begin(), key_names.end()}, "leave it out, or leave it be")});
    }
    return warnings;
}

}  // namespace rankcast
