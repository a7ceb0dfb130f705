#include "engine/comm/watchdog.hpp"

#include <algorithm>
#include <csignal>
#include <future>
#include <thread>

#include "base/packing.hpp"

namespace rankcast {
namespace {

enum WatchdogSubject { heartbeat, rank_report, release };

volatile std::sig_atomic_t caught_signal = 0;

constexpr double look_interval_s = 0.01;
constexpr double message_delay_s = 0.05;
/// After a death mpirun leaves the other ranks a second or two, so the inquiry must be brief.
constexpr double gathering_after_death_s = 0.4;
constexpr double gathering_s = 1.5;

/// An abort can itself hang, and the report matters more. The process is about to end either way.
void abort_with_patience(Links& links) {
    constexpr std::chrono::seconds patience(1);
    std::packaged_task<void()> abort([&links] { links.abort(); });
    const std::future<void> has_ended = abort.get_future();
    std::thread(std::move(abort)).detach();
    has_ended.wait_for(patience);
}

}  // namespace

Watchdog::Watchdog(const MpiWorld& world, int own_replica, int replicas, double timeout_s)
    : world_(world),
      replica_(own_replica),
      timeout_s_(timeout_s),
      mailbox_(world),
      releases_(world),
      last_progress_s_(steady_s()),
      has_news_(replicas, 0),
      last_heard_s_(world.size(), last_progress_s_),
      rank_reports_(world.size()) {
    for (const int signal : {SIGINT, SIGTERM, SIGUSR1}) {
        std::signal(signal, [](int caught) { caught_signal = caught; });
    }
}

bool Watchdog::has_died(int rank) const {
    const MpiWorld::Process& process = world_.processes()[rank];
    return process.is_on_this_host && kill(process.pid, 0) != 0 && errno == ESRCH;
}

void Watchdog::poll() {
    const double now_s = steady_s();
    if (now_s < next_look_s_) return;
    // While this rank was busy or suspended it heard nothing, which is no fault of the others.
    const double away_s = next_look_s_ > 0 ? now_s - next_look_s_ : 0;
    if (away_s > timeout_s_ / 2) {
        last_progress_s_ += away_s;
        for (double& heard_s : last_heard_s_) heard_s += away_s;
    }
    next_look_s_ = now_s + look_interval_s;
    read_messages(now_s);

    using Cause = Alarm::Cause;
    for (int rank = 0; rank < world_.size(); ++rank) {
        if (has_died(rank)) throw Alarm{Cause::died, rank};
    }
    if (caught_signal != 0) throw Alarm{caught_signal == SIGTERM ? Cause::terminated : Cause::interrupted};
    if (std::any_of(rank_reports_.begin(), rank_reports_.end(), [](const auto& told) { return told.has_value(); }))
        throw Alarm{};
    if (now_s >= next_beat_s_) beat(now_s);
    for (int rank = 0; rank < world_.size(); ++rank) {
        if (rank != world_.rank() && now_s - last_heard_s_[rank] > timeout_s_) throw Alarm{Cause::silent, rank};
    }
    if (expects_progress_ && now_s - last_progress_s_ > timeout_s_) throw Alarm{Cause::stalled, world_.rank()};
}

void Watchdog::beat(double now_s) {
    next_beat_s_ = now_s + std::min(timeout_s_ / 10, 1.0);
    if (has_news_[replica_] != 0) last_progress_s_ = now_s;
    for (int rank = 0; rank < world_.size(); ++rank) {
        if (rank != world_.rank() && mailbox_.has_sent_all_to(rank)) mailbox_.post(rank, heartbeat, has_news_);
    }
    std::fill(has_news_.begin(), has_news_.end(), 0);
}

void Watchdog::read_messages(double now_s) {
    while (std::optional<Mailbox::Message> message = mailbox_.take()) {
        last_heard_s_[message->sender] = now_s;
        if (message->subject == heartbeat && message->bytes.at(replica_) != 0) last_progress_s_ = now_s;
        if (message->subject == rank_report)
            rank_reports_[message->sender] = unpacked<RankReport>(std::move(message->bytes));
    }
    if (releases_.take()) is_released_ = true;
}

void Watchdog::tell_all(Mailbox& mailbox, int subject, const std::string& bytes) {
    for (int rank = 0; rank < world_.size(); ++rank) {
        try {
            if (rank != world_.rank() && !has_died(rank)) mailbox.post(rank, subject, bytes);
        } catch (const CommunicationError&) {
            // That rank will count as silent.
        }
    }
}

void Watchdog::keep_reading(double duration_s, const std::function<bool()>& is_done) {
    for (const double end_s = steady_s() + duration_s; steady_s() < end_s && !is_released_ && !is_done();) {
        try {
            read_messages(steady_s());
        } catch (const CommunicationError&) {
            // Others may still be heard.
        }
        std::this_thread::sleep_for(std::chrono::microseconds(200));
    }
}

std::optional<std::vector<RankReport>> Watchdog::gather_reports(const RankReport& own, Links& links) {
    rank_reports_[world_.rank()] = own;
    tell_all(mailbox_, rank_report, packed(own));
    const auto all_have_spoken = [&] {
        for (int rank = 0; rank < world_.size(); ++rank) {
            if (!rank_reports_[rank] && !has_died(rank)) return false;
        }
        return true;
    };
    // A rank that is woken after the others have reported must find its dismissal before it judges them dead.
    keep_reading(message_delay_s, [] { return false; });
    keep_reading(gathering_after_death_s, all_have_spoken);
    // A death on another host shows only as mpirun's signal.
    keep_reading(gathering_s - gathering_after_death_s,
                 [&] { return caught_signal == SIGTERM || all_have_spoken(); });
    abort_with_patience(links);

    const auto lowest =
        std::find_if(rank_reports_.begin(), rank_reports_.end(), [](const auto& told) { return told.has_value(); });
    if (is_released_ || lowest - rank_reports_.begin() < world_.rank()) {
        // Leaving before the report is written would make mpirun end the rank that writes it.
        keep_reading(2 * gathering_s, [] { return false; });
        return std::nullopt;
    }
    std::vector<RankReport> all;
    for (int rank = 0; rank < world_.size(); ++rank) {
        all.push_back(rank_reports_[rank].value_or(RankReport{}));
        if (!rank_reports_[rank] && has_died(rank)) all.back().state.health = RankState::Health::dead;
    }
    return all;
}

void Watchdog::release_ranks() {
    tell_all(releases_, release, "");
    keep_reading(message_delay_s, [] { return false; });
}

}  // namespace rankcast
