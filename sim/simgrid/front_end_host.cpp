#include "sim/simgrid/front_end_host.hpp"

#include <algorithm>
#include <bit>
#include <utility>

#include "sim/simgrid/platform.hpp"

namespace rankcast {
namespace {

/// A cache that no request could hit would only cost time. Without prefixes, only a preempted request can. One
/// that cuts chunks changes the batches even so.
SchedulerConfig scheduler_of(const RunContext& run, int replica) {
    SchedulerConfig config = run.deployment.replicas[replica].scheduler;
    const std::int64_t most_running = std::min(config.most_running_sequences(), run.most_open_requests);
    const bool may_preempt = most_running * config.peak_blocks(run.longest_request_tokens) > config.usable_blocks();
    config.caches_prefixes &= run.has_prefixes || config.cuts_chunks_at_blocks() ||
                              (may_preempt && config.admission != Admission::no_evict);
    return config;
}

}  // namespace

FrontEndHost::FrontEndHost(const RunContext& run, int replica, Clients& clients, StepMerging merging)
    : run_(run),
      replica_(replica),
      clients_(clients),
      is_live_(clients.is_live()),
      merging_(merging),
      front_end_(scheduler_of(run, replica), run.deployment.assignment.coupling),
      stream_interval_(run.deployment.setup->settings[setting::stream_interval]),
      polls_(run.deployment.setup->settings[setting::scheduler_recv_interval]),
      calls_(std::bit_ceil(static_cast<unsigned>(run.deployment.layout.pp))),
      ranks_(run.deployment.layout.replica_ranks()),
      repeats_(run.deployment.setup->speculation) {
    for (const int rank : run.deployment.assignment.driven_ranks) ranks_[rank].is_driven = true;
    account_.stages.resize(run.deployment.layout.pp);
}

bool FrontEndHost::advance() {
    wake_s_ = never_s;
    for (bool moved = false;; moved = true) {
        switch (op()) {
            case FrontEndOp::start:
                complete({});
                break;
            case FrontEndOp::submit:
                call_workers(front_end_.newest().header, 0);
                complete({});
                break;
            case FrontEndOp::await_oldest:
                if (open_call(calls_finished_).replies < run_.deployment.layout.pp || !finish_oldest())
                    return moved;
                break;
            case FrontEndOp::poll_arrivals:
                complete(hear_client(polls_.poll(poll_s_)));
                break;
            case FrontEndOp::stop:
                open_call(calls_made_++) = {.timed = {{Call::Kind::stop, {}}, clock_s_}};
                complete({});
                break;
            case FrontEndOp::await_arrival:
            case FrontEndOp::agree:
            case FrontEndOp::done:
            case FrontEndOp::crashed:
                return moved;
        }
    }
}

void FrontEndHost::wake(double time_s) {
    clock_s_ = time_s;
    polls_.restart(time_s);
    last_decodes_.reset();
    complete(hear_client(clock_s_));
}

void FrontEndHost::agree(const StepOffer& offers, double time_s) {
    const double waited_s = time_s - clock_s_;
    account_.busy_s += waited_s;
    const bool is_idle = awaits_agreement_ ? !is_asynchronous() : front_end_.batches_in_flight() == 0;
    if (is_idle) {
        for (StageAccount& stage : account_.stages) stage.earlier.collective_s += waited_s;
    }
    poll_s_ = clock_s_ = time_s;
    if (!std::exchange(awaits_agreement_, false)) return complete({.offers = offers});
    if (is_idle) call_workers(repeats_.header(), repeats_left_);
}

FrontEndHost::HostWork FrontEndHost::host_work(const BatchHeader& header) const {
    const EngineCosts& costs = run_.deployment.setup->engine.costs;
    const double all_s = costs.host_s(header, static_cast<int>(ranks_.size()), stream_interval_);
    const double exposed_s = all_s * costs.exposed_share(is_asynchronous());
    return {exposed_s, all_s - exposed_s};
}

/// `known_horizon` is 0 if it is not.
void FrontEndHost::call_workers(const BatchHeader& header, int known_horizon) {
    const auto [host_s, hidden_s] = host_work(header);
    if (!header.is_decode_only()) polls_.note_prompts();
    const bool is_alone = front_end_.batches_in_flight() == 1;
    run_.timeline.add(timeline_replica(), Timeline::front_end, "schedule", clock_s_, clock_s_ + host_s, header);
    clock_s_ += host_s;
    account_.busy_s += host_s;
    if (is_alone) account_.exposed_host_s += host_s;
    host_done_s_ = std::max(host_done_s_, clock_s_) + hidden_s;
    open_call(calls_made_++) = {.timed = {{Call::Kind::step, header}, clock_s_},
                                .host_s = host_s,
                                .host_done_s = host_done_s_,
                                .had_pipeline_to_itself = is_alone,
                                .horizon = known_horizon};
}

void FrontEndHost::reply(int rank, double time_s, bool has_tokens) {
    OpenCall& call = open_call(ranks_[rank].replies++);
    ++call.replies;
    call.answered_s = std::max(call.answered_s, time_s);
    if (rank == run_.deployment.assignment.driven_ranks.back()) call.has_tokens = has_tokens;
}

Completion FrontEndHost::draw_acceptances() {
    accepted_drafts_.clear();
    for (const BatchEntry& entry : front_end_.oldest().entries) {
        const RequestId request = front_end_.scheduler().sequence(entry.slot).request.id;
        accepted_drafts_.push_back(
            run_.deployment.setup->speculation->accepted_drafts(request, entry.position, entry.drafts));
    }
    return {.accepted_drafts = accepted_drafts_};
}

bool FrontEndHost::must_wait_for(const StepTimes& times) {
    awaited_.steps = 0;
    if (!is_live_ || Platform::has_reached(times.last_end_s())) return false;
    awaited_ = times;
    wake_s_ = times.last_end_s();
    return true;
}

/// False if SimGrid's clock must get there first.
bool FrontEndHost::finish_oldest() {
    OpenCall& oldest = open_call(calls_finished_);
    if (oldest.group_steps == 0) return false;
    const double ready_s = std::max(clock_s_, oldest.answered_s);
    const double host_wait_s = std::max(0.0, oldest.host_done_s - ready_s);
    const BatchHeader& header = oldest.timed.call.header;
    const bool merges =
        merging_.skips_workers && oldest.had_pipeline_to_itself && (repeats_.steps() == 0 || !forecast_.empty());
    // A step that waits for the host does not grow with its context, and one with drafts grows by chance.
    const bool is_even = host_wait_s == 0 && header.drafts == 0;
    if (merges && !is_even && can_forecast(oldest))
        return finish_forecast(oldest, ready_s + host_wait_s, host_wait_s);
    // News that comes while it waits brings it here again, and may then end the run sooner.
    const MergedSteps merged = oldest.group_steps > 1
                                   ? MergedSteps{times_in_group(oldest.group_steps, oldest.group_growth_s)}
                               : merges && is_even ? plan_merged_steps(oldest)
                                                   : MergedSteps{{ready_s + host_wait_s}};
    const StepTimes& times = merged.times;
    is_steady_ = !(merges && is_even) && goes_on_after(oldest, times);
    if (must_wait_for(times)) return false;
    if (oldest.had_pipeline_to_itself) account_.exposed_host_s += host_wait_s;
    if (times.steps > 1 || merged.takes_batch_ahead) account_for(oldest, merged);
    ++calls_finished_;
    last_decodes_ = header.is_decode_only() && host_wait_s == 0 ? std::optional(header.logit_rows()) : std::nullopt;
    last_end_s_ = times.last_end_s();
    // To list more steps than it has sequences would cost more than the scheduler does.
    if (is_steady_ && times.steps <= header.samples && !hears_news_after(times)) {
        repeat_oldest(oldest, times);
        return true;
    }
    if (repeats_.steps() > 0) add_repeats(times);
    commit(header, oldest.host_s, oldest.has_tokens, times);
    if (merged.takes_batch_ahead) {
        complete({});
        complete(hear_client(polls_.poll(poll_s_)));
        commit(header, oldest.host_s, oldest.has_tokens, {times.end_of_step_s(times.steps + 1)});
    }
    return true;
}

/// Moves its clock to the end of those steps, and returns by how much.
double FrontEndHost::pass(const StepTimes& times) {
    const double elapsed_s = times.last_end_s() - clock_s_;
    account_.busy_s += elapsed_s;
    unreported_s_ += elapsed_s;
    account_.steps += times.steps;
    if (times.steps > 1) polls_.pass(times);
    poll_s_ = clock_s_ = times.last_end_s();
    return elapsed_s;
}

/// Tells the front end and the clients of the latest steps. If it has repeated the batch, `repeats_` must have
/// them.
void FrontEndHost::commit(const BatchHeader& header, double host_s, bool has_tokens, const StepTimes& times) {
    const double elapsed_s = pass(times);
    account_.limited_s[static_cast<int>(front_end_.scheduler().admission_limit())] +=
        std::exchange(unreported_s_, 0);
    unreported_steps_ = 0;
    const bool was_repeated = repeats_.steps() > 0;
    Completion completion = was_repeated        ? repeats_.completion()
                            : header.drafts > 0 ? draw_acceptances()
                                                : Completion{.steps = times.steps};
    completion.has_tokens = has_tokens;

    const Batch& batch = front_end_.oldest();
    account_.dummy_passes += batch.entries.empty() ? times.steps : 0;
    if (header.drafts > 0) account_.count_drafts(batch, completion);
    if (run_.options.logs_batches) {
        log_batch(batch, front_end_.scheduler(), completion.steps, batch_log_);
        if (was_repeated) repeats_.add_drafts_to(batch_log_);
    }
    const bool has_backlog = run_.deployment.setup->role == PoolRole::prefill && !front_end_.would_admit_arrival();
    complete(completion);
    if (has_backlog) {
        account_.backlog_s += host_s + elapsed_s;
        account_.backlog_prompts += std::ssize(events_.deliveries);
    }
    if (run_.options.records_batch_mix) batch_mix_.add(header, times.steps, host_s + elapsed_s, events_.deliveries);
    if (!was_repeated) return clients_.receive(events_.deliveries, times);
    repeats_.deliver(events_.deliveries, clients_);
    repeats_.clear();
}

Completion FrontEndHost::hear_client(double sent_by_s) {
    if (!is_live_ && run_.options.stops_once_targets_are_lost && run_.recorder->must_miss_targets())
        return {.closes = true, .aborts_all = true};
    const Completion news = clients_.hear(sent_by_s);
    batch_mix_.add_arrivals(static_cast<int>(news.arrivals.size()));
    return news;
}

void FrontEndHost::complete(const Completion& completion) {
    events_.clear();
    front_end_.complete(completion, events_);
    account_.preemptions += events_.preemptions;
    account_.new_prompt_tokens += events_.new_prompt_tokens;
    account_.cached_prompt_tokens += events_.cached_prompt_tokens;
    for (const KvRequest& request : events_.kv_requests) clients_.send_kv(request, clock_s_);
    for (const KvRequest& request : events_.host_loads) {
        account_.host_loaded_tokens += std::int64_t{request.blocks} * front_end_.scheduler().config().block_tokens;
        clients_.load_from_host(request, clock_s_);
    }
}

std::vector<int> FrontEndHost::unanswered_ranks() const {
    std::vector<int> unanswered;
    for (const int rank : run_.deployment.assignment.driven_ranks) {
        if (front_end_.op() == FrontEndOp::await_oldest && ranks_[rank].replies <= calls_finished_)
            unanswered.push_back(rank);
    }
    return unanswered;
}

}  // namespace rankcast
