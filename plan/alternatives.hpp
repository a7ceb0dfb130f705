#pragma once

#include <functional>
#include <string>
#include <vector>

#include "plan/plan.hpp"

namespace rankcast {

/// A change that can alter the model's answers, or that rests on how often its drafts are right. So `plan` only
/// says what it would gain.
struct Alternative {
    std::string id;
    std::string description;
    std::string flags;  ///< rankcast's
    Verdict verdict = Verdict::ok;
    double max_request_rate = 0;
    double gain = 0;  ///< the share by which that is higher
};

using RequestReader = std::function<PlanRequest(const Settings&)>;

/// Tries each on the layout and batch limits of `best`, which meets the targets. Those that cannot run are left
/// out.
std::vector<Alternative> weigh_alternatives(const PlannedLayout& best, const PlanRequest& request,
                                            const Settings& settings, const RequestReader& read_request,
                                            SearchControl& control);

}  // namespace rankcast
