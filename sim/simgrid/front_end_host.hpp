#pragma once

#include <vector>

#include "engine/core/front_end.hpp"
#include "engine/core/worker.hpp"
#include "sim/simgrid/accounts.hpp"
#include "sim/simgrid/clients.hpp"
#include "sim/simgrid/intake_polls.hpp"
#include "sim/simgrid/repeated_batch.hpp"
#include "sim/simgrid/simulate.hpp"

namespace rankcast {

/// What the replicas of one pool share.
struct RunContext {
    const Deployment& deployment;
    const SimulationOptions& options;
    const Recorder* recorder;  ///< null if there is no load
    Timeline& timeline;
    bool has_prefixes = false;
    int most_open_requests = 0;
    int longest_request_tokens = 0;
    int first_replica = 0;    ///< in the timeline
    std::set<Link> kv_links;  ///< that KV transfers take, if those are to contend with its collectives
};

/// How a replica may save work on decode steps.
struct StepMerging {
    bool skips_workers = false;    ///< on its own; coupled replicas do that together
    bool repeats_batches = false;  ///< without its scheduler
};

/// Performs a front end's operations in simulated time, for either fidelity: it plays the client and carries calls
/// and replies. It keeps its own clock and stamps each call, so it may run ahead of SimGrid's.
class FrontEndHost {
public:
    struct TimedCall {
        Call call;
        double time_s = 0;
    };

    FrontEndHost(const RunContext& run, int replica, Clients& clients, StepMerging merging);

    /// Goes on until the front end must wait or has ended. False if it could not move.
    bool advance();
    /// If it waits for SimGrid's clock, until when.
    double wake_s() const { return wake_s_; }
    /// Whether nobody could tell if it went on later than that, as far as is known.
    bool can_wake_late() const { return is_steady_ && clients_.next_news_s() > wake_s_; }

    /// The front end's, or what they would be if it had heard of the steps that were repeated.
    FrontEndOp op() const { return awaits_agreement_ ? FrontEndOp::agree : front_end_.op(); }
    StepOffer offer() const {
        return awaits_agreement_ ? StepOffer{.has_batch = true, .expects_work = true, .lacks_prompt = true}
                                 : front_end_.offer();
    }

    // Its DP group completes `await_arrival` and `agree`, for all its members at once.
    double clock_s() const { return clock_s_; }
    double next_news_s() const { return std::max(clock_s_, clients_.next_news_s()); }
    bool is_live() const { return is_live_; }
    void wake(double time_s);
    void agree(const StepOffer& offers, double time_s);

    // Coupled replicas merge steps together, and their DP group says how many.
    /// Whether the workers' batch is a decode like the one before, so that it shows how long such a step takes.
    bool repeats_last_step() const;
    /// How much longer the host will take over the next such step.
    double host_growth_s() const;
    /// It will not take its answer before `run_with_group`.
    void hold_answer() { open_call(calls_finished_).group_steps = 0; }
    bool has_answer() const;
    int horizon_in_group();
    /// Of at most `steps`, up to the first at whose end it would hear something.
    int steps_before_news(int steps, double growth_s) const;
    void run_with_group(int steps, double growth_s);

    /// The call that `rank` has not yet heard, if there is one.
    const TimedCall* next_call(int rank) const;
    void take_call(int rank) { ++ranks_[rank].calls_taken; }
    void reply(int rank, double time_s, bool has_tokens);

    const FrontEnd& front_end() const { return front_end_; }
    /// As the scheduler would say, had it heard of every step that has ended by SimGrid's clock.
    int cached_tokens(const Request& request) const;
    std::vector<int> unanswered_ranks() const;
    int replica() const { return replica_; }
    int timeline_replica() const { return run_.first_replica + replica_; }
    ReplicaAccount& account() { return account_; }
    const ReplicaAccount& account() const { return account_; }
    BatchMix& batch_mix() { return batch_mix_; }
    const BatchLog& batch_log() const { return batch_log_; }

private:
    struct OpenCall {
        TimedCall timed;
        double host_s = 0;       ///< that came before the call
        double host_done_s = 0;  ///< when the rest of the host's work ends, which runs beside the GPUs
        bool had_pipeline_to_itself = false;
        int replies = 0;
        double answered_s = 0;
        bool has_tokens = false;
        int horizon = 0;      ///< once it is known
        int group_steps = 1;  ///< 0 until its DP group has settled them
        double group_growth_s = 0;
    };

