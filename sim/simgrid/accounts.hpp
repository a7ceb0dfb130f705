#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "deployment/profiles/spent.hpp"
#include "engine/core/front_end.hpp"
#include "topologies/cluster.hpp"

namespace rankcast {

/// The time for which a stage's groups move data, had they their links to themselves.
struct WireTime {
    double collectives_s = 0;
    double to_next_stage_s = 0;
    double experts_s = 0;  ///< kept by the first of the coupled replicas

    void add(const WireTime& more, int times) {
        collectives_s += more.collectives_s * times;
        to_next_stage_s += more.to_next_stage_s * times;
        experts_s += more.experts_s * times;
    }
};

struct StageAccount {
    Spent earlier;
    Spent latest_batch;    ///< apart, so that a merged run of steps can repeat it
    double sending_s = 0;  ///< of the collective time, to the next stage
    double latest_sending_s = 0;
    WireTime wire;  ///< kept only at stage fidelity
    WireTime latest_wire;

    void begin_batch() {
        earlier += latest_batch;
        sending_s += latest_sending_s;
        wire.add(latest_wire, 1);
        latest_batch = {};
        latest_wire = {};
        latest_sending_s = 0;
    }

    /// `grown_s` is how much longer those steps took in all, for their longer contexts.
    void repeat_latest_batch(int times, double grown_s) {
        earlier += latest_batch * times;
        earlier.memory_s += grown_s;
        sending_s += latest_sending_s * times;
        wire.add(latest_wire, times);
    }
};

/// Where one replica's time went.
struct ReplicaAccount {
    std::vector<StageAccount> stages;
    double exposed_host_s = 0;          ///< the front end's work while no batch was in flight
    double busy_s = 0;                  ///< while it had any request
    std::array<double, 4> limited_s{};  ///< by what kept requests waiting, an `AdmissionLimit`
    double backlog_s = 0;               ///< of a prefill replica: in steps that left requests waiting
    std::int64_t backlog_prompts = 0;   ///< that those steps completed
    std::int64_t steps = 0;
    std::int64_t preemptions = 0;
    std::int64_t dummy_passes = 0;
    std::int64_t new_prompt_tokens = 0;
    std::int64_t cached_prompt_tokens = 0;
    std::int64_t host_loaded_tokens = 0;
    std::int64_t drafted_steps = 0;  ///< of single sequences
    std::int64_t accepted_drafts = 0;

    double time_limited_by(AdmissionLimit limit) const { return limited_s[static_cast<int>(limit)]; }

    void count_drafts(const Batch& batch, const Completion& completion) {
        for (const BatchEntry& entry : batch.entries) drafted_steps += entry.drafts > 0 ? completion.steps : 0;
        for (const int accepted : completion.accepted_drafts) accepted_drafts += accepted;
        for (const int accepted : completion.earlier_drafts) accepted_drafts += accepted;
    }
};

/// What the KV transfers of a run took.
struct KvTransferAccount {
    std::int64_t transfers = 0;
    double bytes = 0;
    double waited_s = 0;        ///< from each request for KV to its arrival
    double longest_busy_s = 0;  ///< of any one decode replica's reader
    std::map<Link, double> bytes_by_link;
};

}  // namespace rankcast
