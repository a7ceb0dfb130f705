#include <memory>

#include "engine/core/waits.hpp"
#include "sim/simgrid/executor.hpp"

namespace rankcast {
namespace {

class RankExecutor {
public:
    RankExecutor(Platform& platform, ReplicaRun& replica)
        : platform_(platform),
          replica_(replica),
          layout_(replica.context.deployment.layout),
          ranks_(replica.workers.size()) {}

    void run_front_end() {
        while (true) {
            replica_.host.advance();
            for (int rank = 0; rank < std::ssize(ranks_); ++rank) {
                if (is_blocked_in(rank, OpKind::wait) && replica_.host.next_call(rank) != nullptr) wake(rank);
            }
            if (replica_.host.front_end().op() == FrontEndOp::done) return;
            front_end_bell_.wait();
        }
    }

    void run_rank(int rank) {
        Worker& worker = replica_.workers[rank];
        while (worker.op().kind != OpKind::done) {
            if (!replica_.logs.empty()) replica_.logs[rank].record(worker);
            switch (worker.op().kind) {
                case OpKind::compute:
                    compute(rank);
                    break;
                case OpKind::collective:
                    join_collective(rank);
                    break;
                case OpKind::send:
                    join_transfer(rank, rank, rank + layout_.tp);
                    break;
                case OpKind::receive:
                    join_transfer(rank, rank - layout_.tp, rank);
                    break;
                case OpKind::wait:
                    await_call(rank);
                    break;
                case OpKind::reply:
                    replica_.host.reply(rank, Platform::now_s(), worker.op().has_tokens);
                    front_end_bell_.ring();
                    worker.complete();
                    break;
                default:
                    worker.complete();
            }
        }
    }

private:
    struct Rank {
        Doorbell bell;
        bool is_blocked = false;
        double arrived_s = 0;
    };

    const StageCost& cost_of(int rank) const { return replica_.costs[rank / layout_.tp]; }
    bool is_blocked_in(int rank, OpKind kind) const {
        return ranks_[rank].is_blocked && replica_.workers[rank].op().kind == kind;
    }

    void block(int rank) {
        ranks_[rank].is_blocked = true;
        ranks_[rank].bell.wait();
    }

    void wake(int rank) {
        ranks_[rank].is_blocked = false;
        ranks_[rank].bell.ring();
    }

    /// Ends the rank's operation now. A stage's account follows its slowest rank, which waits for no other.
    void finish(int rank, double start_s, const Spent& spent) {
        Worker& worker = replica_.workers[rank];
        replica_.context.timeline.add(replica_.host.replica(), rank, slice_name(worker.op()), start_s,
                                      Platform::now_s(), worker.header());
        if (rank % layout_.tp == cost_of(rank).slowest_position) {
            StageAccount& account = replica_.host.account().stages[rank / layout_.tp];
            account.latest_batch += spent;
            if (worker.op().kind == OpKind::send) account.latest_sending_s += spent.collective_s;
        }
        worker.complete();
    }

    void compute(int rank) {
        const Worker& worker = replica_.workers[rank];
        const double start_s = Platform::now_s();
        const StageCost& cost = cost_of(rank);
        const Spent spent =
            takes_time(worker) ? cost.compute(*cost.by_rank[rank % layout_.tp], worker.op().kernel, worker.header())
                               : Spent{};
        Platform::sleep_until(start_s + spent.total_s());
        finish(rank, start_s, spent);
    }

    void await_call(int rank) {
        if (replica_.host.next_call(rank) == nullptr) block(rank);
        const FrontEndHost::TimedCall timed = *replica_.host.next_call(rank);
        replica_.host.take_call(rank);
        Platform::sleep_until(timed.time_s);
        replica_.workers[rank].complete_wait(timed.call);
    }

    void move_data(const Worker& worker, const TrafficCost& cost, std::span<const Flow> flows) {
        if (!takes_time(worker) || worker.op().payload == Payload::none) return;
        const Transfer transfer = cost.of(worker.op(), worker.header());
        Platform::sleep_until(Platform::now_s() + transfer.latency_s);
        platform_.play(cost, flows, transfer.wire_s);
    }

    /// The last rank to arrive plays the collective for them all.
    void join_collective(int rank) {
        std::vector<Worker>& workers = replica_.workers;
        const Op op = workers[rank].op();
        const auto [first, size] = members_of(op.communicator, rank, layout_);
        ranks_[rank].arrived_s = Platform::now_s();
        for (int member = first; member < first + size; ++member) {
            if (member != rank && !(ranks_[member].is_blocked && operations_match(workers[rank], workers[member])))
                return block(rank);
        }
        const TrafficCost& cost = cost_of(rank).collectives.cost;
        move_data(workers[rank], cost, cost.traffic().flows);

        // Ringing lets other actors run, so every member is marked as free before any is woken.
        const BatchHeader root_header = workers[first].header();
        for (int member = first; member < first + size; ++member) {
            ranks_[member].is_blocked = false;
            if (op.collective == Collective::broadcast) {
                workers[member].complete_broadcast(root_header);
            } else {
                finish(member, ranks_[member].arrived_s,
                       {.collective_s = Platform::now_s() - ranks_[member].arrived_s});
            }
        }
        for (int member = first; member < first + size; ++member) {
            if (member != rank) ranks_[member].bell.ring();
        }
    }

    void join_transfer(int rank, int sender, int receiver) {
        const int peer = rank == sender ? receiver : sender;
        if (!ranks_[peer].is_blocked || !transfer_matches(replica_.workers[sender], replica_.workers[receiver]))
            return block(rank);
        const double start_s = Platform::now_s();
        const TrafficCost& cost = cost_of(sender).to_next_stage.cost;
        const std::vector<Flow>& flows = cost.traffic().flows;
        const GpuId gpu = replica_.context.deployment.replicas[replica_.host.replica()].gpus[sender];
        const auto own =
            std::find_if(flows.begin(), flows.end(), [&](const Flow& flow) { return flow.from == gpu; });
        move_data(replica_.workers[sender], cost, {own, 1});
        for (const int end : {sender, receiver})
            finish(end, start_s, {.collective_s = Platform::now_s() - start_s});
        wake(peer);
    }

    Platform& platform_;
    ReplicaRun& replica_;
    Layout layout_;
    std::vector<Rank> ranks_;
    Doorbell front_end_bell_;
};

}  // namespace

void add_rank_actors(Platform& platform, ReplicaRun& replica) {
    for (const StageCost& stage : replica.costs) {
        platform.add_routes(stage.collectives.cost.traffic());
        platform.add_routes(stage.to_next_stage.cost.traffic());
    }
    const auto executor = std::make_shared<RankExecutor>(platform, replica);
    const std::vector<GpuId>& gpus = replica.context.deployment.replicas[replica.host.replica()].gpus;
    platform.add_actor(gpus.front(), [executor] { executor->run_front_end(); });
    for (int rank = 0; rank < std::ssize(gpus); ++rank) {
        platform.add_actor(gpus[rank], [executor, rank] { executor->run_rank(rank); });
    }
}

}  // namespace rankcast