    struct MergedSteps {
        StepTimes times;
        /// An arrival ended them, but the batch that was formed ahead is one more of the same, and needs no
        /// workers.
        bool takes_batch_ahead = false;
    };

    struct HostWork {
        double exposed_s = 0;
        double hidden_s = 0;  ///< beside the GPUs
    };

    struct ForecastStep {
        BatchHeader header;
        double host_s = 0;   ///< for which the GPUs wait
        double grown_s = 0;  ///< by which they take longer than over the first step
    };

    struct RankState {
        bool is_driven = false;
        std::uint64_t calls_taken = 0;
        std::uint64_t replies = 0;
    };

    OpenCall& open_call(std::uint64_t number) { return calls_[number & (calls_.size() - 1)]; }
    const OpenCall& oldest_call() const { return calls_[calls_finished_ & (calls_.size() - 1)]; }
    bool is_asynchronous() const { return front_end_.scheduler().config().is_asynchronous; }
    HostWork host_work(const BatchHeader& header) const;
    void call_workers(const BatchHeader& header, int known_horizon);
    bool finish_oldest();
    Completion draw_acceptances();
    int horizon(OpenCall& oldest);
    MergedSteps plan_merged_steps(OpenCall& oldest);
    StepTimes times_in_group(int steps, double growth_s) const;
    int steps_before_news(StepTimes times) const;
    void account_for(const OpenCall& oldest, const MergedSteps& merged);
    bool hears_news_after(const StepTimes& times) const;
    bool goes_on_after(OpenCall& oldest, const StepTimes& times);
    void add_repeats(const StepTimes& times);
    void repeat_oldest(const OpenCall& oldest, const StepTimes& times);
    bool can_forecast(OpenCall& oldest);
    void extend_forecast(const OpenCall& oldest);
    bool finish_forecast(OpenCall& oldest, double first_end_s, double host_wait_s);
    bool must_wait_for(const StepTimes& times);
    double pass(const StepTimes& times);
    void pass_unreported(const BatchHeader& header, double host_s, const StepTimes& times);
    void commit(const BatchHeader& header, double host_s, bool has_tokens, const StepTimes& times);
    Completion hear_client(double sent_by_s);
    void complete(const Completion& completion);

    const RunContext& run_;
    int replica_;
    Clients& clients_;
    bool is_live_;
    StepMerging merging_;
    /// Of the step before, if that was a decode which the GPUs paced, with no pause since.
    std::optional<int> last_decodes_;
    double last_end_s_ = 0;
    FrontEnd front_end_;
    int stream_interval_;
    IntakePolls polls_;
    double clock_s_ = 0;
    double host_done_s_ = 0;
    double wake_s_ = never_s;
    double poll_s_ = 0;  ///< a poll takes what was sent by then, though a batch may have been submitted since

    std::vector<OpenCall> calls_;  ///< a ring whose size is a power of two
    std::uint64_t calls_made_ = 0;
    std::uint64_t calls_finished_ = 0;
    TimedCall loop_call_{{Call::Kind::loop, {}}, 0};
    std::vector<RankState> ranks_;

    RepeatedBatch repeats_;  ///< the steps that the front end has not heard of
    std::vector<ForecastStep> forecast_;
    double unreported_s_ = 0;
    int unreported_steps_ = 0;
    StepTimes awaited_{.steps = 0};  ///< those that follow, while it waits for SimGrid's clock
    int repeats_left_ = 0;
    bool awaits_agreement_ = false;
    bool is_steady_ = false;  ///< no request ends or starts with the steps that it is waiting out

    std::vector<int> accepted_drafts_;
    Events events_;
    ReplicaAccount account_;
    BatchMix batch_mix_;
    BatchLog batch_log_;
};

inline const FrontEndHost::TimedCall* FrontEndHost::next_call(int rank) const {
    const RankState& state = ranks_[rank];
    if (!state.is_driven)
        return state.calls_taken == 0 && front_end_.op() != FrontEndOp::start ? &loop_call_ : nullptr;
    return state.calls_taken < calls_made_ ? &calls_[state.calls_taken & (calls_.size() - 1)].timed : nullptr;
}

}  // namespace rankcast
