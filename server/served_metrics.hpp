#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "engine/serve/server_messages.hpp"

namespace rankcast {

class LatencyBuckets {
public:
    explicit LatencyBuckets(std::span<const double> bounds_s) : bounds_s_(bounds_s), counts_(bounds_s.size() + 1) {}

    void add(double seconds);
    std::string as_prometheus(std::string_view name, const std::string& labels) const;

private:
    std::span<const double> bounds_s_;
    std::vector<std::int64_t> counts_;
    double sum_s_ = 0;
};

enum class FinishReason { stop, length, abort, error };
inline constexpr std::array<std::string_view, 4> finish_reason_names{"stop", "length", "abort", "error"};

/// What /metrics shows of one replica, which vLLM calls an engine.
struct ReplicaMetrics {
    explicit ReplicaMetrics(const ReplicaCapacity& own_capacity);

    ReplicaCapacity capacity;
    ReplicaGauges gauges;
    std::int64_t prompt_tokens = 0;
    std::int64_t generated_tokens = 0;
    std::array<std::int64_t, finish_reason_names.size()> finished{};
    LatencyBuckets first_token;
    LatencyBuckets between_tokens;
    LatencyBuckets per_output_token;
    LatencyBuckets whole_request;
};

struct ServedMetrics {
    std::vector<ReplicaMetrics> replicas;
    int open_requests = 0;
    std::int64_t late_tokens = 0;  ///< of a simulated engine
    double longest_delay_s = 0;

    /// Under vLLM's names, where it has the figure.
    std::string as_prometheus(const std::string& model) const;
};

}  // namespace rankcast
