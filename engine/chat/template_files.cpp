#include "engine/chat/template_files.hpp"

#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/json_bounds.hpp"
#include "base/units.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

using nlohmann::json;

constexpr std::int64_t max_template_bytes = mebibyte;
constexpr std::int64_t max_settings_bytes = 16 * mebibyte;
constexpr const char* damaged_file_fix = "use the model's own file, whole; if this is it, download it again";
constexpr const char* no_default_fix = "save the one that you want as chat_template.jinja in the model's folder";

/// An empty object if there is no such file.
json read_json_object(const std::string& path) {
    if (!path_exists(path)) return json::object();
    const std::string text = read_input_file(path, max_settings_bytes);
    require_bounded_json(text, path);
    json object = json::parse(text, nullptr, false);
    if (!object.is_object()) throw InputError(path, "it is not a JSON object", damaged_file_fix);
    return object;
}

TemplateSource read_template_file(const std::string& path) {
    // Python keeps a byte-order mark, and so it reaches the prompt.
    std::string text = read_file_bytes(path, max_template_bytes);
    try {
        static_cast<void>(json(text).dump());
    } catch (const json::type_error&) {
        throw InputError(path, "it is not UTF-8 text", damaged_file_fix);
    }
    return {std::move(text), path + ":"};
}

std::optional<TemplateSource> template_in_own_file(const std::string& folder) {
    const std::string named_folder = path_from(folder, "additional_chat_templates");
    for (const std::string& path : {named_folder + "/default.jinja", path_from(folder, "chat_template.jinja")})
        if (path_exists(path)) return read_template_file(path);
    std::error_code absent;
    for (const auto& entry : std::filesystem::directory_iterator(named_folder, absent))
        if (entry.path().extension() == ".jinja")
            throw InputError(named_folder, "no chat template is named 'default'", no_default_fix);
    return std::nullopt;
}

const json& member(const json& object, const char* key) {
    static const json absent;
    return object.contains(key) ? object[key] : absent;
}

std::optional<TemplateSource> template_in_config(const json& config, const std::string& path) {
    const json& given = member(config, "chat_template");
    if (given.is_null()) return std::nullopt;
    const json* chosen = given.is_object() ? &member(given, "default") : &given;
    if (given.is_array())
        for (const json& named : given)
            if (member(named, "name") == "default") chosen = &member(named, "template");
    if (!chosen->is_string())
        throw InputError(path, "chat_template is not a string, and has no template named 'default'",
                         no_default_fix);
    std::string text = chosen->get<std::string>();
    if (std::ssize(text) > max_template_bytes)
        throw InputError(path, "chat_template is past the limit of 1 MiB", damaged_file_fix);
    return TemplateSource{std::move(text), path + ": chat_template, line "};
}

void add_special_tokens(const json& settings, bool needs_type, Variables& tokens) {
    const auto add = [&](const std::string& name, const json& token) {
        const bool is_described = token.is_object() && (!needs_type || member(token, "__type") == "AddedToken");
        const json& content = is_described ? member(token, "content") : token;
        if (content.is_string()) tokens[name] = text_value(content.get<std::string>());
        if (token.is_null()) tokens.erase(name);
    };
    for (const auto& [name, token] : settings.items())
        if (is_among(name, "bos_token eos_token unk_token pad_token sep_token cls_token mask_token") ||
            (name.ends_with("_token") && !tokens.contains(name)))
            add(name, token);
    if (const json& extra = member(settings, "extra_special_tokens"); extra.is_object())
        for (const auto& [name, token] : extra.items()) add(name, token);
}

Variables special_tokens_of(const std::string& folder, const json& config) {
    // Each of the tokenizer classes in `transformers` has its own defaults for these.
    Variables tokens;
    for (const char* name : {"bos_token", "eos_token", "unk_token", "pad_token"})
        tokens[name] = {Kind::unstated_token};
    add_special_tokens(config, true, tokens);
    if (!config.contains("added_tokens_decoder"))
        add_special_tokens(read_json_object(path_from(folder, "special_tokens_map.json")), false, tokens);
    return tokens;
}

}  // namespace

std::optional<TemplateSource> find_template(const std::string& model_folder) {
    const std::string config_path = path_from(model_folder, "tokenizer_config.json");
    const json config = read_json_object(config_path);
    std::optional<TemplateSource> source = template_in_own_file(model_folder);
    if (!source) source = template_in_config(config, config_path);
    if (source) source->special_tokens = special_tokens_of(model_folder, config);
    return source;
}

}  // namespace rankcast::jinja
