#include <fmt/format.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/temporary_folder.hpp"
#include "base/text.hpp"
#include "deployment/load_settings.hpp"
#include "deployment/model_origin.hpp"
#include "deployment/read_setup.hpp"
#include "deployment/settings/read.hpp"
#include "models/synthetic.hpp"
#include "validate/commands.hpp"
#include "validate/endpoint/endpoint_commands.hpp"
#include "validate/this_host.hpp"

namespace rankcast {
namespace {

bool has_any_of(const Settings& settings, std::string_view section) {
    return std::ranges::any_of(setting_rows(), [&](const SettingRow& row) {
        return row.info.section == section && row.id != setting::seed && settings.has(row.id);
    });
}

std::optional<TrialLayout> given_layout(const Settings& settings, const ThisHost& host) {
    if (!has_any_of(settings, setting::section::layout) && !settings.has_pools()) return std::nullopt;
    TrialLayout layout{read_layout(settings.of_pool(PoolRole::decode))};
    if (settings.has_pools()) layout.prefill = read_layout(settings.of_pool(PoolRole::prefill));
    if (layout.ranks() <= host.most_ranks) return layout;
    throw InputError("validate",
                     fmt::format("the layout has {}, and this host has room for {}",
                                 counted(layout.ranks(), "rank"), host.most_ranks),
                     "choose a smaller layout, since ranks that share a core or a GPU cannot be timed");
}

/// Reading the settings has refused those that the engine does not follow.
Settings read_engine_flags(const Settings& settings) {
    Settings flags;
    for (const SettingRow& row : setting_rows()) {
        if (!shapes_trials(row)) continue;
        for (const Field& text : settings.all_written(row.id)) flags.set(row.id, text);
    }
    return flags;
}

LoadSpec given_load(const Settings& settings) {
    LoadSpec load = load_spec(settings);
    load.count = settings[setting::num_prompts];  // the default of the other commands would take a CPU hours
    return load;
}

std::vector<Trial> read_loads(const Settings& settings, Backend backend) {
    if (!has_any_of(settings, setting::section::load)) return usual_loads(backend);
    return {{.name = "as given", .load = given_load(settings)}};
}

/// Each of `loads` under each of `layouts`.
void add_trials(const std::vector<Trial>& loads, const std::vector<TrialLayout>& layouts,
                std::vector<Trial>& trials) {
    for (const TrialLayout& layout : layouts) {
        for (Trial trial : loads) {
            trial.layout = layout;
            if (layout.exchanges_all_to_all) trial.name += ", all-to-all";
            trials.push_back(std::move(trial));
        }
    }
}

/// On one rank, and under expert parallelism. Its config is written into `folder`.
void add_mixture_trials(std::vector<Trial> loads, const ThisHost& host, const TemporaryFolder& folder,
                        std::vector<Trial>& trials) {
    const std::string config_path = path_from(folder.path(), "mixture.json");
    write_text_file(config_path,
                    (host.backend == Backend::cpu ? cpu_validated_mixture : gpu_validated_mixture).config_json());
    for (Trial& trial : loads) {
        trial.name += ", MoE";
        trial.model = {config_path};
        trial.has_dummy_weights = true;
    }
    add_trials(loads, {TrialLayout()}, trials);
    add_trials(loads, expert_layouts_to_try(host.model_of(loads.front()), host.timed_ranks()), trials);
}

Validation validate_this_host(const Settings& settings, const ActivityLog& log) {
    const ThisHost host(settings);
    const std::vector<Profile> profiles = read_profiles(settings);
    if (settings.has(setting::output_file) && !profiles.empty())
        settings.refuse(setting::output_file, "with --profile, nothing is calibrated", "leave out one of the two");
    const Settings engine_flags = read_engine_flags(settings);
    std::vector<Trial> loads = read_loads(settings, host.backend);
    const char* usual_model =
        host.backend == Backend::cpu ? "HuggingFaceTB/SmolLM2-135M-Instruct" : "meta-llama/Llama-3.1-8B-Instruct";
    for (Trial& trial : loads) {
        trial.engine_flags = engine_flags;
        trial.load.seed = settings[setting::seed];
        trial.model = settings.find(setting::model).value_or(Field{usual_model, "--model"});
        trial.has_dummy_weights = settings.has(setting::load_format)
                                      ? settings[setting::load_format] == LoadFormat::dummy
                                      : !settings.has(setting::model);
    }
    const TemporaryFolder folder;
    std::vector<Trial> trials;
    if (const std::optional<TrialLayout> layout = given_layout(settings, host)) {
        add_trials(loads, {*layout}, trials);
    } else {
        const Model model = host.model_of(loads.front());
        add_trials(loads, layouts_to_try(model, host.timed_ranks()), trials);
        add_trials(loads, expert_layouts_to_try(model, host.timed_ranks()), trials);
        if (!settings.has(setting::model)) add_mixture_trials(loads, host, folder, trials);
    }
    Validation validation = validate_on(host.hardware(log), trials, profiles, host.rounds);
    if (validation.calibration) append(validation.calibration->assumptions, host.assumptions);
    if (validation.calibration && settings.has(setting::output_file)) {
        judge_fits(*validation.calibration, SampleSource::this_host);
        append(validation.findings, validation.calibration->findings);
        if (!validation.calibration->is_usable()) validation.verdict = Verdict::fails;
    }
    return validation;
}

void refuse_flags_for_real_runs(const Settings& settings) {
    const std::vector<SettingId> for_a_table{setting::measurements, setting::config, setting::profile,
                                             setting::json,         setting::report, setting::csv};
    for (const SettingRow& row : setting_rows()) {
        if (settings.is_on_command_line(row.id) && std::ranges::count(for_a_table, row.id) == 0)
            settings.refuse(row.id, "a table is scored as it stands", "leave out this or --measurements");
    }
}

}  // namespace

Validation validate_command(const Settings& settings, const ActivityLog& log) {
    if (settings.has(setting::measurements)) {
        refuse_flags_for_real_runs(settings);
        std::vector<Finding> warnings;
        std::vector<Measurement> rows = read_measurements(settings[setting::measurements].path(), &warnings);
        for (const Measurement& row : rows) warn_if_inferred(find_served_model(row.setup.settings), warnings);
        Validation validation = validate_table(std::move(rows), read_profiles(settings));
        append(validation.findings, warnings);
        return validation;
    }
    if (settings.has(setting::endpoint)) {
        for (const SettingId of_own_engine : std::initializer_list<SettingId>{
                 setting::backend, setting::load_format, setting::threads, setting::rounds, setting::output_file}) {
            if (settings.is_on_command_line(of_own_engine))
                settings.refuse(of_own_engine, "this is for rankcast's own engine", "leave out this or --endpoint");
        }
        const bool has_load = has_any_of(settings, setting::section::load);
        return validate_endpoint(settings, has_load ? std::optional(given_load(settings)) : std::nullopt, log);
    }
    if (!settings.has(setting::backend))
        throw InputError("validate", "there is nothing to compare with",
                         "give --endpoint URL, --backend cpu or cuda, or --measurements FILE");
    return validate_this_host(settings, log);
}

}  // namespace rankcast
