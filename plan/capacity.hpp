#pragma once

#include <optional>

#include "sim/simgrid/simulate.hpp"

/// How many requests a second a deployment can keep completing, and whether a load asks for more.
namespace rankcast {

inline constexpr int steady_requests_per_replica = 1000;

/// The load, repeated until each replica has enough requests for its queue to settle. A shorter one would pass
/// the targets at rates that cannot be kept up.
Load steady_load(const Deployment& deployment, const Load& load);

/// The requests a second that it takes while its queues are never empty, counting those that it refuses.
double measure_capacity_per_s(const Deployment& deployment, const Load& load, const SimulationOptions& options);

/// The pace that the deployment must keep up with. A closed loop has none, and nor has a load that comes all at
/// once.
std::optional<double> offered_per_s(const Load& load, const Settings& settings);

Finding overload_finding(double offered_per_s, double capacity_per_s);

/// It goes first, as the cause of any missed target. The figures stay.
void mark_overloaded(Simulation& run, const Finding& overload);

/// That finding, if the load comes faster than the steady capacity. `run` is what the load itself gave, which often
/// saves measuring the capacity.
std::optional<Finding> find_overload(const Deployment& deployment, const Load& load, const Figures& figures);

}  // namespace rankcast
