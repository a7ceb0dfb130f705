#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/field.hpp"

namespace rankcast {

/// The Python process that runs a script's ranks, once for each line that it is sent. It and its ranks end
/// with this object. Its side of the talk is in python/rankcast/_launcher/main.py.
class ScriptLauncher {
public:
    /// `variables` are set before Python starts, since it and the loader read some only then.
    ScriptLauncher(const Field& python, const std::map<std::string, std::string>& variables);
    ScriptLauncher(const ScriptLauncher&) = delete;
    ScriptLauncher& operator=(const ScriptLauncher&) = delete;
    ~ScriptLauncher();

    /// Unset if the launcher has died.
    std::optional<std::string> answer_to(const std::string& request) const;

private:
    pid_t process_ = 0;
    int socket_ = -1;
};

}  // namespace rankcast
