#include "check/logs/first_error.hpp"

#include <algorithm>
#include <limits>
#include <map>

namespace rankcast {
namespace {

class EventScale {
public:
    explicit EventScale(const ServerRun& run) : run_(run), events_(run.events()) {
        for (const LogEvent& event : events_) {
            const bool ends_run = event.role == LineRole::timeout || event.role == LineRole::stop;
            if (ends_run && !event.is_overtaken) end_origin_ = std::min(end_origin_, event.origin);
            if (event.role == LineRole::timeout && !event.is_overtaken)
                timed_out_.try_emplace(event.process, event.origin);
            if (event.origin >= end_origin_ || is_of_a_client(event)) continue;
            if (event.role == LineRole::symptom && !event.is_overtaken)
                symptom_origin_ = std::min(symptom_origin_, event.origin);
            has_ending_ |=
                event.role == LineRole::death ||
                ((event.role == LineRole::effect || event.role == LineRole::symptom) && !event.is_overtaken);
        }
    }

    std::vector<WeighedEvent> weigh() const {
        std::vector<WeighedEvent> weighed;
        weighed.reserve(events_.size());
        for (const LogEvent& event : events_) {
            const ErrorWeight weight = weight_of(event);
            weighed.push_back({event, weight, is_fatal(event, weight)});
        }
        // Of the lines that follow a failure, one that says that the server died tells the most.
        std::ranges::stable_sort(weighed, {}, [](const WeighedEvent& one) {
            return std::pair(one.weight, one.weight == ErrorWeight::aftermath && one.event.role != LineRole::death);
        });
        return weighed;
    }

private:
    bool has_timeout() const { return !timed_out_.empty(); }

    /// Clients that go away break connections and cancel tasks too.
    bool is_of_a_client(const LogEvent& event) const {
        return event.role == LineRole::effect && run_.is_ready() && !run_.has_died() &&
               !run_.processes[event.process].is_worker && !event.signature->is_own_fault;
    }

    ErrorWeight weight_of(const LogEvent& event) const {
        if (is_of_a_client(event)) return ErrorWeight::insignificant;
        if (event.is_unknown_exception()) return weight_of_exception(event);
        if (event.role == LineRole::cause) return weight_of_cause(event);
        if (event.role == LineRole::warning)
            return !event.is_overtaken || has_ending_ || has_timeout() ? ErrorWeight::beside
                                                                       : ErrorWeight::insignificant;
        if (event.role == LineRole::death && event.origin < end_origin_) return ErrorWeight::aftermath;
        if (event.is_overtaken) return ErrorWeight::insignificant;
        if (event.role == LineRole::timeout) return ErrorWeight::timeout;
        if (event.origin >= end_origin_) return ErrorWeight::insignificant;
        if (event.role == LineRole::symptom) return ErrorWeight::vague;
        if (event.role == LineRole::effect) return ErrorWeight::aftermath;
        // Start-ups that fail often stall on the way, as when they compile.
        const bool is_stall = event.lines >= event.signature->least_lines;
        return !is_stall ? ErrorWeight::insignificant : has_ending_ ? ErrorWeight::beside : ErrorWeight::stall;
    }

    /// A known cause counts wherever it stands, since NCCL's and Ray's output can come late.
    ErrorWeight weight_of_cause(const LogEvent& event) const {
        if (event.is_overtaken) return has_ending_ ? ErrorWeight::vague : ErrorWeight::beside;
        // A watchdog aborts the kernels of its own rank.
        const auto timeout = timed_out_.find(event.process);
        if (event.signature->is_own_fault && timeout != timed_out_.end() && timeout->second < event.origin)
            return ErrorWeight::beside;
        const ServerProcess& writer = run_.processes[event.process];
        // A server that is up reports bad requests in the same words.
        const bool may_be_a_requests = run_.is_ready() && !writer.is_worker && !event.signature->is_own_fault;
        return may_be_a_requests && (writer.is_front_end || !has_ending_) ? ErrorWeight::beside : ErrorWeight::root;
    }

    ErrorWeight weight_of_exception(const LogEvent& event) const {
        if (event.origin >= end_origin_ || is_explained_later(event)) return ErrorWeight::insignificant;
        const ServerProcess& writer = run_.processes[event.process];
        if (event.is_overtaken) return has_ending_ ? ErrorWeight::beside : ErrorWeight::insignificant;
        if (event.origin > symptom_origin_ || (run_.is_ready() && writer.is_front_end)) return ErrorWeight::beside;
        if (writer.is_worker) return ErrorWeight::root;
        return has_timeout() ? ErrorWeight::beside : ErrorWeight::vague;
    }

    /// An exception's reason is often on its next lines, or in the exception that wraps it.
    bool is_explained_later(const LogEvent& exception) const {
        return std::ranges::any_of(events_, [&](const LogEvent& later) {
            const bool may_be_same_process =
                later.process == exception.process || run_.processes[later.process].name.empty();
            const bool says_more = later.is_unknown_exception() ? later.text.starts_with(validation_reason)
                                                                : later.role == LineRole::cause;
            return later.origin > exception.origin && may_be_same_process && says_more;
        });
    }

    bool is_fatal(const LogEvent& event, ErrorWeight weight) const {
        if (weight == ErrorWeight::aftermath) return run_.has_died();
        if (weight > ErrorWeight::vague) return false;
        if (!event.is_unknown_exception() || has_ending_ || has_timeout()) return true;
        // With no logger, it is the interpreter that prints an exception, as the process ends.
        return event.is_raw && (weight == ErrorWeight::root || !run_.is_ready());
    }

    const ServerRun& run_;
    std::vector<LogEvent> events_;
    int end_origin_ = std::numeric_limits<int>::max();  ///< of the timeout or the stop, which causes what follows
    int symptom_origin_ = std::numeric_limits<int>::max();
    std::map<int, int> timed_out_;  ///< the origin of the first timeout, by process
    bool has_ending_ = false;       ///< before that, some process gave up
};

}  // namespace

std::vector<WeighedEvent> weigh_events(const ServerRun& run) {
    return EventScale(run).weigh();
}

}  // namespace rankcast
