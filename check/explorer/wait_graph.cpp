#include "check/explorer/wait_graph.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "base/finding.hpp"
#include "base/text.hpp"

namespace rankcast {
namespace {

void sort_uniquely(std::vector<int>& ranks) {
    std::sort(ranks.begin(), ranks.end());
    ranks.erase(std::unique(ranks.begin(), ranks.end()), ranks.end());
}

/// Each wait is a vertex between its ranks and those that they await, or half of a large communicator waiting for
/// the other half would need millions of edges. Waits come first, then the front end, then the ranks.
struct WaitDigraph {
    explicit WaitDigraph(const std::vector<Wait>& waits) : first_rank(static_cast<int>(waits.size()) + 1) {
        for (int wait = 0; wait < std::ssize(waits); ++wait) {
            if (waits[wait].awaited.empty()) continue;
            for (const int rank : waits[wait].ranks) add_edge(first_rank + rank, wait);
            for (const int rank : waits[wait].awaited) add_edge(wait, first_rank + rank);
        }
    }

    int vertices() const { return static_cast<int>(targets.size()); }
    bool is_rank(int vertex) const { return vertex >= first_rank + front_end_rank; }

    void add_edge(int source, int target) {
        targets.resize(std::max({vertices(), source + 1, target + 1}));
        targets[source].push_back(target);
    }

    /// For each vertex, those with an edge to it, in ascending order.
    std::vector<std::vector<int>> sources() const {
        std::vector<std::vector<int>> sources(targets.size());
        for (int source = 0; source < vertices(); ++source) {
            for (const int target : targets[source]) sources[target].push_back(source);
        }
        return sources;
    }

