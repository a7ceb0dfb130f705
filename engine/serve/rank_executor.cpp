#include "engine/serve/rank_executor.hpp"

#include <algorithm>
#include <numeric>

#include "base/packing.hpp"
#include "engine/core/graphs.hpp"

namespace rankcast {

RankExecutor::RankExecutor(const Job& job, const PoolJob& pool, ForwardPass& forward, GpuDevice* gpu, Links& links,
                           FrontEndChannel front_end)
    : job_(job),
      pool_(pool),
      forward_(forward),
      gpu_(gpu),
      links_(links),
      front_end_(std::move(front_end)),
      step_{{}, {0}, {{0, 1, true, 0, {0}}}, {Draw{}}} {
    if (gpu != nullptr) transfers_.emplace(*gpu);
    begin_step();  // the warm-up batch: one token, in a block that no sequence has yet
}

void RankExecutor::begin_step() {
    sequences_.clear();
    for (const StepData::Sequence& sequence : step_.sequences) {
        sequences_.push_back(
            {sequence.position, sequence.tokens, sequence.samples, sequence.dropped_blocks, sequence.blocks});
    }
    forward_.begin_step({step_.token_ids, sequences_}, step_.draws);
    step_has_begun_ = true;
    if (transfers_) transfers_->begin_step();
}

void RankExecutor::step(Worker& worker) {
    const Op& op = worker.op();
    // Not at the call: the broadcast may yet replace the batch.
    if (!step_has_begun_ && (op.kind == OpKind::compute || op.kind == OpKind::receive)) begin_step();
    const bool is_replayed = replayed_ops_left_ > 0;
    if (gpu_ != nullptr && !is_replayed && !is_capturing_) keep_in_step_with_gpu(worker);
    perform(worker);
    if (is_replayed && --replayed_ops_left_ == 0) gpu_->end_replay();
}

void RankExecutor::keep_in_step_with_gpu(const Worker& worker) {
    const Op& op = worker.op();
    const BatchHeader& header = worker.header();
    if (op.payload != Payload::none) {
        transfers_->note(worker);
    } else if (op.kind == OpKind::collective || op.kind == OpKind::reply) {
        // The step is over. To other hosts the rank must not seem further on than its GPU is.
        gpu_->wait_until_idle();
    } else if (op.kind == OpKind::repeat && header.kind == BatchHeader::Kind::serve && pool_.graphs.cover(header)) {
        gpu_->begin_replay(header.sequences);
        replayed_ops_left_ = op.layers * std::ssize(worker.repeat_body());
    }
}

/// The program captures its largest batch. Copies of the worker go through the same operations for the others.
void RankExecutor::capture_graphs(Worker& worker) {
    const int largest = worker.header().sequences;
    for (int size = 1; size < largest; size = padded_for_graph(size + 1, pool_.graphs.padding)) {
        Worker copy = worker;
        begin_capture(copy, size);
        while (is_capturing_) perform(copy);
    }
    begin_capture(worker, largest);
}

void RankExecutor::begin_capture(Worker& worker, int sequences) {
    step_ = {{BatchHeader::Kind::start_up}};
    step_.pad(sequences, pool_.padding_page());
    begin_step();
    gpu_->begin_capture();
    is_capturing_ = true;
    worker.complete_broadcast(step_.header);
}

const Worker& RankExecutor::device_position(const Worker& worker) const {
    try {
        // A stream that is being captured cannot be asked.
        return transfers_ && !is_capturing_ ? transfers_->device_position(worker) : worker;
    } catch (const GpuFault&) {
        return worker;  // nor can a GPU that has failed
    }
}

void RankExecutor::perform(Worker& worker) {
    const Op& op = worker.op();
    switch (op.kind) {
        case OpKind::compute:
            forward_.compute(op.kernel, worker.layer());
            break;
        case OpKind::collective:
            return run_collective(worker);
        case OpKind::send: {
            const ForwardPass::Exchange exchange = forward_.prepare_exchange(op);
            links_.send(*exchange.source, exchange.source_offset, op.count(worker.header()));
            break;
        }
        case OpKind::receive:
            links_.receive(*forward_.prepare_exchange(op).target, op.count(worker.header()));
            break;
        case OpKind::wait:
            return worker.complete_wait(await_call());
        case OpKind::reply:
            reply(op);
            break;
        case OpKind::capture_begin:
            return capture_graphs(worker);
        case OpKind::capture_end:
            gpu_->end_capture(worker.header().sequences);
            is_capturing_ = false;
            break;
        default:
            break;
    }
    worker.complete();
}

/// A move of KV takes the place of a step, in which the worker has no part.
Call RankExecutor::await_call() {
    while (true) {
        CallMessage call = front_end_.await_call();
        step_ = std::move(call.step);
        step_has_begun_ = false;
        if (!step_.kv_move) return {call.kind, step_.header};
        if (pool_.layout().tp > 1) broadcast_step();
        front_end_.move_kv(*step_.kv_move);
    }
}

void RankExecutor::broadcast_step() {
    broadcast_bytes_ = packed(step_);
    links_.broadcast(Communicator::control, broadcast_bytes_);
    step_ = unpacked<StepData>(broadcast_bytes_);
    step_has_begun_ = false;
}

void RankExecutor::exchange_routed_rows(Collective collective, TokenRoutes& routes) {
    const auto exchange = [&](const TokenRoutes::Transfer& transfer) {
        links_.all_to_all(transfer.source, transfer.sent_rows, transfer.target, transfer.received_rows,
                          transfer.width);
    };
    if (collective == Collective::combine) {
        exchange(routes.combine());
        return routes.sum_returned_rows();
    }
    for (const TokenRoutes::Transfer& transfer : routes.dispatch(links_.announce_rows(routes.sent_rows())))
        exchange(transfer);
}

void RankExecutor::reply(const Op& op) {
    ReplyMessage message{op.has_tokens};
    if (op.has_tokens) message.tokens.assign(forward_.sampled_tokens().begin(), forward_.sampled_tokens().end());
    if (std::count(message.tokens.begin(), message.tokens.end(), no_token) > 0)
        throw std::runtime_error("the logits are not finite, so the weights are probably damaged");
    if (op.has_tokens && job_.options.logits_file) message.logits = forward_.download_logits();
    front_end_.reply(message);
}

void RankExecutor::run_collective(Worker& worker) {
    const Op& op = worker.op();
    if (op.collective == Collective::broadcast) {
        step_.header = worker.header();
        for (broadcast_step(); step_.kv_move; broadcast_step()) front_end_.move_kv(*step_.kv_move);
        return worker.complete_broadcast(step_.header);
    }
    if (op.collective == Collective::agree) {
        const std::span<const int> tokens = links_.agree(worker.header().tokens);
        forward_.set_dp_group_tokens(tokens);
        return worker.complete_agreement(std::ranges::max(tokens),
                                         std::accumulate(tokens.begin(), tokens.end(), 0));
    }
    if (op.collective == Collective::create) {
        links_.create(op.communicator);
    } else if (op.collective == Collective::barrier) {
        links_.barrier(op.communicator);
    } else if (op.payload == Payload::routed && forward_.token_routes() != nullptr) {
        exchange_routed_rows(op.collective, *forward_.token_routes());
    } else if (const ForwardPass::Exchange exchange = forward_.prepare_exchange(op);
               op.collective == Collective::all_reduce) {
        links_.all_reduce(*exchange.target, op.count(worker.header()));
    } else if (op.collective == Collective::dispatch) {
        links_.dispatch(*exchange.source, op.count(worker.header()), *exchange.target);
    } else if (op.collective == Collective::combine) {
        links_.combine(*exchange.source, op.count(worker.header()), *exchange.target);
    } else {
        links_.all_gather(*exchange.source, op.count(worker.header()), *exchange.target);
    }
    worker.complete();
}

}  // namespace rankcast
