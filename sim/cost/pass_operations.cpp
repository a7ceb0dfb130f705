#include "sim/cost/pass_operations.hpp"

namespace rankcast {

std::vector<CountedOp> pass_operations(const Deployment& deployment, int stage) {
    const Setup& setup = *deployment.setup;
    const Assignment& assignment = deployment.assignment;
    const Program program =
        compile_program(setup.model, assignment, assignment.roles[std::size_t{1} * stage * deployment.layout.tp], 0,
                        setup.speculation && setup.speculation->method != DraftMethod::ngram);
    std::vector<CountedOp> operations;
    // The serving loop follows the first wait, and holds one forward pass.
    bool is_serving = false;
    int times = 1;
    for (const Instruction& instruction : program.instructions) {
        const Op& op = instruction.op;
        is_serving |= op.kind == OpKind::wait;
        if (op.kind == OpKind::repeat) times = op.layers;
        if (instruction.control == Control::next_layer) times = 1;
        const bool takes_time = op.kind == OpKind::compute || op.communicator == Communicator::experts ||
                                (op.payload != Payload::none && op.kind != OpKind::receive);
        if (is_serving && takes_time) operations.push_back({op, times});
    }
    return operations;
}

Spent price_operation(const Op& op, const StageCost& stage, const KernelCost& kernels, const BatchHeader& header) {
    if (op.kind == OpKind::compute) return stage.compute(kernels, op.kernel, header);
    if (op.communicator == Communicator::experts)
        return {.collective_s = stage.experts->price(op.collective, kernels, header).total_s()};
    if (op.count(header) == 0) return {};
    const GroupCost& group = op.kind == OpKind::send ? stage.to_next_stage : stage.collectives;
    return {.collective_s = group.cost.of(op, header).total_s()};
}

}  // namespace rankcast
