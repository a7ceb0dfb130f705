#pragma once

#include <deque>
#include <map>
#include <vector>

#include "engine/comm/watchdog.hpp"
#include "engine/serve/front_end_driver.hpp"
#include "engine/serve/pool_proxy.hpp"

namespace rankcast {

/// Rank 0's second job: every replica's front end, on one clock and with one source of requests. It runs whenever
/// that rank's worker waits, and between its operations.
class FrontEnds {
public:
    FrontEnds(const Job& job, Mailbox& mailbox, Watchdog& watchdog);

    void take(Mailbox::Message message);
    void advance();

    bool has_all_summaries() const { return std::ssize(summaries_) == job_.ranks(); }
    std::vector<int> unanswered_global_ranks() const;
    /// If the pools have requests, and yet no front end has anything to wait for but news.
    std::optional<Finding> explain_stalled_hand_over() const;
    RunResult result();

private:
    std::vector<const Scheduler*> schedulers() const;
    /// Whether the front ends of any DP group could all be given each other's offers.
    bool reach_agreements(double now_s);
    void excuse_rightful_waits();

    const Job& job_;
    Watchdog& watchdog_;
    std::unique_ptr<RequestSource> source_;
    std::optional<KvReads> reads_;  ///< with two pools, as is the next
    PoolProxy* proxy_ = nullptr;    ///< which is then `source_`
    std::deque<FrontEndDriver> drivers_;
    std::vector<ReplicaGauges> gauges_;
    int ranks_ready_ = 0;
    double start_s_ = 0;
    std::map<int, SummaryMessage> summaries_;
};

}  // namespace rankcast
