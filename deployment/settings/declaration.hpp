#pragma once

#include <any>
#include <array>
#include <deque>
#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/field.hpp"

/// What the table of settings is written in.
namespace rankcast {

struct SchedulerConfig;

enum class Command { plan, sweep, simulate, check, run, serve, calibrate, validate, topology, list };
inline constexpr std::array<std::string_view, 10> command_names{
    "plan", "sweep", "simulate", "check", "run", "serve", "calibrate", "validate", "topology", "list"};

class Commands {
public:
    constexpr Commands(std::initializer_list<Command> commands = {}) {
        for (const Command command : commands) bits_ |= 1U << static_cast<unsigned>(command);
    }
    constexpr Commands operator+(Commands more) const {
        more.bits_ |= bits_;
        return more;
    }
    constexpr bool contains(Command command) const { return ((bits_ >> static_cast<unsigned>(command)) & 1U) != 0; }

private:
    unsigned bits_ = 0;
};

/// How a setting's text becomes its value.
struct ValueSyntax {
    enum class File { none, read, written };

    std::string_view placeholder;  ///< for help. A toggle has none: it takes no value, and `--no-NAME` turns it off
    std::any (*read)(const Field& text, const ValueSyntax& syntax) = nullptr;
    double lowest = 0;
    double highest = 0;
    std::span<const std::string_view> choices;
    File file = File::none;       ///< what a command does with the file or folder that the value may name
    std::string_view extensions;  ///< that a written file usually has
};

template <class Value>
struct SettingType {
    ValueSyntax syntax;
};

struct SettingInfo {
    std::string_view name;     ///< of the flag, the config file's key, the table's column and Python's keyword
    std::string_view section;  ///< of --help
    Commands commands;
    std::string_view help;
    std::string_view default_text;
    std::string_view example;  ///< for the message that it is missing
    std::string_view alias;
    bool repeats = false;
    bool per_pool = false;        ///< it also has the forms `prefill-NAME` and `decode-NAME`
    std::string_view pool_alias;  ///< a further NAME in those forms
};

/// Puts a value where the scheduler reads it.
template <class Value>
struct SchedulerMember {
    void (*assign)(const std::any& value, SchedulerConfig& config) = nullptr;
};

/// A setting's place in the table.
struct SettingId {
    int index = 0;

    bool operator==(const SettingId&) const = default;
};

template <class Value>
struct Setting : SettingId {};

/// A row of the table. A pool's form of a setting has a row of its own.
struct SettingRow {
    SettingId id;
    std::string name;
    std::vector<std::string> aliases;
    SettingInfo info;
    ValueSyntax syntax;
    std::any default_value;
    void (*assign_to_scheduler)(const std::any& value, SchedulerConfig& config) = nullptr;
    std::optional<SettingId> shared_form;  ///< of a pool's form: the setting that it overrides
    SettingId prefill_form;                ///< with the next, if `info.per_pool`
    SettingId decode_form;

    bool is_toggle() const { return syntax.placeholder.empty(); }
};

/// In the order of their declarations, each followed by its pools' forms.
const std::deque<SettingRow>& setting_rows();
const SettingRow& row_of(SettingId setting);

/// One way to write a setting's name.
struct Spelling {
    std::string text;
    const SettingRow* row = nullptr;
    bool negates = false;
};

/// Of the settings that the command takes, or of all.
const std::vector<Spelling>& spellings_for(std::optional<Command> command);

/// Whatever its case, and with underscores for dashes. Null if there is none.
const Spelling* find_spelling(std::optional<Command> command, std::string_view name);

/// Refuses a name that is not there, and suggests near ones. `dashes` stand before them.
const Spelling& spelling_of(std::optional<Command> command, const Field& name, const std::string& dashes);

SettingId add_setting(const ValueSyntax& syntax, const SettingInfo& info,
                      void (*assign_to_scheduler)(const std::any&, SchedulerConfig&));

template <class Value>
Setting<Value> declare(const SettingType<Value>& type, const SettingInfo& info,
                       SchedulerMember<Value> member = {}) {
    return {add_setting(type.syntax, info, member.assign)};
}

}  // namespace rankcast
