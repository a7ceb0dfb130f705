#include "check/check_command.hpp"

#include "base/error.hpp"
#include "base/version.hpp"
#include "check/programs/check_program.hpp"
#include "check/programs/engine_spec.hpp"
#include "check/readers/load_trace.hpp"
#include "deployment/hosts.hpp"
#include "deployment/resolve.hpp"

namespace rankcast {
namespace {

NcclSettings read_nccl_settings(const Settings& settings, std::vector<std::string>& assumptions) {
    const Variables environment = read_environment(settings);
    NcclSettings nccl;
    if (const auto bytes = variable(environment, "NCCL_BUFFSIZE"))
        nccl.buffer_bytes = bytes->integer(0, std::numeric_limits<int>::max());
    if (const auto is_on = variable(environment, "NCCL_LAUNCH_ORDER_IMPLICIT"))
        nccl.starts_in_host_order = is_on->boolean();
    if (const auto is_on = variable(environment, "CUDA_LAUNCH_BLOCKING")) nccl.launches_block = is_on->boolean();
    const std::optional<Field> version = settings.find(setting::nccl_version);
    if (nccl.starts_in_host_order && version && release_numbers(*version) < std::vector{2, 26}) {
        nccl.starts_in_host_order = false;
        assumptions.emplace_back("NCCL before 2.26 ignores NCCL_LAUNCH_ORDER_IMPLICIT.");
    }
    return nccl;
}

CheckResult check_trace_file(const Settings& settings) {
    const Field& path = settings[setting::trace];
    if (settings.is_on_command_line(setting::model))
        path.refuse("a trace and a deployment are checked one at a time", "leave out --trace or --model");
    std::vector<std::string> assumptions;
    const NcclSettings nccl = read_nccl_settings(settings, assumptions);
    RecordCheck check = check_records(path.path(), nccl, {.max_states = settings[setting::max_states]});
    append(check.exploration.assumptions, assumptions);
    return {
        .check = {std::move(check.exploration)}, .trace_name = path.text, .progress = std::move(check.progress)};
}

ProgramSpec read_program_spec(const Settings& settings) {
    for (const SettingId other : {setting::trace, setting::model, setting::launch}) {
        if (settings.is_on_command_line(other))
            settings.refuse(setting::program, "a script is checked by itself",
                            "leave out --program or --" + row_of(other).name);
    }
    ProgramSpec spec{settings[setting::python], settings[setting::program]};
    for (const Field& argument : settings.all(setting::argument)) spec.arguments.push_back(argument.text);
    for (const auto& [name, value] : read_environment(settings)) spec.environment[name] = value.text;
    spec.world = settings[setting::world];
    spec.nodes = settings.find(setting::nodes).value_or(1);
    if (spec.world % spec.nodes != 0)
        settings.refuse(setting::nodes, "the ranks cannot be shared equally among the nodes",
                        "give a number that divides --world");
    spec.max_runs = settings[setting::max_runs];
    spec.max_seconds = settings.find(setting::max_seconds).value_or(spec.max_seconds);
    return spec;
}

CheckResult check_script(const Settings& settings) {
    std::vector<std::string> assumptions;
    const NcclSettings nccl = read_nccl_settings(settings, assumptions);
    const ProgramSpec spec =
        settings[setting::run_engine] ? read_engine_spec(settings, assumptions) : read_program_spec(settings);
    ProgramCheck check = check_program(spec, nccl, {.max_states = settings[setting::max_states]});
    append(check.exploration.assumptions, assumptions);
    return {.check = {std::move(check.exploration)},
            .trace_name = spec.engine ? "vllm serve" : spec.script.text,
            .program = std::move(check.runs),
            .program_trace = std::move(check.trace)};
}

void refuse_flags_for_a_script(const Settings& settings) {
    for (const SettingRow& row : setting_rows()) {
        const bool is_for_a_script = row.info.section == setting::section::script ||
                                     row.id == setting::max_seconds || row.id == setting::trace_output;
        if (is_for_a_script && row.id != setting::run_engine && settings.is_on_command_line(row.id))
            settings.refuse(row.id, "this is for a script, and none is checked",
                            "add --program FILE.py or --run-engine, or leave it out");
    }
}

}  // namespace

CheckResult check_command(const Settings& settings) {
    const bool asks_for_other =
        settings.is_on_command_line(setting::trace) || settings.is_on_command_line(setting::model);
    if (settings[setting::run_engine]) return check_script(settings);
    if (settings.has(setting::program) && (settings.is_on_command_line(setting::program) || !asks_for_other))
        return check_script(settings);
    refuse_flags_for_a_script(settings);
    if (settings.has(setting::trace)) return check_trace_file(settings);
    if (!settings.has(setting::model) && !settings.has_pools()) {
        throw InputError("check", "there is nothing to check",
                         "give a deployment with --config FILE or --model and --topology, or give --trace FILE or "
                         "--program FILE.py");
    }
    ResolvedDeployment resolved = resolve_deployment(settings, LoadUse::if_given);
    DeploymentCheck check = check_deployment(resolved.deployment, check_options(settings));
    append(check.exploration.assumptions, resolved.assumptions);
    return {std::move(check), std::move(resolved.deployment)};
}

}  // namespace rankcast
