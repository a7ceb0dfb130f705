#pragma once

#include <set>
#include <vector>

#include "check/explorer/matcher.hpp"
#include "check/explorer/search.hpp"
#include "check/traces/rivals.hpp"

namespace rankcast {

/// What the library and the GPUs do in one exploration.
struct RunConditions {
    std::int64_t buffer_bytes = 0;
    bool kernels_exclude = false;  ///< a GPU runs one kernel at a time, and may pick any that can start
    bool starts_in_host_order = false;
    bool launches_block = false;
    bool reduces = true;
    std::vector<int> symmetry;  ///< from `symmetry_classes`; empty to tell all ranks apart
    Rivals rivals;
};

/// The hosts of a trace and their GPUs, as a value to explore.
///
/// With reductions it takes at once every step that disables no other, and then offers the options of just one
/// rank, chosen so that nothing which other ranks do can add to them or take from them. Without, it offers every
/// step.
class TraceRun {
public:
    /// What keeps a host from going on. Those up to `race` are choices, in the order in which they are made.
    enum class Need : std::uint8_t {
        choice,
        start,       ///< its GPU has several kernels to pick from, and can get no more until one ends
        next_round,  ///< it is about to go round a loop
        race,        ///< one of its threads or kernels could go now, or after another that is yet to come
        nothing,
    };

    TraceRun(const OperationTrace& trace, const RunConditions& conditions,
             std::vector<CommEvent>* journal = nullptr);

    int options() const { return static_cast<int>(moves_.size()); }
    void take(int option);
    Ending ending() const;
    Fingerprint fingerprint() const;
    std::int64_t size() const { return matcher_.size(); }
    std::int64_t events() const { return matcher_.events() + choices_made_; }

    const Matcher& matcher() const { return matcher_; }
    /// The rank that the options belong to.
    int deciding_rank() const { return moves_.front().rank; }
    /// Whether an option starts a loop's next round.
    bool can_go_round() const;
    /// Null at the thread's end. A main thread's number is its rank.
    const Script::Statement* statement_of(int thread) const;
    bool is_awaiting(int thread) const;
    bool has_ended(int rank) const;
    /// One of its threads has come to where its record ends and its program does not.
    bool is_cut_off(int rank) const;
    /// What it did that a capture forbids, or null.
    const Script::Statement* refused_statement(int rank) const;

private:
    /// A thread.
    struct Host {
        int position = 0;
        bool has_arrived = false;   ///< at the meeting of its statement
        bool goes_round = false;    ///< `position` is the start of a loop, which it enters once its GPU is idle
        Need need = Need::nothing;  ///< of the whole rank, if this is its main thread
    };

    struct Move {
        enum class Kind : std::uint8_t { run_host, choose, start, go_round, all_go_round, match };

        Kind kind = Kind::run_host;
        int rank = 0;
        int option = 0;
        Matcher::Step step;
    };

    int ranks() const { return static_cast<int>(trace_->scripts.size()); }
    int rank_of(int thread) const { return trace_->threads[thread].rank; }
    const std::vector<int>& threads_of(int rank) const { return trace_->scripts[rank].threads; }
    bool is_held_by_launch(int thread) const;
    bool is_being_created(int rank, int communicator) const;
    bool can_run_host(int thread) const;
    bool has_rival(int thread) const;
    bool may_launch_more(int rank) const;
    void run_host(int thread);
    void run_threads(int rank);
    void offer_threads(int rank);
    void jump(int rank, int option);
    void choose(int rank, int option);
    void start(int rank, int option);
    bool can_choose(int rank) const;
    bool has_ended_round(int rank) const { return hosts_[rank].goes_round && matcher_.queue(rank).is_idle(); }
    int startable(int rank) const;

    void settle();
    Need advance(int rank);
    void offer(Move::Kind kind, int rank, int options);
    void offer_one_decision();
    void offer_every_step();

    const OperationTrace* trace_;
    const RunConditions* conditions_;
    std::vector<CommEvent>* journal_;
    Matcher matcher_;
    std::vector<Host> hosts_;
    std::vector<bool> is_created_;  ///< by communicator
    std::set<std::pair<Need, int>> needs_;
    std::vector<int> woken_;
    std::vector<Move> moves_;
    std::int64_t choices_made_ = 0;
};

}  // namespace rankcast
