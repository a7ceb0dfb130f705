#include "sim/check/deployments/replica_states.hpp"

namespace rankcast {

ReplicaStates::ReplicaStates(const Assignment& assignment, const std::vector<Program>& programs, bool reduces)
    : assignment_(assignment), world_(replica_world(assignment.layout)) {
    driver_places_.assign(world_.ranks, -1);
    for (int place = 0; place < std::ssize(assignment.driven_ranks); ++place)
        driver_places_[assignment.driven_ranks[place]] = place;
    for (int rank = 0; rank < world_.ranks; ++rank) {
        if (driver_places_[rank] < 0) undriven_ranks_.push_back(rank);
    }
    states_.emplace_back(programs, assignment.layout, world_, reduces);
}

const ReplicaStates::Outcome& ReplicaStates::after(int state, const Call& call) {
    // The work of attention changes what a kernel costs, and no operation that has a partner.
    const BatchHeader& given = call.header;
    const BatchHeader header{given.kind, given.tokens, given.sequences, given.decodes, given.samples};
    const auto [outcome, is_new] = outcomes_.try_emplace(
        {state, static_cast<int>(call.kind), header.tokens, header.sequences, header.decodes, header.samples});
    if (!is_new) return outcome->second;

    ReplicaWorkers workers = states_[state];
    outcome->second.replies = workers.call(callees(call.kind), {call.kind, header});
    for (ReplicaWorkers::Reply& reply : outcome->second.replies) reply.driver = driver_places_[reply.rank];
    const auto [number, is_new_state] = numbers_.try_emplace(workers.fingerprint(), states_.size());
    if (is_new_state) states_.push_back(std::move(workers));
    outcome->second.state = number->second;
    return outcome->second;
}

int ReplicaStates::number_of(const FrontEnd& front_end) {
    Fingerprint outline;
    outline.add(front_end.op(), front_end.batches_in_flight(), front_end.scheduler().free_blocks(),
                front_end.scheduler().has_waiting());
    for (const BatchEntry& entry : front_end.oldest().entries)
        outline.add(entry.slot, entry.position, entry.tokens);
    for (auto [known, end] = front_ends_.equal_range(outline); known != end; ++known) {
        if (known->second.first == front_end) return known->second.second;
    }
    return front_ends_.emplace(outline, std::pair(front_end, front_ends_.size()))->second.second;
}

}  // namespace rankcast
