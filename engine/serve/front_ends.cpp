#include "engine/serve/front_ends.hpp"

#include <algorithm>

#include "base/packing.hpp"
#include "engine/core/agreement.hpp"
#include "engine/serve/incident.hpp"
#include "engine/serve/load_source.hpp"
#include "engine/serve/server_source.hpp"

namespace rankcast {

FrontEnds::FrontEnds(const Job& job, Mailbox& mailbox, Watchdog& watchdog)
    : job_(job), watchdog_(watchdog), gauges_(job.layout().dp) {
    if (job.serves_clients) {
        source_ = std::make_unique<ServerSource>(job);
    } else {
        source_ = std::make_unique<LoadSource>(job);
    }
    const auto call_worker = [&mailbox](int rank, const CallMessage& call) {
        mailbox.post(rank, static_cast<int>(MessageKind::call), packed(call));
    };
    for (int replica = 0; replica < job.layout().dp; ++replica)
        drivers_.emplace_back(job, replica, *source_, call_worker);
}

void FrontEnds::take(Mailbox::Message message) {
    const auto subject = static_cast<MessageKind>(message.subject);
    if (subject == MessageKind::ready) {
        if (++ranks_ready_ < job_.layout().gpus()) return;
        start_s_ = steady_s();
        std::vector<const Scheduler*> schedulers;
        schedulers.reserve(drivers_.size());
        for (const FrontEndDriver& driver : drivers_) schedulers.push_back(&driver.scheduler());
        source_->begin(schedulers);
    } else if (subject == MessageKind::reply) {
        drivers_[message.sender / job_.layout().replica_ranks()].take_reply(
            message.sender, unpacked<ReplyMessage>(std::move(message.bytes)));
    } else {
        summaries_[message.sender] = unpacked<SummaryMessage>(std::move(message.bytes));
    }
}

void FrontEnds::advance() {
    if (ranks_ready_ < job_.layout().gpus()) return;
    const double now_s = steady_s() - start_s_;
    do {
        for (FrontEndDriver& driver : drivers_) driver.advance(now_s);
    } while (reach_agreement(now_s));
    for (int replica = 0; replica < std::ssize(drivers_); ++replica) {
        if (drivers_[replica].op() == FrontEndOp::crashed) throw Alarm{Alarm::Cause::no_tokens};
        if (drivers_[replica].op() == FrontEndOp::await_arrival) watchdog_.note_progress(replica);
        gauges_[replica] = drivers_[replica].gauges();
    }
    source_->report(gauges_);
}

bool FrontEnds::reach_agreement(double now_s) {
    const auto is_ready = [](const FrontEndDriver& driver) { return driver.op() == FrontEndOp::agree; };
    if (std::ranges::none_of(drivers_, is_ready)) return false;
    // News for one wakes them all.
    for (FrontEndDriver& driver : drivers_) {
        if (driver.op() == FrontEndOp::await_arrival) driver.take_arrivals(now_s);
    }
    if (!std::ranges::all_of(drivers_, is_ready)) return false;
    const StepOffer offers = agreement_of(drivers_, &FrontEndDriver::offer);
    for (FrontEndDriver& driver : drivers_) driver.agree(offers);
    return true;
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
    if (job_.layout().is_coupled()) result.dummy_passes = dummy_passes;
    if (result.metrics && job_.scheduler.caches_prefixes && job_.load.shares_tokens())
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
