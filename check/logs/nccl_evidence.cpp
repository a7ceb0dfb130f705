#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.hpp"
#include "check/explorer/wait_graph.hpp"
#include "check/logs/log_evidence.hpp"
#include "check/logs/nccl_ranks.hpp"

namespace rankcast {
namespace {

class NcclJoiner {
public:
    NcclJoiner(const NcclLines& lines, const Origins& origins) : lines_(lines), ends_(lines.handles.size()) {
        evidence_.recording.origins = origins;
    }

    LogEvidence join() {
        if (lines_.has_hidden_repeats) return std::move(evidence_);
        std::optional<NcclRanks> numbered = number_nccl_ranks(lines_);
        if (!numbered) {
            note_lack_of_ranks();
            return std::move(evidence_);
        }
        ranks_ = std::move(numbered->by_gpu);
        evidence_.assumptions.push_back(numbered->assumption);
        int ranks = lines_.largest_communicator();
        for (const auto& [gpu, rank] : ranks_) ranks = std::max(ranks, rank + 1);
        evidence_.set_ranks(ranks);
        for (const auto& [gpu, rank] : ranks_) evidence_.recording.has_record[rank] = true;
        join_handles();
        record_calls();
        for (const Communicator& communicator : communicators_) describe(communicator);
        evidence_.assumptions.emplace_back(
            "No NCCL line is missing between the creation of a communicator and a rank's last line.");
        return std::move(evidence_);
    }

private:
    struct Communicator {
        int size = 0;
        int origin = 0;
        std::map<int, int> ranks;                 ///< by member
        std::map<int, std::int64_t> collectives;  ///< by rank
        std::vector<int> unready;
    };

    struct End {
        int rank;
        int communicator;
    };

    void note_lack_of_ranks() {
        constexpr const char* label_fix =
            "label the job's lines with srun --label or mpirun --tag-output, or add a barrier of all ranks at the "
            "start";
        if (!reuses_a_gpu(lines_)) {
            return evidence_.add_gap(
                "log-lacks-global-ranks",
                "No communicator includes all the processes in the log, and nothing else gives each one's rank",
                label_fix);
        }
        evidence_.add_gap(
            "log-lacks-global-ranks",
            "No communicator includes all the processes in the log, and some of them use the same GPU. "
            "So the log may mix several runs or jobs",
            fmt::format("keep only the lines of one run; if this is one run, {}", label_fix));
    }

    void join_handles() {
        std::map<int, int> by_id;
        std::map<int, int> unnamed;  // by rank
        for (std::size_t index = 0; index < lines_.handles.size(); ++index) {
            const NcclHandle& handle = lines_.handles[index];
            const auto found = ranks_.find(gpu_of(handle));
            if (!handle.is_placed() || found == ranks_.end() || handle.size == 1) continue;
            const int rank = found->second;
            // With no id, only those that hold every rank can be paired, by the order in which they were made.
            if (!handle.id && handle.size < evidence_.recording.world.ranks) continue;
            const int id = handle.id ? *handle.id : -++unnamed[rank];
            const auto [entry, is_new] = by_id.try_emplace(id, communicators_.size());
            if (is_new) communicators_.push_back({handle.size, handle.origin});
            Communicator& communicator = communicators_[entry->second];
            const int member = handle.member.value_or(0);
            if (communicator.ranks.contains(member) || communicator.collectives.contains(rank)) continue;
            communicator.ranks[member] = rank;
            communicator.collectives[rank] = 0;
            if (!handle.is_ready) communicator.unready.push_back(rank);
            ends_[index] = {rank, entry->second};
        }
        for (const Communicator& communicator : communicators_) {
            CommGroup group{"comm of " + evidence_.recording.origins.label(communicator.origin)};
            for (const auto& [member, rank] : communicator.ranks) group.ranks.push_back(rank);
            evidence_.add_communicator(group, communicator.size - static_cast<int>(group.ranks.size()));
        }
    }

