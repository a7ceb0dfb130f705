#pragma once

#include <functional>
#include <optional>
#include <string>

#include "deployment/settings/settings.hpp"
#include "engine/serve/run_result.hpp"
#include "validate/validation.hpp"

namespace rankcast {

/// Tells the user what a long command is doing.
using ActivityLog = std::function<void(const std::string& activity)>;

struct RunReport {
    enum class Shown { nothing, streamed, text, token_ids };

    Model model;
    Layout layout;
    RunResult result;
    Backend backend = Backend::cpu;
    Shown shown = Shown::nothing;   ///< of each output, in the text
    std::optional<Layout> prefill;  ///< with it, `layout` is the decode pool's
};

/// `rankcast run`: starts the real engine's ranks on this host. In a process that mpirun or Slurm started, it is
/// one of those ranks instead, and does not return once they have begun: one of them calls `report_as_rank`. If
/// they cannot begin, only the first has a report.
std::optional<RunReport> run_command(const Settings& settings,
                                     const std::function<void(const RunReport&)>& report_as_rank);

struct CalibrationReport {
    Calibration calibration;
    std::string path;  ///< for the profile, which is written only if it is usable

    Verdict verdict() const { return calibration.is_usable() ? Verdict::ok : Verdict::fails; }
};

/// `rankcast calibrate`: fits the files among the operands, or times this host. Nothing if its ranks were lost.
std::optional<CalibrationReport> calibrate_command(const Settings& settings, const ActivityLog& log);

/// `rankcast validate`: sets predictions beside a table of measurements, or beside real runs on this host.
Validation validate_command(const Settings& settings, const ActivityLog& log);

}  // namespace rankcast
