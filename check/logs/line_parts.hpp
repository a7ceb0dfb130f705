#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "check/logs/signatures.hpp"

namespace rankcast {

/// `raw` is written with no logger, as by a dying interpreter. SGLang's logger leaves the level `unstated`.
enum class LogLevel { raw, unstated, info, warning, error };

/// A worker's place, as far as its prefix gives it. Engines leave out an axis of size 1.
struct WorkerPlace {
    std::optional<int> rank;
    std::optional<int> tp;
    std::optional<int> pp;
    std::optional<int> dp;
};

/// A line, taken apart into what launchers and loggers put in front and what the program said.
struct LineParts {
    std::string_view container;  ///< a pod, or a service of Compose
    std::string task;            ///< the label of srun, mpirun or torchrun
    std::string process_id;      ///< with its host, if the line gives that
    std::string process_name;    ///< as `Worker_TP1`
    WorkerPlace place;
    LoggingEngine engine = LoggingEngine::any;
    LogLevel level = LogLevel::raw;
    /// Orders the lines of one year. Unset without a date.
    std::optional<std::int64_t> time;
    std::string_view message;

    bool names_its_writer() const { return !process_id.empty() || !process_name.empty() || place.rank; }
};

/// `outer` has what is known of the writer from an earlier part of the same line.
LineParts parts_of(std::string_view line, LineParts outer = {});

/// The text in a line that a container runtime or a logger has wrapped in JSON, with its level in front.
std::optional<std::string> text_in_json(std::string_view line);

}  // namespace rankcast