    int first_rank;
    std::vector<std::vector<int>> targets;
};

/// Appends the vertices that `start` reaches and that are not yet seen, each after those below it. It keeps its own
/// stack, since a chain of waits may be as long as the job has ranks.
void walk_depth_first(const std::vector<std::vector<int>>& edges, int start, std::vector<bool>& is_seen,
                      std::vector<int>& finished) {
    if (is_seen[start]) return;
    is_seen[start] = true;
    for (std::vector<std::pair<int, std::size_t>> path{{start, 0}}; !path.empty();) {
        auto& [vertex, edges_tried] = path.back();
        if (edges_tried == edges[vertex].size()) {
            finished.push_back(vertex);
            path.pop_back();
        } else if (const int next = edges[vertex][edges_tried++]; !is_seen[next]) {
            is_seen[next] = true;
            path.emplace_back(next, 0);
        }
    }
}

/// For each vertex, one that stands for its strongly connected component, by Kosaraju's algorithm. Boost.Graph
/// has one too, but adds seconds to every cold build.
std::vector<int> strong_components(const WaitDigraph& digraph) {
    std::vector<bool> is_seen(digraph.vertices());
    std::vector<int> finished;
    for (int vertex = 0; vertex < digraph.vertices(); ++vertex)
        walk_depth_first(digraph.targets, vertex, is_seen, finished);

    const std::vector<std::vector<int>> sources = digraph.sources();
    is_seen.assign(is_seen.size(), false);
    std::vector<int> components(digraph.vertices());
    std::ranges::reverse(finished);
    for (const int root : finished) {
        std::vector<int> members;
        walk_depth_first(sources, root, is_seen, members);
        for (const int member : members) components[member] = root;
    }
    return components;
}

}  // namespace

std::string name_ranks(const std::vector<int>& ascending, const Helpers& helpers) {
    constexpr std::size_t most_letters = 60;
    if (const auto helper = std::ranges::lower_bound(ascending, helpers.first); helper != ascending.end()) {
        std::vector<std::string> names;
        for (const int number : std::span(helper, ascending.end()))
            names.push_back(in_quotes(helpers.names[number - helpers.first]));
        const std::vector<int> ranks(ascending.begin(), helper);
        return fmt::format("{}{} {}", ranks.empty() ? "" : name_ranks(ranks) + " and ",
                           names.size() == 1 ? "process" : "processes", fmt::join(names, ", "));
    }
    if (!ascending.empty() && ascending.front() == front_end_rank) return "the front end";
    std::string list = number_ranges(ascending);
    if (list.size() > most_letters)
        list = fmt::format("{}, ... ({} in all)", list.substr(0, list.rfind(',', most_letters)), ascending.size());
    return (ascending.size() == 1 ? "rank " : "ranks ") + list;
}

std::vector<Wait> waits_of(const std::vector<RankCall>& waiting, const CommWorld& world,
                           const std::function<void(const RankCall&, Wait&)>& describe) {
    std::vector<Wait> waits;
    std::map<std::pair<int, CallKind>, std::size_t> by_meeting;
    for (const RankCall& waiter : waiting) {
        const CommCall& call = waiter.call;
        const std::size_t index =
            call.is_transfer() ? waits.size()
                               : by_meeting.try_emplace({call.communicator, call.kind}, waits.size()).first->second;
        if (index == waits.size()) describe(waiter, waits.emplace_back(Wait{.call = call}));
        waits[index].ranks.push_back(waiter.rank);
        if (call.is_transfer()) waits[index].awaited = {call.peer};
    }
    for (const auto& [meeting, index] : by_meeting) {
        const std::vector<int>& members = world.communicators[meeting.first].ranks;
        Wait& wait = waits[index];
        std::set_difference(members.begin(), members.end(), wait.ranks.begin(), wait.ranks.end(),
                            std::back_inserter(wait.awaited));
    }
    return waits;
}

void add_resting_rank(int rank, const std::string& state, std::vector<Wait>& waits) {
    for (auto wait = waits.rbegin(); wait != waits.rend() && wait->awaited.empty(); ++wait) {
        if (wait->state == state) return wait->ranks.push_back(rank);
    }
    waits.push_back({{rank}, {}, state, state});
}

std::vector<int> find_wait_culprits(const std::vector<Wait>& waits) {
    const WaitDigraph digraph(waits);
    const std::vector<int> components = strong_components(digraph);
    std::vector<bool> has_way_out(components.size());
    std::vector<bool> is_awaited(components.size());
    for (int source = 0; source < digraph.vertices(); ++source) {
        for (const int target : digraph.targets[source]) {
            if (components[source] != components[target]) has_way_out[components[source]] = true;
            is_awaited[target] = true;
        }
    }
    std::map<int, std::vector<int>> dead_ends;
    for (int vertex = 0; vertex < digraph.vertices(); ++vertex) {
        if (is_awaited[vertex] && !has_way_out[components[vertex]]) dead_ends[components[vertex]].push_back(vertex);
    }
    std::vector<int> culprits;
    for (const auto& [component, vertices] : dead_ends) {
        std::multimap<std::size_t, int, std::greater<>> waits_by_size;
        for (const int vertex : vertices) {
            if (!digraph.is_rank(vertex)) waits_by_size.emplace(waits[vertex].ranks.size(), vertex);
        }
        std::set<int> majority;
        if (waits_by_size.size() > 1 && waits_by_size.count(waits_by_size.begin()->first) == 1) {
            const std::vector<int>& ranks = waits[waits_by_size.begin()->second].ranks;
            majority.insert(ranks.begin(), ranks.end());
        }
        for (const int vertex : vertices) {
            const int rank = vertex - digraph.first_rank;
            if (rank >= 0 && !majority.contains(rank)) culprits.push_back(rank);
        }
    }
    sort_uniquely(culprits);
    return culprits;
}

std::vector<int> wait_chain(const std::vector<Wait>& waits, int culprit) {
    const WaitDigraph digraph(waits);
    const int goal = digraph.first_rank + culprit;
    if (goal >= digraph.vertices()) return {};
    const std::vector<std::vector<int>> waiters = digraph.sources();

    // Breadth first against the edges, so that `next` leads each vertex to the culprit by a shortest way.
    std::vector<int> next(waiters.size(), -1);
    std::vector<int> reached{goal};
    for (std::size_t index = 0; index < reached.size() && next[goal] < 0; ++index) {
        const int vertex = reached[index];
        for (const int waiter : waiters[vertex]) {
            if (next[waiter] >= 0) continue;
            next[waiter] = vertex;
            reached.push_back(waiter);
        }
    }
    // The furthest vertex may be a second wait of a rank that was reached sooner.
    std::erase_if(reached, [&](int vertex) { return !digraph.is_rank(vertex); });
    if (reached.size() == 1) return {};
    int vertex = next[goal] >= 0 ? goal : reached.back();
    std::vector<int> chain{vertex - digraph.first_rank};
    do {
        vertex = next[next[vertex]];
        chain.push_back(vertex - digraph.first_rank);
    } while (vertex != goal);
    return chain;
}

std::vector<Wait> folded(std::vector<Wait> waits) {
    constexpr std::size_t most_unfolded = 12;
    if (waits.size() <= most_unfolded) return waits;
    std::vector<Wait> merged;
    std::map<std::string, std::size_t> by_state;
    for (Wait& wait : waits) {
        const auto [entry, is_new] = by_state.try_emplace(wait.brief_state, merged.size());
        if (is_new) {
            merged.push_back(std::move(wait));
            continue;
        }
        Wait& alike = merged[entry->second];
        alike.state = alike.brief_state;
        append(alike.ranks, wait.ranks);
        append(alike.awaited, wait.awaited);
    }
    for (Wait& wait : merged) {
        sort_uniquely(wait.ranks);
        sort_uniquely(wait.awaited);
    }
    return merged;
}

}  // namespace rankcast
