#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "engine/core/scheduler.hpp"
#include "sim/cost/spent.hpp"

namespace rankcast {

struct StageAccount {
    Spent earlier;
    Spent latest_batch;    ///< apart, so that a merged run of steps can repeat it
    double sending_s = 0;  ///< of the collective time, to the next stage
    double latest_sending_s = 0;

    void begin_batch() {
        earlier += latest_batch;
        sending_s += latest_sending_s;
        latest_batch = {};
        latest_sending_s = 0;
    }

    void repeat_latest_batch(int times) {
        earlier += latest_batch * times;
        earlier.memory_s += latest_batch.growth_s * times * (times + 1.0) / 2;
        sending_s += latest_sending_s * times;
    }
};

/// Where one replica's time went.
struct ReplicaAccount {
    std::vector<StageAccount> stages;
    double exposed_host_s = 0;          ///< the front end's work while no batch was in flight
    double busy_s = 0;                  ///< while it had any request
    std::array<double, 4> limited_s{};  ///< by what kept requests waiting, an `AdmissionLimit`
    std::int64_t steps = 0;
    std::int64_t preemptions = 0;

    double time_limited_by(AdmissionLimit limit) const { return limited_s[static_cast<int>(limit)]; }
};

}  // namespace rankcast
