#pragma once

#include <optional>
#include <string>
#include <vector>

#include "deployment/settings/settings.hpp"
#include "engine/core/assignment.hpp"
#include "engine/serve/timings.hpp"
#include "loads/load.hpp"
#include "models/model.hpp"

namespace rankcast {

/// How a trial's ranks are arranged.
struct TrialLayout {
    Layout main;  ///< of all of them, or of the decode pool
    std::optional<Layout> prefill;
    bool exchanges_all_to_all = false;

    std::int64_t ranks() const { return main.gpus() + (prefill ? prefill->gpus() : 0); }
    bool operator==(const TrialLayout&) const = default;
};

/// A deployment of our own engine under a load, to be both predicted and run.
struct Trial {
    std::string name;  ///< of its load, or of its fault
    Field model;
    bool has_dummy_weights = false;
    TrialLayout layout;
    LoadSpec load;
    WorkerRules launch;
    std::optional<int> token_budget;
    Settings engine_flags;  ///< the user's, which `token_budget` gives way to
};

/// The flags of `run` for the trial. Its prediction is made from the same.
Settings settings_of(const Trial& trial);

/// Those of up to `most_ranks` ranks, in powers of two, that the model allows: every TP x PP, and a prefill rank
/// beside a decode rank.
std::vector<TrialLayout> layouts_to_try(const Model& model, int most_ranks);

/// Likewise with expert parallelism: under TP, and under DP attention with each exchange.
std::vector<TrialLayout> expert_layouts_to_try(const Model& model, int most_ranks);

/// Short loads that between them cover latency, batching, a full pipeline, and prefill mixed with decode.
/// They have no model or layout yet.
std::vector<Trial> usual_loads(Backend backend);

/// Two that should hang and one that should not, on the model of `tiny_shape` at `config_path`.
std::vector<Trial> hang_trials(const std::string& config_path);

}  // namespace rankcast
