#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "deployment/profiles/profile.hpp"
#include "engine/serve/run_result.hpp"
#include "validate/calibrate/calibration.hpp"
#include "validate/fit/scores.hpp"
#include "validate/trials.hpp"

namespace rankcast {

/// One figure, predicted and measured.
struct Comparison {
    std::string name;  ///< of its load, or its row's id
    Layout layout;
    std::string metric;
    std::optional<double> predicted;
    double measured = 0;
    std::optional<double> spread;  ///< the range of the rounds, over their median
    std::optional<Layout> prefill;

    /// Signed, as a fraction. No answer counts as wholly wrong.
    double error() const { return predicted ? *predicted / measured - 1 : 1; }
};

/// Where the mean rank's time went in one trial.
struct PhaseComparison {
    std::string name;
    Layout layout;
    PhaseSeconds predicted{};
    PhaseSeconds measured{};
    std::optional<Layout> prefill;
};

struct HangComparison {
    std::string name;
    Verdict predicted = Verdict::ok;
    Verdict measured = Verdict::ok;
};

struct Validation {
    Verdict verdict = Verdict::ok;
    std::vector<Finding> findings;
    std::vector<Comparison> rows;
    std::vector<PhaseComparison> phases;
    std::vector<HangComparison> hangs;
    std::optional<Calibration> calibration;
    std::optional<Scores> scores;  ///< of a table, as is the next
    std::string score_table;
    bool is_of_endpoint = false;

    /// Of all rows; all zero for none.
    ErrorBand band() const;
};

/// The real engine, which this folder knows only by these.
struct Hardware {
    Cluster cluster;  ///< what it is taken to be
    std::function<std::optional<HardwareTimings>()> time_kernels;
    std::function<RunResult(const Trial& trial, bool may_hang)> run;
    std::function<void(const std::string& activity)> tell;
    std::function<Model(const Trial& trial)> model_of;  ///< as the engine computes it
};

/// Nothing if the ranks were lost or interrupted, which `timing_lost_finding` says.
std::optional<Calibration> calibrate_on(const Hardware& hardware, int rounds);
Finding timing_lost_finding();

/// Calibrates, unless there is a profile, and runs every trial, `rounds` times in turn, so that a machine whose
/// pace drifts moves both alike. No prediction reads a trial's measurements.
Validation validate_on(const Hardware& hardware, const std::vector<Trial>& trials,
                       const std::vector<Profile>& profiles, int rounds);

/// Predicts each row, with the profiles that are for its GPUs.
Validation validate_table(std::vector<Measurement> rows, const std::vector<Profile>& profiles);

}  // namespace rankcast