    void record_calls() {
        std::vector<const NcclCall*> open_groups(evidence_.recording.world.ranks);
        std::set<int> unplaced;  // processes
        const NcclCall* first_unplaced = nullptr;
        for (const NcclCall& logged : lines_.calls) {
            const NcclHandle& handle = lines_.handles[logged.handle];
            if (handle.is_read_again || handle.size == 1) continue;
            if (const std::optional<End>& end = ends_[logged.handle]) {
                record(logged, *end, open_groups[end->rank]);
                continue;
            }
            unplaced.insert(handle.process);
            if (first_unplaced == nullptr) first_unplaced = &logged;
        }
        for (std::size_t rank = 0; rank < open_groups.size(); ++rank) close_group(rank, open_groups[rank]);
        for (const auto& [gpu, rank] : ranks_) {
            if (unplaced.contains(gpu.first)) evidence_.maybe_blocked.insert(rank);
        }
        if (first_unplaced == nullptr) return;
        evidence_.add_gap(
            "log-lacks-start",
            fmt::format("The calls of {} process{} cannot be matched: the log lacks the 'Init COMPLETE' lines that "
                        "give a communicator's id and members. The first such call is on a communicator of {} ({})",
                        unplaced.size(), unplaced.size() == 1 ? "" : "es",
                        counted(lines_.handles[first_unplaced->handle].size, "rank"),
                        evidence_.recording.origins.label(first_unplaced->call.origin)),
            nccl_debug_fix);
    }

    /// The log does not show groups. Transfers in a row are taken for one, which lets the most of them through,
    /// unless NCCL counted a launch between them.
    void record(const NcclCall& logged, End end, const NcclCall*& open_group) {
        Communicator& communicator = communicators_[end.communicator];
        RecordedOp op{.call = logged.call,
                      .stream = evidence_.recording.names.number_of(std::to_string(logged.stream))};
        op.call.communicator = end.communicator;
        const auto peer = communicator.ranks.find(op.call.peer);
        op.call.peer = peer == communicator.ranks.end() ? -1 : peer->second;
        const bool is_transfer = op.call.is_transfer();
        const bool is_traceable = logged.is_known && (!is_transfer || op.call.peer >= 0);
        if (!is_traceable || (!is_transfer && evidence_.unlogged_members[end.communicator] > 0))
            evidence_.maybe_blocked.insert(end.rank);
        if (!is_traceable) return;

        const bool joins_group = is_transfer && open_group != nullptr && open_group->stream == logged.stream &&
                                 (open_group->handle != logged.handle || open_group->launches == logged.launches);
        if (!joins_group) close_group(end.rank, open_group);
        std::vector<RecordedOp>& operations = evidence_.recording.operations[end.rank];
        if (is_transfer && !joins_group)
            operations.push_back({RecordedOp::Action::group_start, {.origin = op.call.origin}});
        operations.push_back(op);
        if (is_transfer) open_group = &logged;
        if (!is_transfer) ++communicator.collectives[end.rank];
    }

    void close_group(std::size_t rank, const NcclCall*& open_group) {
        if (open_group == nullptr) return;
        evidence_.recording.operations[rank].push_back(
            {RecordedOp::Action::group_end, {.origin = std::exchange(open_group, nullptr)->call.origin}});
    }

    void describe(const Communicator& communicator) {
        const std::string& name =
            evidence_.recording.world.communicators[&communicator - communicators_.data()].name;
        std::vector<RankProgress> rows;
        rows.reserve(communicator.collectives.size());
        for (const auto& [rank, count] : communicator.collectives) rows.push_back({name, rank, count});
        if (std::any_of(rows.begin(), rows.end(), [](const RankProgress& row) { return row.last_enqueued > 0; }))
            evidence_.progress.add_group(rows, true);
        if (!communicator.unready.empty()) {
            std::vector<int> ranks = communicator.unready;
            std::sort(ranks.begin(), ranks.end());
            evidence_.maybe_blocked.insert(ranks.begin(), ranks.end());
            evidence_.add_gap(
                "log-ends-in-set-up",
                fmt::format("The log ends with {} still creating {}, which {} of its {} began", name_ranks(ranks),
                            in_quotes(name), rows.size(), counted(communicator.size, "rank")),
                "read the last lines of the ranks that did not begin; if all did, look at the network", ranks);
        } else if (std::ssize(rows) < communicator.size) {
            evidence_.add_gap("log-lacks-ranks",
                              fmt::format("The log has lines from {} of the {} of {}", rows.size(),
                                          counted(communicator.size, "rank"), in_quotes(name)),
                              "give a folder with the logs of every node");
        }
    }

    const NcclLines& lines_;
    LogEvidence evidence_;
    std::map<NcclGpu, int> ranks_;
    std::vector<Communicator> communicators_;  ///< in the recording's order
    std::vector<std::optional<End>> ends_;     ///< by handle
};

}  // namespace

LogEvidence evidence_from_nccl(const NcclLines& lines, const Origins& origins) {
    return NcclJoiner(lines, origins).join();
}

}  // namespace rankcast
