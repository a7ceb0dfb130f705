#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/core/assignment.hpp"
#include "engine/core/scheduler_config.hpp"

namespace rankcast {

struct ClientMessage {
    enum class Kind { request, abort, kv, close };

    Kind kind = Kind::close;
    RequestId request = 0;

    bool operator==(const ClientMessage&) const = default;
};

/// What a DP group is asked to serve. Each client's messages keep their order; their timing is left open.
struct ServingScenario {
    static constexpr std::size_t most_requests = 64;

    SchedulerConfig scheduler;
    std::vector<Request> requests;                     ///< by id
    std::vector<std::vector<ClientMessage>> messages;  ///< by replica
    std::optional<RequestId> may_end_early;            ///< its second token may be an end-of-sequence token

    bool operator==(const ServingScenario&) const = default;
};

/// A few short requests, and the `given` scheduler with its limits shrunk until they meet them all. It does not
/// depend on the size of the KV cache, so one check holds for replicas that differ only in their memory.
ServingScenario small_scenario(const SchedulerConfig& given, const Layout& layout);

std::string describe_small_scenario(const ServingScenario& scenario);

/// What a prefill replica and a decode replica are asked to serve together.
struct PoolsScenario {
    SchedulerConfig prefill;
    SchedulerConfig decode;
    std::vector<Request> requests;  ///< by id
    std::vector<ClientMessage> messages;
    KvRelease release = KvRelease::always;
};

/// The same requests, with each KV cache shrunk until the longest fills it.
PoolsScenario small_pools_scenario(const SchedulerConfig& prefill, const SchedulerConfig& decode,
                                   KvRelease release);

}  // namespace rankcast
