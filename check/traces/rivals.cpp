#include "check/traces/rivals.hpp"

#include <algorithm>
#include <map>

namespace rankcast {
namespace {

/// Two statements commute unless one writes a lane that the other uses.
struct LaneUse {
    int lane = 0;
    bool writes = false;
};

std::vector<LaneUse> lane_uses(const Script& script, int position, bool orders_all_launches) {
    // No statement names the main thread's own lane, so it can stand for the whole GPU.
    constexpr int whole_gpu = Script::host_lane;
    const Script::Statement& statement = script.statements[position];
    const std::span<const int> lanes = script.operands_of(statement);
    std::vector<LaneUse> uses;
    // If launches block, then whatever follows one waits for the GPU.
    if (orders_all_launches && position > 0 && script.statements[position - 1].verb == Script::Verb::launch)
        uses.push_back({whole_gpu, true});
    if (statement.verb == Script::Verb::launch) {
        for (const int lane : lanes) {
            uses.push_back(lane == Script::launch_order_lane ? LaneUse{whole_gpu, orders_all_launches}
                                                             : LaneUse{lane, true});
        }
    } else if (statement.verb == Script::Verb::sync) {
        uses.push_back(lanes.empty() ? LaneUse{whole_gpu, true} : LaneUse{lanes[0], false});
    } else if (statement.verb == Script::Verb::record_event || statement.verb == Script::Verb::wait_for_event) {
        const bool records = statement.verb == Script::Verb::record_event;
        uses.insert(uses.end(), {{lanes[0], records}, {lanes[1], !records}});
    }
    return uses;
}

struct SignalStep {
    int thread = 0;
    int position = 0;
    int name = 0;
    bool gives = false;
};

/// The signals and awaits that can be reached, in an order in which they could happen.
std::vector<SignalStep> signal_steps(const OperationTrace& trace) {
    std::vector<SignalStep> steps;
    std::vector<int> positions;
    std::vector<int> runnable;
    for (const ScriptThread& thread : trace.threads) {
        runnable.push_back(static_cast<int>(positions.size()));
        positions.push_back(thread.first_position);
    }
    std::multimap<int, int> blocked_on;
    while (!runnable.empty()) {
        const int thread = runnable.back();
        runnable.pop_back();
        const Script& script = trace.scripts[trace.threads[thread].rank];
        for (int& position = positions[thread]; position < trace.threads[thread].end_position; ++position) {
            const Script::Statement& statement = script.statements[position];
            const bool gives = statement.verb == Script::Verb::signal;
            if (!gives && statement.verb != Script::Verb::await) continue;
            const int name = script.operands_of(statement)[0];
            const Signal& signal = trace.signals.at(name);
            if (!gives && (signal.thread == Signal::never_given || positions[signal.thread] <= signal.position)) {
                blocked_on.emplace(name, thread);
                break;
            }
            steps.push_back({thread, position, name, gives});
            while (const auto woken = blocked_on.extract(name)) runnable.push_back(woken.mapped());
        }
    }
    return steps;
}

/// For each thread, how far `leader` must have come before it passes each of its awaits: from the leader's last
/// position that is known to be past, to the await that first knows it.
std::vector<std::map<int, int>> knowledge_of(int leader, const OperationTrace& trace,
                                             const std::vector<SignalStep>& steps) {
    std::vector<std::map<int, int>> learnt(trace.threads.size());
    std::unordered_map<int, int> carried;
    for (const SignalStep& step : steps) {
        std::map<int, int>& own = learnt[step.thread];
        const int known = step.thread == leader ? step.position : own.empty() ? -1 : own.rbegin()->first;
        if (step.gives) {
            carried[step.name] = known;
        } else if (carried.at(step.name) > known) {
            own.emplace(carried.at(step.name), step.position);
        }
    }
    return learnt;
}

/// Where one thread uses each lane, in ascending order.
struct LanePositions {
    std::vector<int> used;
    std::vector<int> written;
};
using ThreadLanes = std::unordered_map<int, LanePositions>;

/// -1 if there is none before `end`.
int last_conflict(const std::vector<LaneUse>& uses, const ThreadLanes& other, int end) {
    int last = -1;
    for (const LaneUse& use : uses) {
        const auto found = other.find(use.lane);
        if (found == other.end()) continue;
        const std::vector<int>& positions = use.writes ? found->second.used : found->second.written;
        if (const auto after = std::ranges::lower_bound(positions, end); after != positions.begin())
            last = std::max(last, *std::prev(after));
    }
    return last;
}

std::vector<std::vector<Rival>> rivals_in(const Script& script, const OperationTrace& trace,
                                          const std::vector<SignalStep>& steps, bool orders_all_launches) {
    std::vector<std::vector<LaneUse>> uses(script.statements.size());
    std::map<int, ThreadLanes> lanes_by_thread;
    for (const int thread : script.threads) {
        for (int at = trace.threads[thread].first_position; at < trace.threads[thread].end_position; ++at) {
            uses[at] = lane_uses(script, at, orders_all_launches);
            for (const LaneUse& use : uses[at]) {
                LanePositions& positions = lanes_by_thread[thread][use.lane];
                positions.used.push_back(at);
                if (use.writes) positions.written.push_back(at);
            }
        }
    }
    std::vector<std::vector<Rival>> rivals(script.statements.size());
    for (const auto& entry : lanes_by_thread) {
        const int thread = entry.first;
        const std::vector<std::map<int, int>> learnt = knowledge_of(thread, trace, steps);
        for (const auto& [other, lanes] : lanes_by_thread) {
            if (other == thread) continue;
            for (int at = trace.threads[thread].first_position; at < trace.threads[thread].end_position; ++at) {
                const auto follower = learnt[other].lower_bound(at);
                const int end =
                    follower == learnt[other].end() ? trace.threads[other].end_position : follower->second + 1;
                if (const int last = last_conflict(uses[at], lanes, end); last >= 0)
                    rivals[at].push_back({other, last});
            }
        }
    }
    return rivals;
}

}  // namespace

Rivals find_rivals(const OperationTrace& trace, bool orders_all_launches) {
    if (trace.threads.size() == trace.scripts.size()) return {};
    const std::vector<SignalStep> steps = signal_steps(trace);
    Rivals rivals(trace.scripts.size());
    for (std::size_t rank = 0; rank < rivals.size(); ++rank) {
        if (trace.scripts[rank].threads.size() > 1)
            rivals[rank] = rivals_in(trace.scripts[rank], trace, steps, orders_all_launches);
    }
    return rivals;
}

}  // namespace rankcast
