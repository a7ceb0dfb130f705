#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/finding.hpp"
#include "engine/comm/mailbox.hpp"
#include "engine/core/operation_log.hpp"
#include "engine/core/waits.hpp"

namespace rankcast {

/// Thrown on a rank when the run cannot go on.
struct Alarm {
    /// In rising order of how much each explains. `rank` is the one at fault; for `stalled`, one that saw it.
    enum class Cause : std::uint8_t {
        told,
        stalled,
        lost_peer,
        silent,
        terminated,
        interrupted,
        died,
        no_tokens,
        failed
    };

    Cause cause = Cause::told;
    int rank = 0;
    Finding fault;  ///< of `lost_peer` and `failed`

    template <class Archive>
    void serialize(Archive& archive) {
        archive(cause, rank, fault);
    }
};

/// What a rank says of itself after an alarm.
struct RankReport {
    Alarm alarm;
    RankState state{.health = RankState::Health::silent};
    std::vector<LoggedOp> operations;
    std::vector<int> unanswered;               ///< global ranks that the front ends on this rank wait for
    std::optional<Finding> stalled_hand_over;  ///< as those front ends see it
    bool is_moving_kv = false;

    template <class Archive>
    void serialize(Archive& archive) {
        archive(alarm, state, operations, unanswered, stalled_hand_over, is_moving_kv);
    }
};

/// Every rank watches every other through heartbeats, so that the loss of any, rank 0 included, is seen and
/// explained, on one host or many.
class Watchdog {
public:
    /// It takes over SIGINT and SIGUSR1, which interrupt the run, and SIGTERM, which mpirun also sends after a
    /// death.
    Watchdog(const MpiWorld& world, int own_replica, int replicas, double timeout_s);

    /// This rank has moved, or a front end on it has rightly nothing to do for `replica`.
    void note_progress(int replica) { has_news_[replica] = 1; }

    /// This rank has no more to do, so it waits for the others however long they take.
    void stop_expecting_progress() { expects_progress_ = false; }

    /// Call it often. Throws `Alarm`.
    void poll();

    /// Exchanges reports with the ranks that can. The lowest of them gets all, by rank, and must report and
    /// then `release_ranks()`. The others get nothing, once they have been released.
    /// `links` are aborted only after the exchange, since an abort makes other ranks' calls fail.
    std::optional<std::vector<RankReport>> gather_reports(const RankReport& own, Links& links);
    void release_ranks();

private:
    void beat(double now_s);
    void read_messages(double now_s);
    void tell_all(Mailbox& mailbox, int subject, const std::string& bytes);
    void keep_reading(double duration_s, const std::function<bool()>& is_done);
    bool has_died(int rank) const;

    const MpiWorld& world_;
    int replica_;
    double timeout_s_;
    Mailbox mailbox_;
    Mailbox releases_;  ///< apart, or one could wait behind a long report whose sender has gone
    double next_look_s_ = 0;
    double next_beat_s_ = 0;
    double last_progress_s_;
    std::string has_news_;  ///< a flag for each replica; it is a heartbeat's whole content
    std::vector<double> last_heard_s_;
    std::vector<std::optional<RankReport>> rank_reports_;
    bool expects_progress_ = true;
    bool is_released_ = false;
};

}  // namespace rankcast
