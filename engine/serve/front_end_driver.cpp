#include "engine/serve/front_end_driver.hpp"

#include <algorithm>

#include "engine/core/graphs.hpp"

namespace rankcast {
namespace {

StepData::Sequence in_pages(const BatchEntry& entry, const BlockTable& table, int pages_in_block) {
    StepData::Sequence paged{entry.position, entry.tokens, entry.samples, table.dropped * pages_in_block};
    for (int page = paged.dropped_blocks; page < pages_for(entry.position + entry.tokens); ++page)
        paged.blocks.push_back(page_in(table, page, pages_in_block));
    return paged;
}

}  // namespace

FrontEndDriver::FrontEndDriver(const Job& job, const PoolJob& pool, int replica, RequestSource& source,
                               CallWorker call_worker)
    : job_(job),
      pool_(pool),
      replica_(replica),
      global_replica_(pool.first_replica + replica),
      source_(source),
      call_worker_(std::move(call_worker)),
      front_end_(pool.scheduler, pool.assignment.coupling) {
    for (const int rank : pool.assignment.driven_ranks) replies_[pool.assignment.global_rank(replica, rank)];
}

void FrontEndDriver::take_reply(int global_rank, ReplyMessage reply) {
    replies_.at(global_rank).push_back(std::move(reply));
}

void FrontEndDriver::advance(double now_s) {
    while (true) {
        switch (front_end_.op()) {
            case FrontEndOp::start:
                call_workers(false, {Call::Kind::loop});
                break;
            case FrontEndOp::submit:
                call_workers(true, {Call::Kind::step, step_data(front_end_.newest())});
                break;
            case FrontEndOp::stop:
                call_workers(true, {Call::Kind::stop});
                break;
            case FrontEndOp::await_oldest:
                if (std::any_of(replies_.begin(), replies_.end(),
                                [](const auto& entry) { return entry.second.empty(); }))
                    return;
                finish_oldest(now_s);
                break;
            case FrontEndOp::await_arrival:
                if (!source_.has_news(global_replica_, now_s)) return;
                take_arrivals(now_s);
                break;
            case FrontEndOp::poll_arrivals:
                take_arrivals(now_s);
                break;
            case FrontEndOp::agree:
            case FrontEndOp::done:
            case FrontEndOp::crashed:
                return;
        }
    }
}

void FrontEndDriver::take_arrivals(double now_s) {
    const Completion news = source_.hear(global_replica_, now_s);
    complete(news);
    for (const RequestId request : news.aborts) source_.forget(request);
}

void FrontEndDriver::call_workers(bool driven, const CallMessage& message) {
    for (int rank = 0; rank < pool_.layout().replica_ranks(); ++rank) {
        if (pool_.assignment.is_driven(rank) == driven)
            call_worker_(pool_.assignment.global_rank(replica_, rank), message);
    }
    complete({});
}

StepData FrontEndDriver::step_data(const Batch& batch) const {
    if (batch.entries.empty()) {
        StepData dummy{{batch.header.kind}};
        dummy.pad(batch.header.sequences, pool_.padding_page());
        return dummy;
    }
    StepData step{batch.header};
    for (const BatchEntry& entry : batch.entries) {
        const Sequence& sequence = front_end_.scheduler().sequence(entry.slot);
        const RequestId request = sequence.request.id;
        for (int position = entry.position; position < entry.position + entry.tokens; ++position)
            step.token_ids.push_back(source_.token_at(request, position));
        step.sequences.push_back(in_pages(entry, sequence.table, pool_.pages_in_block()));
        if (entry.samples) step.draws.push_back(source_.next_draw(request));
    }
    if (pool_.graphs.cover(step.header))
        step.pad(padded_for_graph(step.header.sequences, pool_.graphs.padding), pool_.padding_page());
    return step;
}

void FrontEndDriver::finish_oldest(double now_s) {
    const ReplyMessage reply = std::move(
        replies_.at(pool_.assignment.global_rank(replica_, pool_.assignment.driven_ranks.back())).front());
    for (auto& [rank, queue] : replies_) queue.pop_front();

    std::map<RequestId, std::size_t> rows;
    std::vector<RequestId> stopped;
    for (const BatchEntry& entry : front_end_.oldest().entries) {
        if (!entry.samples || !reply.has_tokens) continue;
        const RequestId request = front_end_.scheduler().sequence(entry.slot).request.id;
        const std::size_t row = rows.size();
        rows[request] = row;
        if (source_.ends_answer(request, reply.tokens.at(row))) stopped.push_back(request);
    }
    if (front_end_.oldest().entries.empty()) ++dummy_passes_;
    complete({.has_tokens = reply.has_tokens, .stopped = stopped});
    ++steps_;

    const std::size_t row_logits = reply.logits.empty() ? 0 : job_.model.vocabulary;
    std::vector<SampledToken> sampled;
    for (const Delivery& delivery : events_.deliveries) {
        const std::size_t row = rows.at(delivery.request);
        sampled.push_back(
            {delivery, reply.tokens[row], std::span(reply.logits).subspan(row * row_logits, row_logits)});
    }
    source_.receive(global_replica_, sampled, now_s);
}

void FrontEndDriver::complete(const Completion& completion) {
    events_.clear();
    front_end_.complete(completion, events_);
    preemptions_ += events_.preemptions;
    new_prompt_tokens_ += events_.new_prompt_tokens;
    cached_prompt_tokens_ += events_.cached_prompt_tokens;
    for (const KvRequest& room : events_.kv_requests) source_.ask_for_kv(room);
}

std::vector<int> FrontEndDriver::unanswered_global_ranks() const {
    std::vector<int> ranks;
    for (const auto& [rank, queue] : replies_) {
        if (front_end_.op() == FrontEndOp::await_oldest && queue.empty()) ranks.push_back(rank);
    }
    return ranks;
}

}  // namespace rankcast
