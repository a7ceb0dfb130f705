#pragma once

#include <set>
#include <span>
#include <vector>

#include "loads/histogram.hpp"
#include "loads/load.hpp"
#include "loads/metrics.hpp"
#include "loads/request.hpp"
#include "loads/streaming.hpp"

namespace rankcast {

/// When the steps of one batch ended. After the first, each takes `growth_s` longer than the one before,
/// unless their ends are listed.
struct StepTimes {
    double first_end_s = 0;
    int steps = 1;
    double first_duration_s = 0;
    double growth_s = 0;
    std::span<const double> ends_s;

    double end_of_step_s(int count) const {
        if (!ends_s.empty()) return ends_s[count - 1];
        return first_end_s + (count - 1) * (first_duration_s + growth_s * count / 2);
    }
    double last_end_s() const { return end_of_step_s(steps); }
};

/// Turns the times of tokens into the figures of `vllm bench serve`. A request's id is its index in the load.
class Recorder {
public:
    Recorder(const Load& load, const Targets& targets, Streaming streaming = {});

    void start(RequestId request, double time_s) { progress_[request].start_s = time_s; }
    double start_s(RequestId request) const { return progress_[request].start_s; }
    void deliver(std::span<const Delivery> deliveries, const StepTimes& times);

    /// So many requests have passed a target that its percentile must, whatever the rest do.
    bool must_miss_targets() const { return must_miss_targets_; }

    /// Covers the requests that ended. The median, p99 and the targets' percentile are always given.
    Metrics summary(std::set<double> percentiles) const;
    /// Likewise, up to the end of the last of them. None if there would be more than `Window::most_in_run`.
    std::vector<Window> windows(double window_s, std::set<double> percentiles) const;

private:
    struct Progress {
        double start_s = 0;
        double first_token_s = 0;
        double last_token_s = 0;
        int tokens = 0;
        bool has_ended = false;

        double ttft_s() const { return first_token_s - start_s; }
        double tpot_s() const { return (last_token_s - first_token_s) / (tokens - 1); }
        double e2el_s() const { return last_token_s - start_s; }
    };

    /// What a request's client has had, where the server holds tokens back.
    struct Stream {
        double sent_s = 0;
        int sent_tokens = 0;
        int steps = 0;
        int due_count = 0;  ///< of what the rule counts, at which the next chunk goes
    };

    void judge(Latency latency, double duration_s);
    void add_chunk_gaps(const Delivery& delivery, const StepTimes& times);

    Load load_;
    double target_percentile_;
    Streaming streaming_;
    std::vector<Progress> progress_;
    std::vector<Stream> streams_;  ///< empty if every token is sent at once
    DurationHistogram token_gaps_;
    std::array<double, latency_names.size()> limits_ms_{};
    std::array<int, latency_names.size()> misses_left_{};
    bool must_miss_targets_ = false;
};

}  // namespace rankcast
