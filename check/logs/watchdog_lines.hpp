#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/logs/log_line.hpp"

namespace rankcast {

/// A call as PyTorch's messages give it, which is with no dtype, root or peer.
struct TorchCall {
    std::int64_t seq = 0;  ///< from 1 in its process group; transfers have a count of their own
    std::string op;        ///< by our name for it, if we have one
    /// Unset for a transfer or a batch, which cannot be lined up with other ranks' calls.
    std::optional<CallKind> collective;
    /// Only where all ranks must give the same.
    std::int64_t count = CommCall::unrecorded;

    bool operator==(const TorchCall&) const = default;
};

/// What one rank says of one process group as it gives up.
struct WatchdogMessage {
    int origin = 0;
    std::optional<int> rank;  ///< from `[rank4]:`
    int member = 0;           ///< from `Rank 4]`, which counts within the group
    std::string group;        ///< empty if the line does not say
    std::string description;
    bool has_guid = false;  ///< without one, ranks may mean different groups by one number
    std::optional<std::int64_t> failed_seq;
    std::optional<TorchCall> timed_out;
    std::optional<std::int64_t> enqueued;  ///< 0 for none, as for the next
    std::optional<std::int64_t> completed;
};

/// Where all the members of one process group stood, as `TORCH_NCCL_DESYNC_DEBUG=1` prints it.
struct DesyncReport {
    struct Entry {
        int origin = 0;
        std::vector<int> members;
        std::int64_t seq = 0;  ///< of the last call that they began; 0 for none
        bool has_finished = false;
        std::optional<TorchCall> call;
    };

    int origin = 0;
    int reporter = 0;  ///< a member
    TorchCall call;
    std::vector<Entry> entries;
};

/// All that the `nccl2` back end says of a timeout: it names no call.
struct BareTimeout {
    int origin = 0;
    std::optional<int> rank;
    int member = 0;
    std::string group;
};

/// Gathers the messages of PyTorch's watchdog.
class WatchdogLines {
public:
    std::vector<WatchdogMessage> messages;
    std::vector<DesyncReport> reports;
    std::vector<BareTimeout> bare_timeouts;
    bool has_nameless_timeout = false;  ///< `nccl2`'s exception, which does not even name a rank
    std::vector<int> impossible;        ///< the origins of counters that cannot be true, and are left out
    std::vector<int> unread;            ///< the origins of messages that are cut off, garbled or worded otherwise
    int hidden_repeats = 0;             ///< the most that Ray left out behind one line

    bool has_timeout() const;

    void begin_file() { open_reports_.clear(); }
    void read(const LogLine& line);

private:
    struct OpenReport {
        std::size_t index = 0;
        std::int64_t snapshot_seq = 0;
    };

    void read_messages(const LogLine& line);
    void read_bare_timeout(const LogLine& line);
    void read_report_line(const LogLine& line);

    std::map<std::string, OpenReport> open_reports_;  ///< by the label of their lines
};

}  // namespace rankcast
