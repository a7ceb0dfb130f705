#include "check/deployments/replica_states.hpp"

namespace rankcast {

ReplicaStates::ReplicaStates(const Assignment& assignment, const std::vector<Program>& programs, bool reduces,
                             bool keeps_operations)
    : assignment_(assignment), world_(replica_world(assignment.layout)), keeps_operations_(keeps_operations) {
    driver_places_.assign(assignment.roles.size(), -1);
    for (int place = 0; place < std::ssize(assignment.driven_ranks); ++place)
        driver_places_[assignment.driven_ranks[place]] = place;
    for (int rank = 0; rank < std::ssize(driver_places_); ++rank) {
        if (driver_places_[rank] < 0) undriven_ranks_.push_back(rank);
    }
    states_.emplace_back(programs, assignment.layout, world_, reduces);
}

std::vector<int> ReplicaStates::callees(int replica, Call::Kind kind) const {
    std::vector<int> ranks = kind == Call::Kind::loop ? undriven_ranks_ : assignment_.driven_ranks;
    for (int& rank : ranks) rank = assignment_.global_rank(replica, rank);
    return ranks;
}

const ReplicaStates::Outcome& ReplicaStates::after(int state, int replica, const Call& call) {
    // The work of attention changes what a kernel costs, and no operation that has a partner.
    BatchHeader header = call.header;
    header.full = header.windowed = {};
    const auto [outcome, is_new] =
        outcomes_.try_emplace({state, replica, static_cast<int>(call.kind), header.tokens, header.sequences,
                               header.decodes, header.samples, header.drafts});
    if (!is_new) return outcome->second;

    ReplicaWorkers workers = states_[state];
    outcome->second.replies = workers.call(callees(replica, call.kind), {call.kind, header},
                                           keeps_operations_ ? &outcome->second.operations : nullptr);
    for (ReplicaWorkers::Reply& reply : outcome->second.replies)
        reply.driver = driver_places_[reply.rank % driver_places_.size()];
    const auto [number, is_new_state] = numbers_.try_emplace(workers.fingerprint(), states_.size());
    if (is_new_state) states_.push_back(std::move(workers));
    outcome->second.state = number->second;
    return outcome->second;
}

}  // namespace rankcast
