#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/field.hpp"
#include "cli/flags.hpp"

namespace rankcast {

class Yaml;

/// A command's flags and its `--config` file, merged. Each value remembers where it was written.
class Settings {
public:
    Settings(const std::vector<std::string>& arguments, const std::vector<FlagGroup>& groups);

    /// These settings, with a value that was found elsewhere.
    Settings with(const std::string& name, const Field& value) const;

    std::optional<Field> find(const std::string& name) const;
    /// `example` is a value to show if it is missing.
    Field required(const std::string& name, const std::string& example) const;
    /// The file's values, then the command line's.
    std::vector<Field> all(const std::string& name) const;
    /// The words that belong to no flag.
    const std::vector<std::string>& operands() const { return operands_; }
    const std::vector<std::string>& arguments() const { return arguments_; }
    bool is_on_command_line(const std::string& name) const;

    std::optional<int> integer(const std::string& name, int lowest, int highest) const;
    std::optional<double> number(const std::string& name, double lowest, double highest) const;
    std::optional<bool> toggle(const std::string& name) const;
    bool is_on(const std::string& name) const { return toggle(name).value_or(false); }

    template <class Enum, std::size_t Count>
    std::optional<Enum> choice(const std::string& name, const std::array<std::string_view, Count>& names) const {
        const std::optional<Field> field = find(name);
        return field ? std::optional(field->choice<Enum>(names)) : std::nullopt;
    }

private:
    void read_command_line(const std::vector<std::string>& arguments, const std::vector<FlagGroup>& groups);
    void read_file(const Yaml& file);

    std::map<std::string, std::vector<Field>> from_command_line_;
    std::map<std::string, std::vector<Field>> from_file_;
    std::vector<std::string> arguments_;
    std::vector<std::string> operands_;
};

std::string describe_flags(const std::vector<FlagGroup>& groups);

}  // namespace rankcast
