#pragma once

#include <map>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#include "check/logs/line_parts.hpp"

namespace rankcast {

/// Starts the line on which pydantic says why a setting was refused.
inline constexpr std::string_view validation_reason = "Value error, ";

struct ServerProcess {
    std::string name;  ///< empty for all the lines that do not say who wrote them
    WorkerPlace place;
    bool is_worker = false;
    bool is_front_end = false;
    int stage = -1;  ///< the furthest that it has logged
    int stage_origin = 0;
};

/// A line that may tell why a server stopped, and the lines like it from the same process.
struct LogEvent {
    const Signature* signature = nullptr;  ///< null for an exception that has none
    LineRole role = LineRole::cause;
    int process = 0;
    std::optional<int> named_rank;
    int origin = 0;
    int last_origin = 0;
    int lines = 1;
    std::optional<std::int64_t> time;
    std::string text;
    std::string raised_at;           ///< the last frame of its traceback
    bool is_raw = false;             ///< no logger wrote it
    bool stands_for_others = false;  ///< Ray left out the like lines of other processes
    bool is_overtaken = false;       ///< start-up went on after it

    bool is_unknown_exception() const { return signature == nullptr; }
};

/// One life of a server, as one file or one container saw it.
class ServerRun {
public:
    LoggingEngine engine = LoggingEngine::any;
    std::optional<int> tp_size;
    std::optional<int> pp_size;
    std::vector<ServerProcess> processes;
    int stage = -1;  ///< the furthest of any process
    int stage_origin = 0;
    /// Errors that the server outlived, since it went on to start or to serve.
    std::vector<LogEvent> outlived;

    bool is_ready() const;
    bool has_died() const { return has_died_; }
    /// Whether what has happened so far would explain a restart.
    bool has_failed() const;
    /// In the order of their first lines.
    std::vector<LogEvent> events() const;
    std::optional<int> rank_of(const LogEvent& event) const;
    std::optional<int> rank_of(const ServerProcess& process) const;

    /// Adds it if it is new, and updates its name and place.
    int process_of(const LineParts& parts);
    void add(LogEvent event);
    void reach(const Signature& reached, int process, int origin);

private:
    void outlive_events_before(int origin);

    std::map<std::string, int> processes_by_key_;
    std::map<std::tuple<const Signature*, LineRole, int, std::optional<int>, std::string>, LogEvent> events_;
    bool has_died_ = false;
    int served_origin_ = 0;
};

}  // namespace rankcast
