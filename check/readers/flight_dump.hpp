#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "check/traces/recording.hpp"

namespace rankcast {

/// What one rank's flight recorder says of its calls.
struct FlightDump {
    struct Group {
        std::string description;
        std::vector<int> ranks;  ///< in the group's own order; empty for all

        bool operator==(const Group&) const = default;
    };

    struct Entry {
        std::string group;
        std::optional<CallKind> kind;  ///< unset for the entry that closes a batch of calls
        int peer_in_group = -1;
        std::int64_t seq = 0;  ///< among its group's transfers, or its collectives
        std::int64_t count = CommCall::unrecorded;
        ValueType type = ValueType::bf16;
        bool is_transfer = false;
        /// A receive from any source, or a call that has no rules here. It has no kind.
        bool is_opaque = false;
        bool blocks_host = false;  ///< so that any later entry shows it to be over
        bool has_completed = false;
        bool group_is_idle = false;  ///< by its status, nothing up to this entry is pending
        std::string caller;          ///< the innermost frame outside PyTorch, if frames were recorded

        bool operator==(const Entry&) const = default;
    };

    std::string path;
    std::map<std::string, Group> groups;
    std::vector<Entry> entries;
};

/// Whether `text` is meant to be a dump, as opposed to a trace of ours.
bool is_flight_dump(std::string_view text);

/// Reads a dump's JSON, whether PyTorch wrote it or it came from a pickle.
FlightDump read_flight_dump(std::string_view json, const std::string& path);

/// The warning that names the ranks with an opaque entry pending.
inline constexpr const char* unfollowed_calls_id = "dump-calls-unfollowed";

/// Joins the dumps of one job, by rank. A rank may have none.
Recording join_flight_dumps(const std::map<int, FlightDump>& dumps);

}  // namespace rankcast
