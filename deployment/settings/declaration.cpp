#include "deployment/settings/declaration.hpp"

#include <algorithm>
#include <map>

#include "base/text.hpp"

namespace rankcast {
namespace {

std::deque<SettingRow>& declared_rows() {
    static std::deque<SettingRow> rows;
    return rows;
}

SettingRow& add_row(SettingRow row) {
    row.id = {static_cast<int>(declared_rows().size())};
    return declared_rows().emplace_back(std::move(row));
}

SettingId add_pool_form(const SettingRow& shared, const std::string& prefix) {
    SettingRow form{
        .name = prefix + shared.name, .info = shared.info, .syntax = shared.syntax, .shared_form = shared.id};
    for (const std::string_view alias : {shared.info.alias, shared.info.pool_alias}) {
        if (!alias.empty()) form.aliases.push_back(prefix + std::string(alias));
    }
    form.info.per_pool = false;
    // Only these can be told of two pools. `plan` finds its own.
    form.info.commands = {};
    for (const Command command :
         {Command::simulate, Command::check, Command::run, Command::serve, Command::calibrate, Command::validate}) {
        if (shared.info.commands.contains(command)) form.info.commands = form.info.commands + Commands{command};
    }
    return add_row(std::move(form)).id;
}

}  // namespace

SettingId add_setting(const ValueSyntax& syntax, const SettingInfo& info,
                      void (*assign_to_scheduler)(const std::any&, SchedulerConfig&)) {
    SettingRow& row = add_row({.name = std::string(info.name),
                               .info = info,
                               .syntax = syntax,
                               .assign_to_scheduler = assign_to_scheduler});
    if (!info.alias.empty()) row.aliases.emplace_back(info.alias);
    if (!info.default_text.empty())
        row.default_value = syntax.read({std::string(info.default_text), "--" + row.name}, syntax);
    if (row.is_toggle()) row.default_value = false;
    if (info.per_pool) {
        row.prefill_form = add_pool_form(row, "prefill-");
        row.decode_form = add_pool_form(row, "decode-");
    }
    return row.id;
}

const std::deque<SettingRow>& setting_rows() {
    return declared_rows();
}

const SettingRow& row_of(SettingId setting) {
    return declared_rows().at(setting.index);
}

const std::vector<Spelling>& spellings_for(std::optional<Command> command) {
    static std::map<std::optional<Command>, std::vector<Spelling>> by_command;
    std::vector<Spelling>& spellings = by_command[command];
    if (!spellings.empty()) return spellings;
    for (const SettingRow& row : setting_rows()) {
        if (command && !row.info.commands.contains(*command)) continue;
        std::vector<std::string> names = row.aliases;
        names.insert(names.begin(), row.name);
        for (const std::string& name : names) {
            spellings.push_back({name, &row});
            if (row.is_toggle() && !name.starts_with("no-")) spellings.push_back({"no-" + name, &row, true});
        }
    }
    return spellings;
}

const Spelling* find_spelling(std::optional<Command> command, std::string_view name) {
    static std::map<std::optional<Command>, std::map<std::string, const Spelling*>> by_command;
    std::map<std::string, const Spelling*>& by_key = by_command[command];
    if (by_key.empty()) {
        for (const Spelling& spelling : spellings_for(command)) by_key[name_key(spelling.text)] = &spelling;
    }
    const auto found = by_key.find(name_key(name));
    return found == by_key.end() ? nullptr : found->second;
}

const Spelling& spelling_of(std::optional<Command> command, const Field& name, const std::string& dashes) {
    if (const Spelling* spelling = find_spelling(command, name.text)) return *spelling;
    std::vector<std::string> known;
    for (const Spelling& spelling : spellings_for(command)) {
        if (!spelling.negates) known.push_back(dashes + spelling.text);
    }
    name.refuse(dashes.empty() ? "there is no such setting" : "this command has no such flag",
                suggest(name.text, known, "see the command's --help"));
}

}  // namespace rankcast
