#pragma once

#include <array>
#include <deque>
#include <map>
#include <vector>

#include "check/deployments/front_end_states.hpp"
#include "check/deployments/replica_workers.hpp"

namespace rankcast {

/// The states that a DP group's two halves have been seen in, and what each call does to its workers. Many runs of
/// the front end make the same few calls, so every rank is stepped through a batch once, not once for each run.
class ReplicaStates {
public:
    struct Outcome {
        int state = 0;
        std::vector<ReplicaWorkers::Reply> replies;
        std::vector<ReplicaWorkers::BegunOp> operations;  ///< if they are kept
    };

    ReplicaStates(const Assignment& assignment, const std::vector<Program>& programs, bool reduces,
                  bool keeps_operations = false);
    ReplicaStates(const ReplicaStates&) = delete;
    ReplicaStates& operator=(const ReplicaStates&) = delete;

    /// State 0 is before start-up.
    const ReplicaWorkers& operator[](int state) const { return states_[state]; }
    const Outcome& after(int state, int replica, const Call& call);

    const Assignment& assignment() const { return assignment_; }
    const CommWorld& world() const { return world_; }
    /// The ranks that get such a call from the front end of `replica`.
    std::vector<int> callees(int replica, Call::Kind kind) const;

    int number_of(const FrontEnd& front_end) { return front_ends_.number_of(front_end); }

private:
    Assignment assignment_;
    CommWorld world_;
    bool keeps_operations_;
    std::vector<int> driver_places_;  ///< by rank in a replica; -1 if it is not driven
    std::vector<int> undriven_ranks_;
    std::deque<ReplicaWorkers> states_;
    std::map<Fingerprint, int> numbers_;
    std::map<std::array<int, 8>, Outcome> outcomes_;
    FrontEndStates front_ends_;
};

}  // namespace rankcast
