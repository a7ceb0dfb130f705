#include "engine/serve/rank_executor.hpp"

#include <algorithm>

#include "base/packing.hpp"

namespace rankcast {

RankExecutor::RankExecutor(const Job& job, ForwardPass& forward, Links& links, FrontEndLine front_end)
    : job_(job),
      forward_(forward),
      links_(links),
      front_end_(std::move(front_end)),
      step_{{}, {0}, {{0, 1, true, 0, {0}}}, {0}} {
    begin_step();  // the warm-up batch: one token, in a block that no sequence has yet
}

void RankExecutor::begin_step() {
    sequences_.clear();
    for (const StepData::Sequence& sequence : step_.sequences) {
        sequences_.push_back(
            {sequence.position, sequence.tokens, sequence.samples, sequence.dropped_blocks, sequence.blocks});
    }
    forward_.begin_step({step_.token_ids, sequences_}, job_.options.sampling, step_.uniforms);
    step_has_begun_ = true;
}

void RankExecutor::step(Worker& worker) {
    const Op& op = worker.op();
    // Not at the call: the broadcast may yet replace the batch.
    if (!step_has_begun_ && (op.kind == OpKind::compute || op.kind == OpKind::receive)) begin_step();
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
        case OpKind::wait: {
            CallMessage call = front_end_.await_call();
            step_ = std::move(call.step);
            step_has_begun_ = false;
            return worker.complete_wait({call.kind, step_.header});
        }
        case OpKind::reply: {
            ReplyMessage reply{op.has_tokens};
            if (op.has_tokens)
                reply.tokens.assign(forward_.sampled_tokens().begin(), forward_.sampled_tokens().end());
            if (std::count(reply.tokens.begin(), reply.tokens.end(), no_token) > 0)
                throw std::runtime_error("the logits are not finite, so the weights are probably damaged");
            if (op.has_tokens && job_.options.logits_file) reply.logits = forward_.download_logits();
            front_end_.reply(reply);
            break;
        }
        default:
            break;
    }
    worker.complete();
}

void RankExecutor::run_collective(Worker& worker) {
    const Op& op = worker.op();
    if (op.collective == Collective::broadcast) {
        step_.header = worker.header();
        broadcast_bytes_ = packed(step_);
        links_.broadcast(broadcast_bytes_);
        step_ = unpacked<StepData>(broadcast_bytes_);
        step_has_begun_ = false;
        return worker.complete_broadcast(step_.header);
    }
    if (op.payload == Payload::none) {
        links_.barrier(op.communicator);
    } else if (const ForwardPass::Exchange exchange = forward_.prepare_exchange(op);
               op.collective == Collective::all_reduce) {
        links_.all_reduce(*exchange.target, op.count(worker.header()));
    } else {
        links_.all_gather(*exchange.source, op.count(worker.header()), *exchange.target);
    }
    worker.complete();
}

}  // namespace rankcast
