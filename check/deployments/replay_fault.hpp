#pragma once

#include "check/explorer/explanation.hpp"
#include "check/explorer/search.hpp"

namespace rankcast {

/// A run that has come to a fault like the one found, by the shortest way known. Its events go to `explanation`.
template <Explorable Run, class States, class Scenario>
Run replay_fault(States& states, const Scenario& scenario, const SearchResult& found, Explanation& explanation) {
    const std::optional<ChoicePath> shortest = shortest_path(Run(states, scenario), found);
    explanation.is_shortest = shortest.has_value();
    Run run(states, scenario, &explanation.events);
    follow(run, shortest.value_or(found.path));
    return run;
}

}  // namespace rankcast
