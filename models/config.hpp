#pragma once

#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/field.hpp"

namespace rankcast {

/// One JSON object of a Hugging Face config. Errors name the file and the key. A null counts as absent.
class Config {
public:
    static Config parse(std::string_view text, const std::string& file);

    /// A copy that has these numbers wherever this lacks the key.
    Config with_defaults(const std::map<std::string, int>& defaults) const;

    /// A copy with the keys of a JSON object in place of its own, as under vLLM's --hf-overrides. A nested config,
    /// such as `text_config`, keeps the keys that are not named. Any other object is replaced whole.
    Config with_overrides(const Field& overrides) const;

    /// A copy with the keys of `other` in place of its own, each replaced whole.
    Config with_keys_of(const Config& other) const;

    bool has(const std::string& key) const;
    /// Families and releases of transformers spell one setting in several ways. The first, if none is there.
    std::string key_among(std::initializer_list<const char*> keys) const;
    bool is_list(const std::string& key) const;
    bool is_section(const std::string& key) const;
    std::vector<std::string> keys() const;
    Config section(const std::string& key) const;
    std::vector<Config> sections(const std::string& key) const;

    /// A positive whole number.
    int size(const std::string& key) const;
    int size_or(const std::string& key, int otherwise) const { return has(key) ? size(key) : otherwise; }
    int integer_or(const std::string& key, int otherwise) const;
    std::vector<int> integers(const std::string& key) const;
    double number(const std::string& key) const;
    bool flag_or(const std::string& key, bool otherwise) const;
    std::string text(const std::string& key) const;
    std::string text_or(const std::string& key, const std::string& otherwise) const {
        return has(key) ? text(key) : otherwise;
    }
    std::vector<std::string> texts(const std::string& key) const;

    std::string as_json() const;

    [[noreturn]] void refuse(const std::string& key, const std::string& problem, const std::string& fix) const;

private:
    struct Object;
    explicit Config(std::shared_ptr<const Object> object) : object_(std::move(object)) {}

    std::shared_ptr<const Object> object_;
};

}  // namespace rankcast
