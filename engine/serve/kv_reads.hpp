#pragma once

#include <map>
#include <vector>

#include "engine/core/hand_over.hpp"
#include "engine/serve/job.hpp"
#include "engine/serve/messages.hpp"

namespace rankcast {

/// Has the ranks carry out the hand-over's reads. A rank moves KV between two of its steps, since NCCL needs one
/// order for all that a GPU communicates. The reader is called only once all the holder's ranks are there, so a
/// decode never waits for a prefill step, and no two moves can wait for each other.
class KvReads {
public:
    KvReads(const Job& job, CallWorker call_worker);

    void add(const HandOverOrder& read, const Sequence& held, const Sequence& reserved);
    /// Calls the holders. The new reads between two replicas become one move.
    void start_new();
    void note_ready_to_send(int number);
    /// The requests whose KV has now come.
    std::vector<RequestId> note_received(int number);

    bool is_idle() const { return moves_.empty(); }
    /// The holder and the reader, each within its pool, of every move whose holder is ready.
    std::vector<std::pair<int, int>> holders_awaiting_readers() const;
    void add_figures(RunResult& result) const;

private:
    struct Move {
        int holder = 0;
        int reader = 0;
        std::vector<BlockId> held_pages;
        std::vector<BlockId> reserved_pages;
        std::vector<RequestId> requests;
        double asked_s = 0;
        int ready_ranks = 0;
        int finished_ranks = 0;
    };

    void call(const PoolJob& pool, int replica, KvMove side) const;

    const Job& job_;
    CallWorker call_worker_;
    std::int64_t page_bytes_ = 0;  ///< on all the ranks of a reader
    std::map<std::pair<int, int>, Move> unstarted_;
    std::map<int, Move> moves_;
    int next_number_ = 0;
    std::int64_t finished_reads_ = 0;
    std::int64_t moved_bytes_ = 0;
    double waited_s_ = 0;
};

}  // namespace rankcast
