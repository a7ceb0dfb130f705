#include "deployment/settings/from_launch.hpp"

#include <cstdlib>
#include <filesystem>

#include "base/files.hpp"
#include "base/text.hpp"
#include "deployment/launch/read/server_pair.hpp"
#include "models/load.hpp"

namespace rankcast {
namespace {

/// Only these two variables are taken from our own environment, which need not be the server's.
LaunchSurroundings surroundings_of(const std::string& folder) {
    LaunchSurroundings surroundings;
    surroundings.read_file = [](const std::string& path) {
        // A pipe or a device could keep us waiting.
        std::error_code absent;
        if (!std::filesystem::is_regular_file(path, absent)) return std::optional<std::string>();
        const bool is_empty = std::filesystem::is_empty(path, absent);
        return std::optional(is_empty ? "" : read_text_file(path, limits::other_file_bytes));
    };
    if (const char* home = std::getenv("HOME")) surroundings.variables["HOME"] = home;
    std::error_code gone;
    surroundings.variables["PWD"] = folder.empty() ? std::filesystem::current_path(gone).string()
                                                   : std::filesystem::absolute(folder, gone).string();
    return surroundings;
}

struct LaunchText {
    Field text;
    std::string file_name;  ///< empty for a line that was given as text
};

LaunchText launch_text(const Field& line_or_file) {
    const std::string path = line_or_file.path();
    if (line_or_file.text.empty() || !path_exists(path)) return {line_or_file};
    return {{read_text_file(path, limits::other_file_bytes), printable(path), folder_of(path)},
            std::filesystem::path(path).filename().string()};
}

/// Reads one server's line beside the settings that were given without it.
class LaunchSettings {
public:
    LaunchSettings(Command command, const Settings& given, PoolRole pool)
        : command_(command),
          pool_(pool),
          given_(pool == PoolRole::whole ? given : given.of_pool(pool)),
          source_(given.is_on_command_line(setting::launch) ? Settings::Source::launch_on_command_line
                                                            : Settings::Source::launch_in_file) {}

    LaunchDescription describe(const LaunchText& launch) const {
        const Field& text = launch.text;
        LaunchSurroundings surroundings = surroundings_of(text.folder);
        if (!launch.file_name.empty())
            surroundings.script_name = path_from(surroundings.variables["PWD"], launch.file_name);
        for (const auto& [name, value] : given_.all(setting::env)) {
            refuse_binary(value);
            surroundings.supplied[name] = value.text;
        }
        surroundings.has_experts = [&](const std::optional<Field>& named, const std::optional<Field>& revision) {
            const bool is_launched = named && !is_overridden(setting::model);
            const std::optional<Field> model = is_launched ? named : given_.find(setting::model);
            const bool has_own_revision = is_launched && revision && !is_overridden(setting::revision);
            const ModelSearch search{has_own_revision ? revision : given_.find(setting::revision), is_launched};
            return model && read_source(find_model(*model, search), WeightDtype::bf16).experts > 0;
        };
        surroundings.version_of = [&](const std::string& engine, const std::string& named) {
            const std::optional<Field> version = given_.find(setting::engine_version);
            const bool is_other_engine =
                is_overridden(setting::engine) && name_key(given_[setting::engine].text) != engine;
            if (!version || is_other_engine || (!named.empty() && !is_overridden(setting::engine_version)))
                return named;
            return parse_release(*version).text;
        };
        const bool is_prefill = pool_ == PoolRole::prefill;
        const ServerChoice choice{
            given_.find(is_prefill ? setting::prefill_server : setting::server),
            pool_ == PoolRole::whole ? ServerRole::whole
            : is_prefill             ? ServerRole::prefill
                                     : ServerRole::decode,
            pool_ == PoolRole::whole && row_of(setting::prefill_launch).info.commands.contains(command_)};
        LaunchDescription description = describe_launch(text, surroundings, choice);
        description.is_for_plan = setting::commands::searching.contains(command_);
        return description;
    }

