#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/logs/log_line.hpp"
#include "check/logs/server_run.hpp"

namespace rankcast {

/// Whether an engine has written in this file, or it tells of an error that has a signature.
bool is_server_log(std::string_view bytes);

/// The lines of one file, or of one container in it.
struct ServerStream {
    std::string container;
    ServerRun run;
    std::optional<ServerRun> failed_run;  ///< the last one that failed before a restart
};

/// Gathers what vLLM, SGLang and TensorRT-LLM log of their start-up, their errors and their stalls.
class ServerLines {
public:
    std::vector<ServerStream> streams;

    void begin_file(int first_origin);
    void read(const LogLine& line);

private:
    /// Where a process stands in printing an exception.
    struct Traceback {
        bool is_open = false;
        bool is_handled = false;
        bool was_handled = false;  ///< the last exception, to which the next may be chained
        bool is_chained = false;
        std::string last_frame;
    };

    struct Reading {
        std::size_t stream = 0;
        std::optional<std::int64_t> time;
        std::map<int, Traceback> tracebacks;  ///< by process
        /// By task: the process whose traceback goes on in lines that have no prefix.
        std::map<std::string, int> continuing;
    };

    void read_part(std::string_view text, const LineParts& outer, int origin);
    Reading& reading_of(std::string_view container);
    void restart_if_due(const Signature& stage, Reading& reading);
    int writer_of(const LineParts& parts, Reading& reading);
    /// Returns whether the line names the exception.
    static bool follow_traceback(const LineParts& parts, Traceback& traceback);

    std::map<std::string, Reading, std::less<>> readings_;  ///< by container
    int last_watched_origin_ = -1;                          ///< up to which lines are read even without a signature
};

}  // namespace rankcast
