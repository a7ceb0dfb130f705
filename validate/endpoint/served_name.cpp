#include "validate/endpoint/served_name.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "base/text.hpp"
#include "deployment/launch/line_values.hpp"

namespace rankcast {
namespace {

std::vector<ServedName> ask_for_models(EndpointConnection& connection, const Field& url) {
    const HttpOutcome outcome = connection.get("/v1/models");
    if (outcome.status == 0)
        url.refuse("the server cannot be reached: " + outcome.fault,
                   "check the URL, and that the server has started");
    if (outcome.status == 401 || outcome.status == 403)
        url.refuse(fmt::format("the server refuses with status {}", outcome.status),
                   "put its key in OPENAI_API_KEY");
    const auto list = nlohmann::json::parse(outcome.body, nullptr, false);
    std::vector<ServedName> models;
    for (const nlohmann::json& entry :
         outcome.status == 200 && list.contains("data") ? list["data"] : nlohmann::json()) {
        // A LoRA adapter is listed with its base model as its parent.
        if (!entry.contains("id") || !entry["id"].is_string() || !entry.value("parent", nlohmann::json()).is_null())
            continue;
        ServedName& model = models.emplace_back(ServedName{entry["id"]});
        const auto root = entry.value("root", nlohmann::json());
        model.root = root.is_string() ? root.get<std::string>() : model.id;
        if (const auto tokens = entry.value("max_model_len", nlohmann::json());
            tokens.is_number_unsigned() && tokens < limits::tokens)
            model.context_tokens = tokens;
    }
    if (models.empty()) {
        url.refuse(fmt::format("/v1/models answers with status {} and lists no model", outcome.status),
                   "give the URL of an OpenAI-compatible server itself; redirects are not followed");
    }
    return models;
}

ServedName pick_listed(EndpointConnection& connection, const Settings& settings, const Setup& described) {
    const std::vector<ServedName> models = ask_for_models(connection, settings[setting::endpoint]);
    const std::optional<Field> given = settings.find(setting::served_model_name);
    const std::vector<std::string> names = given ? std::vector{given->text} : served_model_names(described);
    const auto named = std::ranges::find_first_of(models, names, {}, &ServedName::id);
    if (named != models.end()) return *named;
    if (!given && std::ranges::count(models, models.front().root, &ServedName::root) == std::ssize(models))
        return models.front();
    std::vector<std::string> ids(models.size());
    std::ranges::transform(models, ids.begin(), &ServedName::id);
    given.value_or(settings[setting::endpoint])
        .refuse("the server lists " + connection.fit_to_print(fmt::format("{}", fmt::join(ids, ", "))),
                "choose one with --served-model-name");
}

/// A local copy is usually in a folder of the model's name, or in the Hugging Face cache's.
bool has_name_of(const std::string& root, const std::string& model) {
    const std::string name = name_key((std::filesystem::path(model) / "").parent_path().filename().string());
    return std::ranges::any_of(split_at_any(root, "/"),
                               [&](const std::string& part) { return name_key(part).ends_with(name); });
}

}  // namespace

ServedName choose_model(EndpointConnection& connection, const Settings& settings, const Setup& described,
                        std::vector<Finding>& findings) {
    ServedName served = pick_listed(connection, settings, described);
    const std::string& model = described.settings[setting::model].text;
    const bool shows_only_an_alias =
        served.root == served.id && (settings.has(setting::served_model_name) ||
                                     std::ranges::count(served_model_names(described), served.id) > 0);
    if (!shows_only_an_alias && !has_name_of(served.root, model)) {
        findings.push_back({"other-model", Severity::warning,
                            fmt::format("The server runs {}, and the predictions are for {}",
                                        connection.fit_to_print(served.root), printable(model)),
                            "if they are not the same model, give the server's own --launch"});
    }
    return served;
}

}  // namespace rankcast
