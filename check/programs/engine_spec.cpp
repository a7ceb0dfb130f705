#include "check/programs/engine_spec.hpp"

#include <fmt/format.h>

#include "base/limits.hpp"
#include "deployment/hosts.hpp"
#include "deployment/launch/read/launch.hpp"
#include "deployment/model_origin.hpp"

namespace rankcast {
namespace {

void refuse_what_the_engine_would_not_see(const Settings& settings) {
    if (!settings.has(setting::launch))
        settings.refuse(setting::run_engine, "there is no engine to run", "add --launch 'vllm serve MODEL ...'");
    if (settings.launch().engine != "vllm")
        settings.refuse(setting::run_engine, "only vLLM can be run",
                        "leave out --run-engine, or check a script with --program");
    if (settings.has_pools())
        settings.refuse(setting::run_engine, "prefill and decode pools cannot be run together",
                        "check each server's line by itself");
    for (const SettingId other :
         std::initializer_list<SettingId>{setting::program, setting::trace, setting::world, setting::argument}) {
        if (settings.is_on_command_line(other))
            settings.refuse(other, "the engine is checked by itself", "leave out this flag or --run-engine");
    }
    for (const SettingRow& row : setting_rows()) {
        if (row.info.per_pool && row.id != setting::env && row.id != setting::model &&
            settings.is_on_command_line(row.id))
            settings.refuse(row.id, "the engine gets only the flags of its launch line", "change the line instead");
    }
}

/// Those that choose a machine's own programs and files belong to the server, and would break this one.
bool is_for_the_engine(const std::string& name) {
    return name != "PATH" && name != "HOME" && !name.starts_with("LD_") && !name.starts_with("PYTHON");
}

}  // namespace

ProgramSpec read_engine_spec(const Settings& settings, std::vector<std::string>& assumptions) {
    refuse_what_the_engine_would_not_see(settings);
    const LaunchDescription& launch = settings.launch();
    const ModelSource model = find_served_model(settings);
    if (model.is_inferred) {
        settings.refuse(setting::model, "the engine needs the model's own config.json, which was not found",
                        "give its folder with --model");
    }
    if (!model.origin.empty()) assumptions.push_back(model.origin);
    ProgramSpec spec{settings[setting::python], settings[setting::launch],
                     EngineInputs{model.config.as_json(), launch.command.config_text}};
    for (const ShellWord& word : launch.command.arguments) spec.arguments.push_back(word.known("").text);
    for (const auto& [name, word] : launch.command.variables) spec.environment[name] = word.known("").text;
    for (const auto& [name, value] : read_environment(settings)) {
        const auto of_line = launch.environment.known.find(name);
        const bool is_of_line = of_line != launch.environment.known.end() && of_line->second.text == value.text;
        if (value.text != hidden_value && (!is_of_line || is_for_the_engine(name)))
            spec.environment[name] = value.text;
    }
    if (launch.ranks.value_or(1) > limits::ranks_in_run) {
        settings.refuse(setting::launch,
                        fmt::format("the server has more than the limit of {} ranks", limits::ranks_in_run),
                        "check a smaller layout of the same kind");
    }
    spec.world = static_cast<int>(launch.ranks.value_or(1));
    spec.max_runs = 1;
    spec.max_seconds = settings.find(setting::max_seconds).value_or(spec.max_seconds);
    return spec;
}

}  // namespace rankcast
