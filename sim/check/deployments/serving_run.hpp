#pragma once

#include <string>
#include <vector>

#include "sim/check/deployments/replica_states.hpp"
#include "sim/check/explorer/search.hpp"

namespace rankcast {

/// A replica's front end and workers serving a small fixed set of requests, as a value to explore. The choices are
/// the client's: when each of its messages arrives, and whether a request samples its end token early.
class ServingRun {
public:
    /// Of `given`, only the rules are kept. The limits are shrunk until three short requests meet them all.
    ServingRun(ReplicaStates& states, const SchedulerConfig& given, std::vector<std::string>* journal = nullptr);

    static std::string describe_scenario();

    int options() const;
    void take(int option);
    Ending ending() const;
    Fingerprint fingerprint() const;
    std::int64_t size() const { return std::ssize(replies_); }
    std::int64_t events() const { return events_; }

    const FrontEnd& front_end() const { return front_end_; }
    const ReplicaWorkers& workers() const { return (*states_)[workers_state_]; }
    /// The driven ranks that the front end waits for, ascending.
    std::vector<int> unanswered_ranks() const;

private:
    void advance();
    void call_workers(const Call& call);
    void tell_of_call(const Call& call, const ReplicaStates::Outcome& outcome);
    bool may_end_early() const;
    void finish_oldest(bool ends_early);
    void hear_client(int messages);
    void complete(const Completion& completion);
    void tell(const std::string& event);

    ReplicaStates* states_;
    std::vector<std::string>* journal_;
    FrontEnd front_end_;
    int workers_state_ = 0;
    int messages_heard_ = 0;
    unsigned settled_requests_ = 0;  ///< a bit for each that has had its last token, or been aborted
    std::vector<int> replies_;       ///< unread, by place in the list of driven ranks
    std::vector<bool> last_drivers_tokens_;
    std::int64_t events_ = 0;
};

}  // namespace rankcast
