#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

/// Whoever waits for a plan.
struct PlanWatcher {
    /// Called several times a second. `done` equals `total` once the phase is over.
    std::function<void(std::string_view phase, std::size_t done, std::size_t total)> show_progress;
    std::function<bool()> has_interrupted;
};

/// Runs a search's jobs on all cores, until its time is up or it is interrupted.
class SearchControl {
public:
    SearchControl(PlanWatcher watcher, std::optional<double> max_seconds);

    /// For a part of the search, which may take that share of the time that is left.
    SearchControl part(double share) const;

    /// The results of the jobs that ended, in their order. It is defined in search_jobs.hpp.
    template <class Result>
    std::vector<Result> map(std::string_view phase, std::size_t count,
                            const std::function<Result(std::size_t)>& job);

    /// Whether it, or any part of it, has left a job undone.
    bool was_cut_short() const { return *was_cut_short_; }
    bool must_stop() const { return watcher_.has_interrupted() || (deadline_ && Clock::now() >= *deadline_); }

private:
    using Clock = std::chrono::steady_clock;

    std::vector<std::string> run(std::string_view phase, std::size_t count,
                                 const std::function<std::string(std::size_t)>& job);

    PlanWatcher watcher_;
    std::optional<Clock::time_point> deadline_;
    std::shared_ptr<bool> was_cut_short_ = std::make_shared<bool>();
};

}  // namespace rankcast
