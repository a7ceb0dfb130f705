#pragma once

#include "cli/settings.hpp"
#include "engine/serve/job.hpp"
#include "sim/validate/validation.hpp"

namespace rankcast {

/// The real engine on this machine, as `calibrate` and `validate` use it.
struct ThisHost {
    explicit ThisHost(const Settings& settings);

    /// How many ranks the microbenchmarks run on: a power of two.
    int timed_ranks() const;
    Hardware hardware() const;
    /// Refuses a model that the engine cannot run.
    Model model_of(const Trial& trial) const;

    int threads;     ///< of a rank
    int most_ranks;  ///< that each have cores of their own
    int rounds;
};

}  // namespace rankcast
