#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/finding.hpp"
#include "check/explorer/wait_graph.hpp"

namespace rankcast {

/// Turns an operation's origin back into words.
class Origins {
public:
    /// Line N of the file has the origin that this returns, plus N.
    int add_file(const std::string& path, int lines);
    /// An operation that is known by a label instead of a line.
    int add_entry(const std::string& path, const std::string& label);

    /// With its file, for a refusal.
    std::string place(int origin) const;
    /// As short as will tell it from the others.
    std::string label(int origin) const;

private:
    struct Source {
        int first_origin;
        std::string path;
        std::string label;
    };

    const Source& source_of(int origin) const;

    std::vector<Source> sources_;
    int next_origin_ = 0;
};

/// The names of streams, events, graphs, choices and labels, by number. The empty name is 0.
class Names {
public:
    Names() { number_of(""); }

    int number_of(std::string_view name);
    const std::string& operator[](int number) const { return names_[number]; }

private:
    std::vector<std::string> names_;
    std::unordered_map<std::string, int> numbers_;
};

/// One line of a trace.
struct RecordedOp {
    enum class Action : std::uint8_t {
        call,
        group_start,
        group_end,
        sync,
        capture_begin,
        capture_end,
        graph_launch,
        event_record,
        event_wait,
        signal,
        await,
        choice,
        label,
        jump,
        exit,
        cut,
    };
    static constexpr int every_stream = -1;

    Action action = Action::call;
    CommCall call;  ///< its origin is set for every action; an agreed choice is an `agree`
    int stream = 0;
    int name = 0;
    int thread = 0;  ///< its name, which is empty for the main thread
    /// In `Recording::target_lists`: the labels of a choice or a jump, or what an await is for and then its peers.
    int targets = 0;
    std::int64_t seq = CommCall::unrecorded;
};

/// What ranks did, as a reader found it. Ranks are in range and belong to the communicators that they use.
struct Recording {
    CommWorld world;  ///< its ranks include the helpers
    Helpers helpers;
    std::vector<std::vector<RecordedOp>> operations;  ///< by rank
    std::vector<std::vector<int>> target_lists;
    /// By communicator: operations before this position have completed on every rank.
    std::vector<std::int64_t> completed;
    Names names;
    Origins origins;

    /// The job did stop where the record ends, so a hang that it could have met is the one that it met.
    bool has_stopped = false;
    std::vector<bool> has_record;  ///< by rank
    /// It is PyTorch's dump of what was pending, whose numbering has gaps and whose streams are the reader's guess.
    bool is_dump = false;
    std::vector<std::optional<CommCall>> last_pending;  ///< of a dump, by rank
    bool has_sources = false;  ///< its origins are places in the ranks' programs, which ranks may share
    bool has_types = true;     ///< PyTorch's watchdog prints sizes without them
    std::vector<Finding> warnings;

    int add_communicator(CommGroup group, std::int64_t completed_before = 0);
    [[noreturn]] void refuse(const RecordedOp& op, const std::string& problem, const std::string& fix) const;
};

/// Makes ranks whose records start at different positions start at the same one.
void align_positions(Recording& recording);

}  // namespace rankcast
