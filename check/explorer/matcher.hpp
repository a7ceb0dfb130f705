#pragma once

#include <vector>

#include "check/explorer/kernel_queue.hpp"

namespace rankcast {

/// Something that happened, for telling how a state was reached.
struct CommEvent {
    enum class Kind : std::uint8_t { met, transferred, buffered, started_ahead, launched_ahead, chose };

    Kind kind = Kind::met;
    int rank = 0;
    CommCall call;  ///< of a choice, only the origin, and the option's name as the tag
};

/// NCCL's matching rules, as a value: collectives meet by their position on a communicator, and a send meets the
/// next receive of its channel. Calls that meet and differ never finish. It is the only place that matches calls.
///
/// No step that it can take ever disables another, so their order does not matter, and `settle` takes them all.
/// When a queued kernel starts is for the caller to say.
class Matcher {
public:
    struct Step {
        enum class Kind : std::uint8_t { meet, transfer, buffer };

        Kind kind = Kind::meet;
        int place = 0;  ///< a meeting or a channel
    };

    /// Each channel can hold `buffer_bytes` that nobody has received yet.
    Matcher(const CommWorld& world, std::int64_t buffer_bytes);

    KernelQueue& queue(int rank) { return queues_[rank]; }
    const KernelQueue& queue(int rank) const { return queues_[rank]; }
    void start(int rank, int option);
    /// Has the calls that have begun on this rank look for partners. Those that need no GPU begin unbidden.
    void post_begun(int rank);

    /// Appends to `woken` the rank of each call that finishes.
    void settle(std::vector<int>& woken);

    /// For a search that takes one step at a time.
    std::vector<Step> possible_steps() const;
    void take(const Step& step);

    /// The calls that look for partners, by rank.
    std::vector<RankCall> waiting_calls() const;
    /// Calls that have met and differ; empty if there are none.
    std::vector<RankCall> mismatched_calls() const;

    void keep_journal(std::vector<CommEvent>* journal) { journal_ = journal; }
    /// The collectives and transfers that have finished.
    std::int64_t events() const { return events_; }
    /// In calls and places, as a measure of what a copy costs.
    std::int64_t size() const;
    /// The rest of the state follows from the queues.
    void add_buffers_to(Fingerprint& fingerprint) const;

private:
    struct Ticket {
        int rank = 0;
        int part = 0;
    };

    struct Meeting {
        std::vector<Ticket> arrivals;
        bool differs = false;
    };

    /// The call is copied because a buffered send outlives its kernel.
    struct Offer {
        Ticket ticket;
        CommCall call;
    };

    struct Channel {
        std::vector<Offer> sends;
        std::vector<Ticket> receives;
        int delivered = 0;  ///< of both lists
        int released = 0;   ///< the sends that have finished, delivered or not
        std::int64_t buffered_bytes = 0;

        bool has_pair() const { return delivered < std::ssize(sends) && delivered < std::ssize(receives); }
    };

    const CommCall& call_of(const Ticket& ticket) const { return queues_[ticket.rank].parts()[ticket.part].call; }
    bool is_possible(const Step& step) const;
    void perform(const Step& step, std::vector<int>& woken);
    void meet(int place, std::vector<int>& woken);
    void transfer(Channel& channel, std::vector<int>& woken);
    void finish(const Ticket& ticket, std::vector<int>& woken);
    void note(CommEvent::Kind kind, int rank, const CommCall& call);

    const CommWorld* world_;
    std::int64_t buffer_bytes_;
    std::vector<KernelQueue> queues_;
    std::vector<Meeting> meetings_;
    std::vector<Channel> channels_;
    std::vector<Step> agenda_;  ///< steps that may have become possible
    std::vector<int> begun_;
    std::vector<CommEvent>* journal_ = nullptr;
    std::int64_t events_ = 0;
};

}  // namespace rankcast
