#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace rankcast {

/// A JSON object of a request, from which each field is taken as it is read. A null counts as absent. Whatever is
/// wrong throws `ApiError`.
class RequestFields {
public:
    /// Its keys are in a tree: a list of them would take quadratic time to fill.
    using Value = nlohmann::json;

    static RequestFields parse(std::string_view body);
    /// `place` is where it stands in the request, as in `messages[2]`.
    RequestFields(Value object, std::string place);

    Value take(const std::string& key);
    std::optional<bool> flag(const std::string& key);
    std::optional<std::string> text(const std::string& key);
    std::optional<double> number(const std::string& key, double lowest, double highest);
    std::optional<std::int64_t> integer(const std::string& key, std::int64_t lowest, std::int64_t highest);
    std::vector<std::int32_t> token_ids(const std::string& key, const Value& list, int vocabulary) const;

    /// Takes each field that has the value which `neutral` has for it, or any value if that is null.
    void drop(const Value& neutral);
    /// Refuses the first that is left, unless it is an empty list or object.
    void refuse_rest() const;
    [[noreturn]] void refuse(const std::string& key, const std::string& problem) const;

private:
    std::string name_of(const std::string& key) const { return place_.empty() ? key : place_ + "." + key; }

    Value object_;
    std::string place_;
};

}  // namespace rankcast
