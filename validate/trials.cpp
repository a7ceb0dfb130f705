#include "validate/trials.hpp"

#include <fmt/format.h>

#include "models/shard.hpp"

namespace rankcast {

Settings settings_of(const Trial& trial) {
    Settings settings = trial.engine_flags;
    const auto add = [&](SettingId setting, const auto& value) {
        settings.set(setting, {fmt::format("{}", value), "--" + row_of(setting).name});
    };
    const auto range = [](LengthRange tokens) { return fmt::format("{}:{}", tokens.lowest, tokens.highest); };
    settings.set(setting::model, trial.model);
    add(setting::engine, "reference");
    add(setting::load_format, trial.has_dummy_weights ? "dummy" : "auto");
    const auto add_layout = [&](const Layout& layout, SettingId SettingRow::*form) {
        const auto in_pool = [&](SettingId setting) { return row_of(setting).*form; };
        add(in_pool(setting::tp), layout.tp);
        add(in_pool(setting::pp), layout.pp);
        add(in_pool(setting::dp), layout.dp);
        add(in_pool(setting::enable_expert_parallel), layout.expert_parallel);
        add(in_pool(setting::couple_replicas), layout.couples_replicas);
    };
    if (trial.layout.prefill) add_layout(*trial.layout.prefill, &SettingRow::prefill_form);
    add_layout(trial.layout.main, trial.layout.prefill ? &SettingRow::decode_form : &SettingRow::id);
    if (trial.layout.exchanges_all_to_all) add(setting::expert_exchange, "all-to-all");
    const LoadSpec& load = trial.load;
    if (load.log_path) add(setting::requests, *load.log_path);
    if (load.log_columns) add(setting::columns, load.log_columns->text);
    if (!load.log_path) add(setting::input_len, range(load.input_tokens));
    if (!load.log_path) add(setting::output_len, range(load.output_tokens));
    if (load.count) add(setting::num_prompts, *load.count);
    if (load.requests_per_s) add(setting::request_rate, *load.requests_per_s);
    if (load.max_concurrency) add(setting::max_concurrency, *load.max_concurrency);
    if (trial.token_budget && !settings.has(setting::max_num_batched_tokens))
        add(setting::max_num_batched_tokens, *trial.token_budget);
    add(setting::seed, load.seed);
    const WorkerRules& launch = trial.launch;
    if (!launch.worker_ranks.empty())
        add(setting::worker_ranks, fmt::format("{}", fmt::join(launch.worker_ranks, ",")));
    add(setting::driver_selection, name_in(driver_selection_names, launch.driver_selection));
    add(setting::stream_consumers, name_in(stream_consumers_names, launch.stream_consumers));
    return settings;
}

std::vector<TrialLayout> layouts_to_try(const Model& model, int most_ranks) {
    std::vector<TrialLayout> layouts;
    for (int ranks = 1; ranks <= most_ranks; ranks *= 2) {
        for (int tp = ranks; tp >= 1; tp /= 2) {
            if (split_faults(model, {tp}).empty() && ranks / tp <= model.layers)
                layouts.push_back({{tp, ranks / tp}});
        }
    }
    if (most_ranks >= 2) layouts.push_back({.prefill = Layout()});
    return layouts;
}

std::vector<TrialLayout> expert_layouts_to_try(const Model& model, int most_ranks) {
    if (model.experts < 2 || most_ranks < 2) return {};
    const Layout under_tp{.tp = most_ranks, .expert_parallel = true};
    const Layout under_dp{.dp = most_ranks, .expert_parallel = true};
    std::vector<TrialLayout> layouts{{under_tp}, {under_dp}, {.main = under_dp, .exchanges_all_to_all = true}};
    std::erase_if(layouts,
                  [&](const TrialLayout& layout) { return !split_faults(model, layout.main.split()).empty(); });
    return layouts;
}

std::vector<Trial> usual_loads(Backend backend) {
    if (backend == Backend::cuda) {
        return {
            {.name = "one at a time",
             .load = {.input_tokens = {1024, 1024}, .output_tokens = {64, 64}, .count = 4, .max_concurrency = 1}},
            {.name = "a burst", .load = {.input_tokens = {200, 600}, .output_tokens = {60, 140}, .count = 96}},
            {.name = "eight clients",
             .load = {.input_tokens = {800, 3200}, .output_tokens = {30, 90}, .count = 24, .max_concurrency = 8}}};
    }
    return {{.name = "one at a time",
             .load = {.input_tokens = {64, 64}, .output_tokens = {16, 16}, .count = 2, .max_concurrency = 1}},
            // Prompts that overflow a batch start a second, which is what gives every stage work.
            {.name = "a burst",
             .load = {.input_tokens = {12, 36}, .output_tokens = {10, 24}, .count = 12},
             .token_budget = 128},
            {.name = "four clients",
             .load = {.input_tokens = {50, 170}, .output_tokens = {5, 13}, .count = 7, .max_concurrency = 4}}};
}

std::vector<Trial> hang_trials(const std::string& config_path) {
    const auto trial = [&](const char* name, const WorkerRules& launch) {
        return Trial{
            name,  {config_path}, true, {{2, 2}}, {.input_tokens = {5, 5}, .output_tokens = {3, 3}, .count = 2},
            launch};
    };
    const std::vector<int> renumbered{0, 1, 3, 2};
    return {trial("drivers by position", {renumbered, {}, DriverSelection::by_position}),
            trial("drivers by rank", {renumbered, {}, DriverSelection::by_rank}),
            trial("stream on rank 0", {.stream_consumers = StreamConsumers::rank0})};
}

}  // namespace rankcast
