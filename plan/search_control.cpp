#include "plan/search_control.hpp"

#include "base/children.hpp"

namespace rankcast {

SearchControl::SearchControl(PlanWatcher watcher, std::optional<double> max_seconds)
    : watcher_(std::move(watcher)) {
    if (max_seconds)
        deadline_ = Clock::now() + duration_cast<Clock::duration>(std::chrono::duration<double>(*max_seconds));
}

SearchControl SearchControl::part(double share) const {
    SearchControl shorter = *this;
    const Clock::time_point now = Clock::now();
    if (deadline_) shorter.deadline_ = now + duration_cast<Clock::duration>((*deadline_ - now) * share);
    return shorter;
}

std::vector<std::string> SearchControl::run(std::string_view phase, std::size_t count,
                                            const std::function<std::string(std::size_t)>& job) {
    std::size_t done = 0;
    const auto should_stop = [&] {
        watcher_.show_progress(phase, done, count);
        return must_stop();
    };
    std::vector<std::string> results;
    for (std::optional<std::string>& result : run_in_children_until(should_stop, count, job, [&] { ++done; })) {
        if (result) results.push_back(std::move(*result));
    }
    watcher_.show_progress(phase, count, count);
    *was_cut_short_ |= results.size() < count;
    return results;
}

}  // namespace rankcast
