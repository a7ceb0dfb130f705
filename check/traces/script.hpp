#pragma once

#include <span>
#include <vector>

#include "check/traces/recording.hpp"

namespace rankcast {

/// One rank's program as its host runs it, thread after thread. Groups and graphs have become launches, and labels
/// positions.
struct Script {
    /// The lane on which a main thread waits for other hosts, and the one that orders all kernels when NCCL is
    /// asked to.
    static constexpr int host_lane = 0;
    static constexpr int launch_order_lane = 1;

    enum class Verb : std::uint8_t {
        launch,        ///< its operands are lanes, of which a GPU kernel's first is `launch_order_lane`
        sync,          ///< one lane, or none for all
        record_event,  ///< the event's lane and the stream's, as for the next
        wait_for_event,
        create,          ///< its call's communicator, unless it exists
        use_in_capture,  ///< its call's communicator must exist
        sync_in_capture,
        signal,  ///< its name
        await,   ///< the signal's name, the name of what it stands for, and the ranks that might give it
        choose,  ///< the options' positions, then their names; with a call, the members choose as one
        jump,    ///< as a choice with one option
        exit,
        cut,
    };

    struct Statement {
        Verb verb = Verb::exit;
        int first_call = 0;
        int calls = 0;
        int first_operand = 0;
        int operands = 0;
        int origin = 0;
    };

    std::vector<Statement> statements;
    std::vector<CommCall> calls;
    std::vector<int> operands;
    int streams = 0;           ///< that have GPU kernels
    std::vector<int> threads;  ///< in `OperationTrace::threads`; the main one is first

    std::span<const CommCall> calls_of(const Statement& statement) const {
        return std::span(calls).subspan(statement.first_call, statement.calls);
    }
    std::span<const int> operands_of(const Statement& statement) const {
        return std::span(operands).subspan(statement.first_operand, statement.operands);
    }
};

/// A stretch of a rank's script that runs by itself.
struct ScriptThread {
    int rank = 0;
    int name = 0;
    int first_position = 0;
    int end_position = 0;
    int last_launch = -1;  ///< on a GPU
    int host_lane = Script::host_lane;
};

/// It has been given once its thread is past its position.
struct Signal {
    static constexpr int never_given = -1;

    int thread = never_given;
    int position = 0;
    std::vector<int> awaiting_ranks;
};

/// A recording that is ready to be explored.
struct OperationTrace {
    Recording recording;  ///< its operations have moved to `scripts`
    std::vector<Script> scripts;
    std::vector<ScriptThread> threads;        ///< a main thread's number is its rank
    std::unordered_map<int, Signal> signals;  ///< by name
    std::int64_t operations = 0;
};

/// Refuses groups, captures and labels that do not fit together.
OperationTrace compile_trace(Recording recording);

/// A number for each rank, which is the same for ranks that could swap places unnoticed: they run the same script
/// on the same communicators, no call names them, and they have no threads or signals.
std::vector<int> symmetry_classes(const OperationTrace& trace);

}  // namespace rankcast
