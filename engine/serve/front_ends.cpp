#include "engine/serve/front_ends.hpp"

#include <algorithm>
#include <ranges>

#include "base/packing.hpp"
#include "engine/core/agreement.hpp"
#include "engine/serve/incident.hpp"
#include "engine/serve/load_source.hpp"
#include "engine/serve/server_source.hpp"

namespace rankcast {
namespace {

template <class Drivers>
bool reach_agreement(const Drivers& dp_group, double now_s) {
    const auto is_ready = [](const FrontEndDriver& driver) { return driver.op() == FrontEndOp::agree; };
    if (std::ranges::none_of(dp_group, is_ready)) return false;
    // News for one wakes them all.
    for (FrontEndDriver& driver : dp_group) {
        if (driver.op() == FrontEndOp::await_arrival) driver.take_arrivals(now_s);
    }
    if (!std::ranges::all_of(dp_group, is_ready)) return false;
    const StepOffer offers = agreement_of(dp_group, &FrontEndDriver::offer);
    for (FrontEndDriver& driver : dp_group) driver.agree(offers);
    return true;
}

bool awaits_workers(const FrontEndDriver& driver) {
    return driver.op() == FrontEndOp::await_oldest;
}

}  // namespace

FrontEnds::FrontEnds(const Job& job, Mailbox& mailbox, Watchdog& watchdog)
    : job_(job), watchdog_(watchdog), gauges_(job.replicas()) {
    if (job.serves_clients) {
        source_ = std::make_unique<ServerSource>(job);
    } else {
        source_ = std::make_unique<LoadSource>(job);
    }
    const auto call_worker = [&mailbox](int rank, const CallMessage& call) {
        mailbox.post(rank, static_cast<int>(MessageKind::call), packed(call));
    };
    if (job.prefill) {
        auto proxy = std::make_unique<PoolProxy>(job, std::move(source_), reads_.emplace(job, call_worker));
        proxy_ = proxy.get();
        source_ = std::move(proxy);
    }
    for (const PoolJob* pool : job.pools()) {
        for (int replica = 0; replica < pool->layout().dp; ++replica)
            drivers_.emplace_back(job, *pool, replica, *source_, call_worker);
    }
}

std::vector<const Scheduler*> FrontEnds::schedulers() const {
    std::vector<const Scheduler*> all;
    all.reserve(drivers_.size());
    for (const FrontEndDriver& driver : drivers_) all.push_back(&driver.scheduler());
    return all;
}

void FrontEnds::take(Mailbox::Message message) {
    const auto subject = static_cast<MessageKind>(message.subject);
    if (subject == MessageKind::ready) {
        if (++ranks_ready_ < job_.ranks()) return;
        start_s_ = steady_s();
        source_->begin(schedulers());
    } else if (subject == MessageKind::reply) {
        drivers_[job_.replica_of(message.sender)].take_reply(message.sender,
                                                             unpacked<ReplyMessage>(std::move(message.bytes)));
    } else if (subject == MessageKind::ready_to_send) {
        reads_->note_ready_to_send(unpacked<int>(std::move(message.bytes)));
    } else if (subject == MessageKind::received) {
        for (const RequestId request : reads_->note_received(unpacked<int>(std::move(message.bytes))))
            proxy_->finish_read(request);
    } else {
        summaries_[message.sender] = unpacked<SummaryMessage>(std::move(message.bytes));
    }
}

void FrontEnds::advance() {
    if (ranks_ready_ < job_.ranks()) return;
    const double now_s = steady_s() - start_s_;
    do {
        for (FrontEndDriver& driver : drivers_) driver.advance(now_s);
    } while (reach_agreements(now_s));
    if (reads_) reads_->start_new();
    for (int replica = 0; replica < std::ssize(drivers_); ++replica) {
        const FrontEndDriver& driver = drivers_[replica];
        if (driver.op() == FrontEndOp::crashed)
            throw Alarm{Alarm::Cause::no_tokens, driver.pool().assignment.first_rank};
        gauges_[replica] = driver.gauges();
    }
    excuse_rightful_waits();
    source_->report(gauges_);
}

bool FrontEnds::reach_agreements(double now_s) {
    bool has_agreed = false;
    for (auto first = drivers_.begin(), end = first; first != drivers_.end(); first = end) {
        end = first + first->pool().layout().dp_group_replicas();
        has_agreed |= reach_agreement(std::ranges::subrange(first, end), now_s);
    }
    return has_agreed;
}

/// A replica may wait for a client, or for another that has work. If that one hangs, its own ranks say so.
void FrontEnds::excuse_rightful_waits() {
    const bool any_has_work = std::ranges::any_of(drivers_, awaits_workers);
    for (int replica = 0; replica < std::ssize(drivers_); ++replica) {
        const FrontEndDriver& driver = drivers_[replica];
        if (driver.op() == FrontEndOp::await_arrival && (any_has_work || !driver.scheduler().has_requests()))
            watchdog_.note_progress(replica);
    }
    if (!reads_) return;
    const int coupled = job_.prefill->layout().dp_group_replicas();
    for (const auto& [holder, reader] : reads_->holders_awaiting_readers()) {
        for (int member = 0; member < coupled && awaits_workers(drivers_[reader]); ++member)
            watchdog_.note_progress(job_.prefill->first_replica + holder - holder % coupled + member);
    }
}

std::optional<Finding> FrontEnds::explain_stalled_hand_over() const {
    const auto has_requests = [](const FrontEndDriver& driver) { return driver.scheduler().has_requests(); };
    if (!reads_ || !reads_->is_idle() || std::ranges::any_of(drivers_, awaits_workers) ||
        std::ranges::none_of(drivers_, has_requests))
        return std::nullopt;
    const std::vector<const Scheduler*> all = schedulers();
    const int readers = job_.layout().dp;
    return explain_stalled_pools(std::span(all).subspan(readers), std::span(all).first(readers),
                                 job_.options.kv_release);
}

std::vector<int> FrontEnds::unanswered_global_ranks() const {
    std::vector<int> ranks;
    for (const FrontEndDriver& driver : drivers_) append(ranks, driver.unanswered_global_ranks());
    return ranks;
}

RunResult FrontEnds::result() {
    RunResult result{.kv_cache_tokens = std::int64_t{job_.scheduler.kv_blocks} * job_.scheduler.block_tokens};
    source_->finish(result);
    std::int64_t dummy_passes = 0;
    std::int64_t cached_prompt_tokens = 0;
    for (const FrontEndDriver& driver : drivers_) {
        result.steps += driver.steps();
        result.preemptions += driver.gauges().preemptions;
        dummy_passes += driver.dummy_passes();
        cached_prompt_tokens += driver.gauges().cached_prompt_tokens;
    }
    const PoolJob& computes_prompts = *job_.pools().back();
    if (job_.layout().is_coupled() || computes_prompts.layout().is_coupled()) result.dummy_passes = dummy_passes;
    if (reads_) reads_->add_figures(result);
    if (result.metrics && computes_prompts.scheduler.caches_prefixes && job_.load.shares_tokens())
        result.prefix_cache_hit_rate =
            static_cast<double>(cached_prompt_tokens) / static_cast<double>(result.metrics->input_tokens);
    std::vector<std::vector<LoggedOp>> logs;
    for (auto& [rank, summary] : summaries_) {
        result.memory.push_back(summary.memory);
        for (std::size_t phase = 0; phase < result.phases.size(); ++phase)
            result.phases[phase] += summary.phases[phase] / static_cast<double>(summaries_.size());
        logs.push_back(std::move(summary.operations));
    }
    if (job_.options.trace_file) write_operation_trace(job_, logs, result);
    return result;
}

}  // namespace rankcast
