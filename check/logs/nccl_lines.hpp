#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "base/regex.hpp"
#include "check/logs/log_line.hpp"

namespace rankcast {

/// One process's end of a communicator, which it knows by an address of its own.
struct NcclHandle {
    int process = 0;
    int size = 0;
    int origin = 0;
    /// From the line that tells of its creation, as is the rest. Unset if the log lacks that line.
    std::optional<int> member;
    int device = 0;
    /// The same on all members. Unset before NCCL 2.16, which prints none.
    std::optional<int> id;
    bool is_ready = false;
    bool is_closed = false;
    bool is_read_again = false;  ///< its lines come again later in the log, and those count instead
    std::string bus;             ///< its GPU's PCI address

    bool is_placed() const { return member && !is_read_again; }
};

struct NcclCall {
    int handle = 0;
    int stream = 0;
    std::int64_t launches = 0;  ///< `opCount`, which stands still on a communicator that needs no proxy thread
    bool is_known = true;       ///< to be a kind of call that has rules here
    CommCall call;              ///< its peer or root is a member
};

struct NcclProcess {
    std::optional<int> task;  ///< by the launcher
    std::int64_t pid = 0;
    std::string host;
    std::vector<int> handles;
    std::map<std::string, int, std::less<>> handles_by_address;
    std::map<std::string, int> ids_used;  ///< how often each: some releases give several splits the same
};

/// Gathers the lines that `NCCL_DEBUG=INFO` prints of communicators and calls.
class NcclLines {
public:
    std::vector<NcclProcess> processes;
    std::vector<NcclHandle> handles;
    std::vector<NcclCall> calls;
    /// The origins of garbled calls. The rest of such a file is left unread, as its calls would be miscounted.
    std::vector<int> unread;
    bool has_hidden_repeats = false;
    std::optional<int> p2p_origin;  ///< of the first channel between two GPUs that is peer-to-peer
    bool has_other_transport = false;

    int largest_communicator() const;

    void begin_file() { is_file_garbled_ = false; }
    void read(const LogLine& line);
    /// Where lines are known to be lost.
    void stop_file(int origin);

private:
    int process_of(std::string_view host, std::string_view pid, const LogLine& line);
    bool read_call(const LogLine& line, std::size_t from, int process);
    bool read_life_event(const LogLine& line, std::size_t from, int process);
    void read_channel(const LogLine& line, std::size_t from);
    std::string id_in(const RegexMatch& match, const NcclProcess& process) const;
    std::optional<int> open_handle(int process, std::string_view address) const;
    int add_handle(NcclHandle handle, std::string_view address);

    std::unordered_map<std::string, int> processes_by_name_;
    std::set<std::pair<std::int64_t, std::string>> created_;  ///< by process id and address
    std::map<int, std::string> printed_ids_;                  ///< by handle
    Names ids_;
    Names streams_;
    std::size_t stream_letters_ = 0;  ///< in the latest call
    bool is_file_garbled_ = false;
};

}  // namespace rankcast
