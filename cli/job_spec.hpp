#pragma once

#include "cli/settings.hpp"
#include "engine/serve/job.hpp"

namespace rankcast {

/// From the flags of `run`.
JobSpec read_job_spec(const Settings& settings);

}  // namespace rankcast
