#pragma once

#include <string>
#include <vector>

#include "deployment/settings/settings.hpp"

namespace rankcast {

/// A setting as it was written: a flag without its dashes, or a table's column, and the text of its value.
struct WrittenSetting {
    std::string name;
    Field value;
};

/// Whether `validate` passes a setting of this kind on to its own engine.
bool shapes_trials(const SettingRow& row);

/// The one reader of settings. It also reads the config file and the launch lines that `given` names. A launch line
/// gives way to the flags or the keys beside it, and `given` overrides the file.
Settings read_settings(Command command, const std::vector<WrittenSetting>& given);

}  // namespace rankcast
