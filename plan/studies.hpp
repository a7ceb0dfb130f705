#pragma once

#include <optional>
#include <vector>

#include "plan/plan.hpp"

/// Further runs, made only for a report's pictures. All are at stage fidelity, with contention.
namespace rankcast {

struct SweepPoint {
    Load load;
    Metrics metrics;
};

/// One layout under lighter and heavier loads, the lightest first.
struct Sweep {
    Layout layout;
    std::optional<Layout> prefill;
    std::vector<SweepPoint> points;
};

/// The same requests at other paces: other numbers of connections in a closed loop, and otherwise other rates.
/// `given` is what `load` itself gave, and is one of the points.
Sweep sweep_around(const Deployment& deployment, const Load& load, const Metrics& given, const Targets& targets);

/// The first few layouts that meet the targets, then those that come nearest. `ranked` is `plan`'s result.
std::vector<const PlannedLayout*> contenders(const std::vector<PlannedLayout>& ranked, const Targets& targets);

/// The steady load at rates up to the layout's capacity, or a given closed loop with other numbers of connections.
Sweep sweep_planned(const PlanRequest& request, const PlannedLayout& planned);

/// Runs `load` again for the use of its links, and for a timeline of a few steps once it is under way: those of
/// the first replica's front end, and of one rank in each of its first stages. It is known to take `duration_s`.
Simulation close_up(const Deployment& deployment, const Load& load, double duration_s);

}  // namespace rankcast
