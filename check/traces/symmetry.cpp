#include <map>

#include "check/explorer/fingerprint.hpp"
#include "check/traces/script.hpp"

namespace rankcast {

std::vector<int> symmetry_classes(const OperationTrace& trace) {
    const CommWorld& world = trace.recording.world;
    std::vector<Fingerprint> likenesses(world.ranks);
    for (std::size_t communicator = 0; communicator < world.communicators.size(); ++communicator) {
        for (const int rank : world.communicators[communicator].ranks) likenesses[rank].add(communicator);
    }
    std::vector<bool> is_named(world.ranks);
    for (int rank = 0; rank < world.ranks; ++rank) {
        const Script& script = trace.scripts[rank];
        Fingerprint& likeness = likenesses[rank];
        likeness.add(-1, script.statements.size());
        if (script.threads.size() > 1) is_named[rank] = true;
        for (const Script::Statement& statement : script.statements) {
            likeness.add(statement.verb, statement.calls, statement.operands);
            if (statement.verb == Script::Verb::signal || statement.verb == Script::Verb::await)
                is_named[rank] = true;
        }
        for (const int operand : script.operands) likeness.add(operand);
        for (const CommCall& call : script.calls) {
            likeness.add_call(call);
            if (call.peer >= 0) is_named[call.peer] = true;
            if (call.is_transfer()) is_named[rank] = true;
        }
    }
    std::map<Fingerprint, int> first_ranks;
    std::vector<int> classes(world.ranks);
    for (int rank = 0; rank < world.ranks; ++rank)
        classes[rank] = is_named[rank] ? rank : first_ranks.try_emplace(likenesses[rank], rank).first->second;
    return classes;
}

}  // namespace rankcast
