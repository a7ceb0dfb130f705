#include "deployment/settings/read.hpp"

#include <fmt/format.h>

#include <set>

#include "base/finding.hpp"
#include "base/yaml.hpp"
#include "deployment/settings/from_launch.hpp"

namespace rankcast {
namespace {

std::string scalar_or_list(const Yaml& value) {
    if (!value.is_list()) return value.field().text;
    std::vector<std::string> items;
    for (const Yaml& item : value.items()) items.push_back(item.field().text);
    return fmt::format("{}", fmt::join(items, ","));
}

/// `{A: 1}` is `A=1`, and `{0: {A: 1}}` is `0:A=1`.
std::vector<Field> assignments_in(const Yaml& map, const std::string& prefix) {
    std::vector<Field> assignments;
    for (const Yaml& pair : map.entries()) {
        if (pair.is_map()) {
            append(assignments, assignments_in(pair, prefix + pair.key() + ":"));
        } else {
            assignments.push_back(pair.with_text(prefix + pair.key() + "=" + scalar_or_list(pair)));
        }
    }
    return assignments;
}

std::vector<Field> values_in(const Yaml& entry, const SettingRow& row) {
    if (row.is_toggle()) return {entry.field()};
    if (!row.info.repeats) return {entry.with_text(scalar_or_list(entry))};
    if (entry.is_map()) return assignments_in(entry, "");
    if (!entry.is_list()) return {entry.field()};
    std::vector<Field> values;
    for (const Yaml& item : entry.items()) values.push_back(item.with_text(scalar_or_list(item)));
    return values;
}

void set_as_spelt(Settings& settings, const Spelling& spelling, const Field& value, Settings::Source source) {
    settings.set(spelling.row->id, spelling.negates ? value.part(value.boolean() ? "false" : "true") : value,
                 source);
}

/// `validate` takes a server's settings only to describe one at --endpoint, but for those that its own engine has.
bool needs_endpoint(Command command, const SettingRow& row, const Settings& settings) {
    namespace section = setting::section;
    const std::array<SettingId, 6> of_this_host{setting::config, setting::model,   setting::topology,
                                                setting::gpu,    setting::profile, setting::json};
    const SettingRow& shared = row_of(row.shared_form.value_or(row.id));
    const bool is_followed_by_trials = shared.info.commands.contains(Command::run) && shapes_trials(shared) &&
                                       shared.id != setting::engine && shared.id != setting::engine_version;
    const bool is_of_server = row.info.commands.contains(Command::simulate) &&
                              row.info.commands.contains(Command::calibrate) && row.info.section != section::load;
    return command == Command::validate && !settings.has(setting::endpoint) && is_of_server &&
           !is_followed_by_trials && std::ranges::count(of_this_host, row.id) == 0;
}

/// `serve` takes the settings of `simulate` and those of `run`, and each back end only its own.
bool needs_other_backend(Command command, const SettingRow& row, const Settings& settings) {
    if (command != Command::serve || row.id == setting::backend ||
        row.shared_form.value_or(row.id) == setting::routing)
        return false;
    const bool is_real = row.info.commands.contains(Command::run);
    const bool is_simulated = row.info.commands.contains(Command::simulate);
    return is_real != is_simulated && is_simulated != (settings.find(setting::backend) == Backend::simulated);
}

void refuse_idle_flags(Command command, const Settings& settings) {
    const bool simulates = settings.find(setting::backend) == Backend::simulated;
    if (simulates && command != Command::serve && settings.is_on_command_line(setting::backend))
        settings.refuse(setting::backend, "only `serve` can be simulated", "give cpu or cuda, or use `simulate`");
    for (const SettingRow& row : setting_rows()) {
        if (!settings.is_on_command_line(row.id) || !needs_other_backend(command, row, settings)) continue;
        if (simulates) settings.refuse(row.id, "this is for the real engine", "leave it out");
        settings.refuse(row.id, "the real engine has no such setting", "add --backend simulated, or leave it out");
    }
}

void read_config_file(Command command, const Yaml& file, Settings& settings) {
    // It decides which other keys count.
    for (const Yaml& entry : file.entries()) {
        const Spelling* spelling = find_spelling(command, entry.key());
        if (spelling == nullptr || spelling->row->id != setting::backend) continue;
        if (command == Command::serve || entry.field().choice<Backend>(backend_names) != Backend::simulated)
            settings.set(setting::backend, entry.field(), Settings::Source::file);
    }
    std::set<const SettingRow*> seen;
    for (const Yaml& entry : file.entries()) {
        // One file can serve every command, so it may hold the others' keys.
        const Spelling& spelling = spelling_of(std::nullopt, entry.with_text(entry.key()), "");
        const SettingRow& row = *spelling.row;
        if (row.id == setting::config) entry.refuse("one file cannot include another", "move its keys here");
        if (!seen.insert(&row).second) entry.refuse("this sets " + row.name + " a second time", "keep one of them");
        // Or a file from someone else could have the user's key sent anywhere.
        if (row.id == setting::endpoint)
            entry.refuse("a file cannot name the server", "give --endpoint on the command line");
        if (!row.info.commands.contains(command) || row.id == setting::backend ||
            needs_endpoint(command, row, settings) || needs_other_backend(command, row, settings))
            continue;
        for (const Field& value : values_in(entry, row))
            set_as_spelt(settings, spelling, value, Settings::Source::file);
    }
}

}  // namespace

bool shapes_trials(const SettingRow& row) {
    namespace section = setting::section;
    const std::array sections{section::layout, section::engine, section::experts, section::memory};
    return std::ranges::count(sections, row.info.section) > 0;
}

Settings read_settings(Command command, const std::vector<WrittenSetting>& given) {
    Settings settings;
    for (const auto& [name, value] : given) {
        const bool is_list = command == Command::sweep && name == row_of(setting::max_concurrency).name;
        set_as_spelt(settings,
                     spelling_of(command, value.part(is_list ? row_of(setting::concurrencies).name : name), "--"),
                     value, Settings::Source::command_line);
    }
    for (const SettingRow& row : setting_rows()) {
        if (settings.has(row.id) && needs_endpoint(command, row, settings))
            settings.refuse(row.id, "this describes a running server", "add --endpoint, or leave it out");
    }
    if (settings.has(setting::config))
        read_config_file(command, Yaml::read(settings[setting::config].path()), settings);
    refuse_idle_flags(command, settings);
    add_launch_lines(command, settings);
    return settings;
}

}  // namespace rankcast