    void add(const LaunchDescription& server, Settings& settings) const {
        for (const auto& [name, expansion] : server.settings.unknown) {
            if (const std::optional<SettingId> target = target_of(name))
                refuse_unknown(expansion, "--" + row_of(*target).name);
        }
        // The version of the line's engine says nothing of another's.
        const bool is_other_engine =
            is_overridden(setting::engine) &&
            name_key(given_[setting::engine].text) != name_key(server.settings.known.at("engine").text);
        for (const auto& [name, value] : server.settings.known) {
            if (is_other_engine && name == row_of(setting::engine_version).name) continue;
            if (const std::optional<SettingId> target = target_of(name)) settings.set(*target, value, source_);
        }
        for (const auto& [name, value] : server.environment.known)
            settings.set(form_of(row_of(setting::env)), value.part(name + "=" + value.text), source_);
        // Even two lines that a flag overrides in everything make two pools.
        if (const SettingId replicas = form_of(row_of(setting::dp));
            pool_ != PoolRole::whole && !settings.has(replicas))
            settings.set(replicas, server.settings.known.at("engine").part("1"), source_);
    }

private:
    bool is_overridden(SettingId setting) const {
        return given_.is_on_command_line(setting) ||
               (given_.has(setting) && source_ == Settings::Source::launch_in_file);
    }

    SettingId form_of(const SettingRow& row) const {
        if (pool_ == PoolRole::whole || !row.info.per_pool) return row.id;
        return pool_ == PoolRole::prefill ? row.prefill_form : row.decode_form;
    }

    /// None if the command has no such setting, or the line's value for it does not count.
    std::optional<SettingId> target_of(const std::string& name) const {
        const Spelling* spelling = find_spelling(command_, name);
        if (spelling == nullptr || is_overridden(spelling->row->id)) return std::nullopt;
        return form_of(*spelling->row);
    }

    Command command_;
    PoolRole pool_;
    Settings given_;
    Settings::Source source_;
};

void add_two_lines(Command command, const LaunchText& launch, Settings& settings) {
    const LaunchSettings of_prefill(command, settings, PoolRole::prefill);
    const LaunchSettings of_decode(command, settings, PoolRole::decode);
    LaunchDescription decode = of_decode.describe(launch);
    LaunchDescription prefill = of_prefill.describe(
        settings.has(setting::prefill_launch) ? launch_text(settings[setting::prefill_launch]) : launch);
    pair_servers(prefill, decode);
    of_prefill.add(prefill, settings);
    of_decode.add(decode, settings);
    settings.set_launch(std::make_shared<const LaunchDescription>(std::move(decode)),
                        std::make_shared<const LaunchDescription>(std::move(prefill)));
}

}  // namespace

void add_launch_lines(Command command, Settings& settings) {
    if (!settings.has(setting::launch)) {
        if (settings.has(setting::prefill_launch))
            settings.refuse(setting::prefill_launch, "the decode server's line is missing",
                            "give it with --launch");
        for (const SettingId choice : {setting::server, setting::prefill_server}) {
            if (settings.has(choice))
                settings.refuse(choice, "there is no file to choose from", "give it with --launch");
        }
        return;
    }
    const LaunchText launch = launch_text(settings[setting::launch]);
    if (settings.has(setting::prefill_launch) || settings.has(setting::prefill_server))
        return add_two_lines(command, launch, settings);
    const LaunchSettings reader(command, settings, PoolRole::whole);
    LaunchDescription server = reader.describe(launch);
    if (server.has_prefill_beside) return add_two_lines(command, launch, settings);
    reader.add(server, settings);
    if (server.role != ServerRole::whole && !settings.has_pools())
        server.warnings.push_back(lone_pool_warning(server.role));
    settings.set_launch(std::make_shared<const LaunchDescription>(std::move(server)), nullptr);
}

}  // namespace rankcast
