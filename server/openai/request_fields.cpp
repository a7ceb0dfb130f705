#include "server/openai/request_fields.hpp"

#include <fmt/format.h>

#include <cmath>

#include "base/error.hpp"
#include "base/json_bounds.hpp"
#include "base/text.hpp"
#include "server/openai/api_error.hpp"

namespace rankcast {

RequestFields RequestFields::parse(std::string_view body) {
    try {
        require_bounded_json(body, "body");
        return {Value::parse(body), ""};
    } catch (const InputError&) {
        throw ApiError(400, "The body's JSON is nested too deeply, or has too many values.");
    } catch (const Value::parse_error& error) {
        throw ApiError(400, fmt::format("The body is not JSON in UTF-8, from byte {}.", error.byte));
    } catch (const Value::out_of_range&) {
        throw ApiError(400, "The body has a number that is too large.");
    }
}

RequestFields::RequestFields(Value object, std::string place)
    : object_(std::move(object)), place_(std::move(place)) {
    if (!object_.is_object())
        throw ApiError(400, fmt::format("{} must be a JSON object.", place_.empty() ? "The body" : place_), place_);
}

void RequestFields::refuse(const std::string& key, const std::string& problem) const {
    throw ApiError(400, fmt::format("{} {}.", name_of(key), problem), name_of(key));
}

RequestFields::Value RequestFields::take(const std::string& key) {
    Value value = std::move(object_[key]);
    object_.erase(key);
    return value;
}

std::optional<bool> RequestFields::flag(const std::string& key) {
    const Value value = take(key);
    if (value.is_null()) return std::nullopt;
    if (!value.is_boolean()) refuse(key, "must be true or false");
    return value.get<bool>();
}

std::optional<std::string> RequestFields::text(const std::string& key) {
    Value value = take(key);
    if (value.is_null()) return std::nullopt;
    if (!value.is_string()) refuse(key, "must be a string");
    return std::move(value.get_ref<std::string&>());
}

std::optional<double> RequestFields::number(const std::string& key, double lowest, double highest) {
    const Value value = take(key);
    if (value.is_null()) return std::nullopt;
    if (!value.is_number() || value.get<double>() < lowest || value.get<double>() > highest)
        refuse(key, fmt::format("must be a number from {} to {}", lowest, highest));
    return value.get<double>();
}

std::optional<std::int64_t> RequestFields::integer(const std::string& key, std::int64_t lowest,
                                                   std::int64_t highest) {
    const Value value = take(key);
    if (value.is_null()) return std::nullopt;
    // Some languages write 16 as 16.0.
    const bool is_whole = value.is_number_float()
                              ? std::abs(value.get<double>()) < 0x1p53 && std::floor(value.get<double>()) == value
                          : value.is_number_unsigned() ? std::in_range<std::int64_t>(value.get<std::uint64_t>())
                                                       : value.is_number();
    if (!is_whole || value.get<std::int64_t>() < lowest || value.get<std::int64_t>() > highest)
        refuse(key, fmt::format("must be a whole number from {} to {}", lowest, highest));
    return value.get<std::int64_t>();
}

std::vector<std::int32_t> RequestFields::token_ids(const std::string& key, const Value& list,
                                                   int vocabulary) const {
    if (!list.is_null() && !list.is_array()) refuse(key, "must be a list of token ids");
    std::vector<std::int32_t> ids;
    ids.reserve(list.size());
    for (const Value& id : list) {
        if (!id.is_number_unsigned() || std::cmp_greater_equal(id.get<std::uint64_t>(), vocabulary))
            refuse(key, fmt::format("must hold token ids from 0 to {}", vocabulary - 1));
        ids.push_back(id.get<std::int32_t>());
    }
    return ids;
}

void RequestFields::drop(const Value& neutral) {
    for (const auto& [key, value] : neutral.items()) {
        if (const auto given = object_.find(key); given != object_.end() && (value.is_null() || *given == value))
            object_.erase(given);
    }
}

void RequestFields::refuse_rest() const {
    for (const auto& [key, value] : object_.items()) {
        constexpr std::size_t most_shown_bytes = 80;
        if (value.empty()) continue;
        const std::string name = name_of(key.substr(0, most_shown_bytes));
        throw ApiError(400,
                       fmt::format("rankcast does not support {} with this value. Leave it out.", in_quotes(name)),
                       name, "unsupported_parameter");
    }
}

}  // namespace rankcast
