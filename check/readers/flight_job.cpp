#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <numeric>
#include <set>
#include <span>

#include "base/error.hpp"
#include "base/field.hpp"
#include "base/text.hpp"
#include "check/explorer/wait_graph.hpp"
#include "check/readers/flight_dump.hpp"

namespace rankcast {
namespace {

using Entry = FlightDump::Entry;
constexpr const char* one_job_fix = "keep the dumps of one job in a folder of their own, each named for its rank";

/// The entries of one launch: a batch's calls share their group and number, and an entry after them has their
/// state.
std::span<const Entry> first_launch(std::span<const Entry> entries) {
    const Entry& first = entries.front();
    std::size_t count = 1;
    for (; count < entries.size() && entries[count - 1].kind; ++count) {
        const Entry& next = entries[count];
        const bool closes_batch = !next.kind && first.is_transfer;
        if (next.group != first.group ||
            (!closes_batch && (next.is_transfer != first.is_transfer || next.seq != first.seq)))
            break;
    }
    return entries.first(count);
}

bool has_completed(std::span<const Entry> launch) {
    const Entry& last = launch.back();
    // A batch's own entries never change state. A dump of active entries drops only the one that closed them.
    return last.has_completed || (last.kind && last.is_transfer && (launch.size() > 1 || last.group_is_idle));
}

bool has_opaque_call_pending(const std::vector<Entry>& entries) {
    return std::ranges::any_of(entries, [&](const Entry& entry) {
        return entry.is_opaque && !entry.has_completed && (!entry.blocks_host || &entry == &entries.back());
    });
}

class DumpJoiner {
public:
    explicit DumpJoiner(const std::map<int, FlightDump>& dumps) : dumps_(dumps) {}

    Recording join() {
        recording_.is_dump = recording_.has_stopped = true;
        int& ranks = recording_.world.ranks = dumps_.rbegin()->first + 1;
        for (const auto& [rank, dump] : dumps_) {
            for (const auto& [name, group] : dump.groups) {
                for (const int member : group.ranks) ranks = std::max(ranks, member + 1);
            }
            for (const Entry& entry : dump.entries) {
                if (entry.kind == CallKind::send && entry.has_completed)
                    completed_sends_.emplace(rank, entry.group, entry.seq);
            }
        }
        recording_.operations.resize(ranks);
        recording_.has_record.resize(ranks);
        recording_.last_pending.resize(ranks);
        std::vector<int> unfollowed;
        for (const auto& [rank, dump] : dumps_) {
            recording_.has_record[rank] = true;
            std::vector<Entry> entries = dump.entries;
            if (has_opaque_call_pending(entries)) unfollowed.push_back(rank);
            std::erase_if(entries, [](const Entry& entry) { return entry.is_opaque; });
            for (std::span<const Entry> rest = entries; !rest.empty();) {
                const std::span<const Entry> launch = first_launch(rest);
                rest = rest.subspan(launch.size());
                add_launch(rank, dump, launch);
            }
        }
        if (!unfollowed.empty()) {
            recording_.warnings.push_back(
                {unfollowed_calls_id, Severity::warning,
                 fmt::format("A receive from any source, a split or a call with no name is pending on {}, and the "
                             "dumps do not say whom it waits for",
                             name_ranks(unfollowed)),
                 fmt::format("check the stack traces of {}", name_ranks(unfollowed)), unfollowed});
        }
        return std::move(recording_);
    }

private:
    struct KnownGroup {
        int communicator;
        std::vector<int> ranks;
    };

