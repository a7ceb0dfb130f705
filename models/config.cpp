#include "models/config.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/field.hpp"
#include "base/json_bounds.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {

using nlohmann::json;

struct Config::Object {
    std::shared_ptr<const json> document;
    const json* value;
    std::string prefix;  ///< `config.json: ` or `config.json: attn_config.`

    const json& at(const std::string& key) const {
        const auto entry = value->find(key);
        if (entry == value->end() || entry->is_null()) {
            throw InputError(prefix + key, "the key is missing",
                             "use the model's whole config.json, or add the key");
        }
        return *entry;
    }

    const json& list(const std::string& key) const {
        if (!at(key).is_array()) throw InputError(prefix + key, "a list is expected", "write it in [brackets]");
        return at(key);
    }

    Field field(const json& scalar, const std::string& key) const {
        if (scalar.is_structured())
            throw InputError(prefix + key, "a single value is expected", "correct the value");
        return {scalar.is_string() ? scalar.get<std::string>() : scalar.dump(), prefix + key};
    }

    Field field(const std::string& key) const { return field(at(key), key); }

    Config child(const json& object, const std::string& key) const {
        if (!object.is_object()) throw InputError(prefix + key, "an object is expected", "write it in {braces}");
        return Config(std::make_shared<Object>(Object{document, &object, prefix + printable(key) + "."}));
    }
};

namespace {

/// Python writes `Infinity` and `NaN`, which JSON lacks. No key that we read holds one. Lengths are kept, so
/// that error positions stay right.
std::string with_python_floats_nulled(std::string_view original) {
    std::string text(original);
    bool in_string = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        if (text[at] == '"') in_string = !in_string;
        if (in_string && text[at] == '\\') ++at;
        if (in_string) continue;
        for (const std::string_view word : {"-Infinity", "Infinity", "NaN"}) {
            if (text.compare(at, word.size(), word) != 0) continue;
            text.replace(at, word.size(), fmt::format("{:<{}}", word.size() < 4 ? "[]" : "null", word.size()));
        }
    }
    return text;
}

json parse_json(std::string_view text, const std::string& file, const std::string& fix) {
    require_bounded_json(text, file);
    try {
        return json::parse(with_python_floats_nulled(text), nullptr, true, true);
    } catch (const json::exception& error) {
        const std::string_view message = error.what();
        throw InputError(file, "not valid JSON: " + printable(message.substr(message.find("] ") + 2, 300)), fix);
    }
}

/// transformers 5 renamed the first of these to the second, and takes either for the one setting.
void drop_other_rope_key(const json& overrides, json& config) {
    if (overrides.contains("rope_scaling")) config.erase("rope_parameters");
    if (overrides.contains("rope_parameters")) config.erase("rope_scaling");
}

}  // namespace

Config Config::parse(std::string_view text, const std::string& file) {
    const std::string fix = "check that the file is a whole config.json; if it was cut short, download it again";
    const auto document = std::make_shared<const json>(parse_json(text, file, fix));
    if (!document->is_object()) throw InputError(file, "the file does not hold a JSON object", fix);
    return Config(std::make_shared<Object>(Object{document, document.get(), file + ": "}));
}

Config Config::with_defaults(const std::map<std::string, int>& defaults) const {
    const auto filled = std::make_shared<json>(*object_->value);
    for (const auto& [key, value] : defaults) {
        if (!has(key)) (*filled)[key] = value;
    }
    return Config(std::make_shared<Object>(Object{filled, filled.get(), object_->prefix}));
}

Config Config::with_overrides(const Field& overrides) const {
    const std::string fix = R"(write one JSON object, as in '{"max_position_embeddings": 65536}')";
    const json given = parse_json(overrides.text, overrides.place, fix);
    if (!given.is_object()) overrides.refuse("this is not a JSON object", fix);
    const auto merged = std::make_shared<json>(*object_->value);
    drop_other_rope_key(given, *merged);
    for (const auto& [key, value] : given.items()) {
        json& own = (*merged)[key];
        if (own.is_object() && value.is_object() && key.ends_with("_config") && key != "quantization_config") {
            own.update(value, true);
        } else {
            own = value;
        }
    }
    const std::string file = object_->prefix.substr(0, object_->prefix.rfind(':'));
    return Config(std::make_shared<Object>(Object{merged, merged.get(), file + " with " + overrides.place + ": "}));
}

Config Config::with_keys_of(const Config& other) const {
    const auto merged = std::make_shared<json>(*object_->value);
    merged->update(*other.object_->value);
    return Config(std::make_shared<Object>(Object{merged, merged.get(), object_->prefix}));
}

std::string Config::as_json() const {
    return object_->value->dump();
}

bool Config::has(const std::string& key) const {
    return object_->value->contains(key) && !object_->value->at(key).is_null();
}

std::string Config::key_among(std::initializer_list<const char*> keys) const {
    const auto* const found = std::ranges::find_if(keys, [&](const char* key) { return has(key); });
    return found == keys.end() ? *keys.begin() : *found;
}

bool Config::is_list(const std::string& key) const {
    return has(key) && object_->at(key).is_array();
}

bool Config::is_section(const std::string& key) const {
    return has(key) && object_->at(key).is_object();
}

std::vector<std::string> Config::keys() const {
    std::vector<std::string> names;
    for (const auto& entry : object_->value->items()) names.push_back(entry.key());
    return names;
}

Config Config::section(const std::string& key) const {
    return object_->child(object_->at(key), key);
}

std::vector<Config> Config::sections(const std::string& key) const {
    std::vector<Config> children;
    for (const json& item : object_->list(key)) children.push_back(object_->child(item, key));
    return children;
}

int Config::size(const std::string& key) const {
    return object_->field(key).integer(1, limits::tokens);
}

int Config::integer_or(const std::string& key, int otherwise) const {
    return has(key) ? object_->field(key).integer(-1, limits::tokens) : otherwise;
}

std::vector<int> Config::integers(const std::string& key) const {
    std::vector<int> values;
    for (const json& item : object_->list(key))
        values.push_back(object_->field(item, key).integer(0, limits::tokens));
    return values;
}

double Config::number(const std::string& key) const {
    constexpr double largest = 1e12;
    return object_->field(key).number(0, largest);
}

bool Config::flag_or(const std::string& key, bool otherwise) const {
    return has(key) ? object_->field(key).boolean() : otherwise;
}

std::string Config::text(const std::string& key) const {
    return std::string(trimmed(object_->field(key).text));
}

std::vector<std::string> Config::texts(const std::string& key) const {
    std::vector<std::string> values;
    for (const json& item : object_->list(key)) values.push_back(object_->field(item, key).text);
    return values;
}

void Config::refuse(const std::string& key, const std::string& problem, const std::string& fix) const {
    throw InputError(object_->prefix + key, problem, fix);
}

}  // namespace rankcast