    const KnownGroup& group_named(const std::string& name, int rank, const FlightDump& dump) {
        const auto refuse = [&](const std::string& problem) {
            throw InputError(printable(dump.path), fmt::format("process group {} {}", in_quotes(name), problem),
                             one_job_fix);
        };
        const auto config = dump.groups.find(name);
        if (config == dump.groups.end()) refuse("is not in pg_config");
        if (const auto known = groups_.find({name, rank}); known != groups_.end()) return *known->second;

        std::vector<int> ranks = config->second.ranks;
        if (ranks.empty()) {
            ranks.resize(recording_.world.ranks);
            std::iota(ranks.begin(), ranks.end(), 0);
        }
        std::vector<int> ascending = ranks;
        std::sort(ascending.begin(), ascending.end());
        if (std::adjacent_find(ascending.begin(), ascending.end()) != ascending.end()) refuse("lists a rank twice");
        if (!std::binary_search(ascending.begin(), ascending.end(), rank))
            refuse(fmt::format("does not hold rank {}, which the file's name says that this is", rank));
        // The groups that one split makes share a name, so a group is known by its name and its ranks.
        const auto [entry, is_new] = by_ranks_.try_emplace({name, ranks}, KnownGroup{0, ranks});
        if (is_new) {
            const std::string& description = config->second.description;
            entry->second.communicator = recording_.add_communicator(
                {description.empty() || description == "undefined" ? name : name + " " + description, ascending},
                std::numeric_limits<std::int64_t>::max());
        }
        return *(groups_[{name, rank}] = &entry->second);
    }

    /// A small send completes before its receive has begun, which then waits for nobody. Only two ranks number
    /// their transfers alike.
    bool has_completed_partner(const Entry& entry, int rank, const KnownGroup& group) const {
        if (entry.kind != CallKind::recv || group.ranks.size() != 2) return false;
        return completed_sends_.contains({group.ranks[0] + group.ranks[1] - rank, entry.group, entry.seq});
    }

    void add_launch(int rank, const FlightDump& dump, std::span<const Entry> launch) {
        const Entry& first = launch.front();
        const bool is_pending = !has_completed(launch);
        if (!first.kind || (first.is_transfer && !is_pending)) return;
        const KnownGroup& group = group_named(first.group, rank, dump);
        if (launch.size() == 1 && has_completed_partner(first, rank, group)) return;
        const int origin = recording_.origins.add_entry(
            dump.path, fmt::format("seq {}{}{}", first.seq, first.caller.empty() ? "" : ", ", first.caller));
        std::vector<RecordedOp>& operations = recording_.operations[rank];
        const auto call_of = [&](const Entry& entry) {
            return RecordedOp{.call = {.kind = *entry.kind,
                                       .type = entry.type,
                                       .communicator = group.communicator,
                                       .origin = origin,
                                       .count = entry.count},
                              .stream = recording_.names.number_of(first.group)};
        };
        if (!first.is_transfer) {
            operations.push_back(call_of(first));
            operations.back().seq = first.seq;
            std::int64_t& completed = recording_.completed[group.communicator];
            if (is_pending) completed = std::min(completed, first.seq);
            if (is_pending) recording_.last_pending[rank] = operations.back().call;
            return;
        }
        operations.push_back({RecordedOp::Action::group_start, {.origin = origin}});
        for (const Entry& entry : launch) {
            if (!entry.kind) continue;
            RecordedOp& op = operations.emplace_back(call_of(entry));
            if (entry.peer_in_group >= std::ssize(group.ranks))
                recording_.refuse(op, fmt::format("peer {} is not in its group", entry.peer_in_group), one_job_fix);
            op.call.peer = group.ranks[entry.peer_in_group];
            recording_.last_pending[rank] = op.call;
            // Outside a batch, PyTorch gives each pair of ranks a stream of its own.
            if (launch.size() == 1)
                op.stream = recording_.names.number_of(fmt::format("{}:{}", first.group, op.call.peer));
        }
        operations.push_back({RecordedOp::Action::group_end, {.origin = origin}});
    }

    const std::map<int, FlightDump>& dumps_;
    Recording recording_;
    std::set<std::tuple<int, std::string, std::int64_t>> completed_sends_;  ///< by rank, group and number
    std::map<std::pair<std::string, std::vector<int>>, KnownGroup> by_ranks_;
    std::map<std::pair<std::string, int>, const KnownGroup*> groups_;  ///< by name and member
};

}  // namespace

Recording join_flight_dumps(const std::map<int, FlightDump>& dumps) {
    return DumpJoiner(dumps).join();
}

}  // namespace rankcast
