#include "engine/serve/rank.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <unistd.h>

#include <deque>
#include <utility>

#include "base/packing.hpp"
#include "engine/comm/mpirun.hpp"
#include "engine/cpu/cpu_device.hpp"
#include "engine/serve/front_ends.hpp"
#include "engine/serve/gpu_claim.hpp"
#include "engine/serve/incident.hpp"
#include "engine/serve/kv_mover.hpp"
#include "engine/serve/rank_executor.hpp"

namespace rankcast {
namespace {

Finding finding_of(const CommunicationError& error) {
    if (error.library == CommunicationError::Library::mpi)
        return {"mpi-error", Severity::error, std::string("MPI failed: ") + error.what(),
                "check the network between the hosts"};
    return {"nccl-error", Severity::error, std::string("NCCL failed: ") + error.what(),
            "run it again with NCCL_DEBUG=INFO to see why, or add --comm mpi to run without NCCL"};
}

/// One process of a run. Its members outlive any alarm, because MPI may still be using their buffers.
class Rank {
public:
    Rank(const Job& job, MpiWorld& world, GpuClaim claim)
        : job_(job),
          world_(world),
          pool_(job_.pool_of(world.rank())),
          rank_in_pool_(world.rank() - pool_.assignment.first_rank),
          replica_(job.replica_of(world.rank())),
          role_(pool_.assignment.roles[rank_in_pool_ % pool_.layout().replica_ranks()]),
          program_(compile_program(job.model, pool_.assignment, role_, pool_.graphs.most_sequences)),
          worker_(program_),
          log_(job.options.trace_file ? long_log_entries : short_log_entries),
          cores_(world.share_cores(job.options.threads)),
          claim_(std::move(claim)),
          cpu_(claim_.gpu ? nullptr : make_cpu_device({job.options.precision, cores_.threads, cores_.cores})),
          mpi_links_(world.make_links(pool_.layout(), device(), pool_.assignment.first_rank)),
          nccl_links_(job.options.comm == Comm::nccl
                          ? claim_.gpu->make_nccl_links(pool_.layout(), rank_in_pool_, *mpi_links_)
                          : nullptr),
          mailbox_(world),
          watchdog_(world, replica_, job.replicas(), job.options.watchdog_s) {
        world.set_waiting([this] { poll_peers(); }, cores_.is_oversubscribed);
    }

    /// Ends the process, once the result has gone to `report` on one of the ranks.
    [[noreturn]] void run(const std::function<void(const RunResult&)>& report) {
        Alarm alarm;
        try {
            serve();
            world_.finish();
            const RunResult result = front_ends_ ? front_ends_->result() : RunResult{};
            if (front_ends_) report(result);
            _exit(result.verdict == Verdict::ok ? 0 : 1);
        } catch (const Alarm& raised) {
            alarm = raised;
        } catch (const CommunicationError& error) {
            alarm = {Alarm::Cause::lost_peer, world_.rank(), finding_of(error)};
        } catch (const GpuFault& fault) {
            alarm = {Alarm::Cause::failed, world_.rank(), fault.finding};
        } catch (const std::exception& error) {
            if (world_.has_finished()) throw;
            alarm = {
                Alarm::Cause::failed,
                world_.rank(),
                {"rank-failed", Severity::error, error.what(),
                 "if it ran out of memory, lower --max-num-seqs or --max-num-batched-tokens, or use more ranks"}};
        }
        const RankReport own{alarm,
                             RankState::of(executor_ ? executor_->device_position(worker_) : worker_),
                             log_.oldest_first(),
                             front_ends_ ? front_ends_->unanswered_global_ranks() : std::vector<int>(),
                             front_ends_ ? front_ends_->explain_stalled_hand_over() : std::nullopt,
                             kv_mover_ && kv_mover_->is_moving()};
        if (const auto rank_reports = watchdog_.gather_reports(own, links())) {
            report(explain_incident(job_, *rank_reports, world_.processes()));
            watchdog_.release_ranks();
        }
        _exit(1);  // mpirun and Slurm end the ranks that cannot end themselves
    }

private:
    Device& device() const { return claim_.gpu ? *claim_.gpu : *cpu_; }
    Links& links() const { return nccl_links_ ? *nccl_links_ : *mpi_links_; }
    const Stage& stage() const { return pool_.assignment.stages[role_.stage]; }

    /// Other replicas may be waiting for this one's start-up or its KV, so its progress is theirs.
    void note_progress_for_all() {
        for (int replica = 0; replica < job_.replicas(); ++replica) watchdog_.note_progress(replica);
        poll_peers();
    }

    void start_up() {
        const Layout& layout = pool_.layout();
        const RankPlace place{.tp = layout.tp,
                              .tp_position = rank_in_pool_ % layout.tp,
                              .stage = stage(),
                              .replicas = layout.dp_group_replicas(),
                              .replica = rank_in_pool_ / layout.replica_ranks() % layout.dp_group_replicas(),
                              .whole_experts = layout.expert_parallel,
                              .exchanges_all_to_all = pool_.exchanges_all_to_all};
        RankWeights weights =
            load_rank_weights(job_.model, place, *job_.weights, device(), [this] { note_progress_for_all(); });
        fit_kv_to_gpus(place.stage, claim_, world_, job_);
        if (world_.rank() == 0) front_ends_.emplace(job_, mailbox_, watchdog_);
        forward_.emplace(job_.model, job_.numerics, place, std::move(weights), device(), pool_.limits,
                         (pool_.scheduler.kv_blocks + pool_.padding_blocks()) * pool_.pages_in_block());
        if (job_.prefill) join_pools();
        executor_.emplace(job_, pool_, *forward_, claim_.gpu.get(), links(),
                          FrontEndChannel{[this] { return await_call(); },
                                          [this](const ReplyMessage& reply) {
                                              tell_front_ends(MessageKind::reply, packed(reply));
                                          },
                                          [this](const KvMove& move) { move_kv(move); }});
    }

    void join_pools() {
        links().join_pools(world_.rank(), world_.size(),
                           [this](std::string& bytes) { bytes = world_.all_gather(bytes).front(); });
        kv_mover_.emplace(job_, world_.rank(), *forward_, device(), links(), [this] {
            if (claim_.gpu) claim_.gpu->wait_until_idle();
            note_progress_for_all();
        });
        kv_mover_->connect();
    }

    void move_kv(const KvMove& move) {
        if (kv_mover_->sends()) tell_front_ends(MessageKind::ready_to_send, packed(move.number));
        kv_mover_->perform(move);
        if (!kv_mover_->sends()) tell_front_ends(MessageKind::received, packed(move.number));
    }

    void serve() {
        start_up();
        while (worker_.op().kind != OpKind::done) {
            log_.record(worker_);
            step_and_time();
            watchdog_.note_progress(replica_);
            is_ready_ ? poll_peers() : note_progress_for_all();
        }
        tell_front_ends(
            MessageKind::summary,
            packed(SummaryMessage{memory(), phases_,
                                  job_.options.trace_file ? log_.oldest_first() : std::vector<LoggedOp>()}));
        watchdog_.stop_expecting_progress();
        if (front_ends_) world_.wait_until([this] { return front_ends_->has_all_summaries(); });
    }

    void step_and_time() {
        // The host's clock says nothing of what a GPU is doing.
        const Phase phase =
            cpu_ && worker_.header().kind == BatchHeader::Kind::serve ? phase_of(worker_.op()) : Phase::waiting;
        const double start_s = steady_s();
        executor_->step(worker_);
        if (phase != Phase::waiting) phases_[static_cast<std::size_t>(phase)] += steady_s() - start_s;
    }

    /// What a rank owes the others, whatever its worker is doing.
    void poll_peers() {
        watchdog_.poll();
        links().poll();
        if (world_.rank() == 0 && !front_ends_) return;  // its messages can wait until it has one
        while (std::optional<Mailbox::Message> message = mailbox_.take()) {
            if (message->subject == static_cast<int>(MessageKind::call)) {
                calls_.push_back(unpacked<CallMessage>(std::move(message->bytes)));
            } else {
                front_ends_->take(std::move(*message));
            }
        }
        if (front_ends_) front_ends_->advance();
    }

    CallMessage await_call() {
        if (!std::exchange(is_ready_, true)) tell_front_ends(MessageKind::ready, "");
        world_.wait_until([this] { return !calls_.empty(); });
        CallMessage call = std::move(calls_.front());
        calls_.pop_front();
        return call;
    }

    void tell_front_ends(MessageKind subject, std::string bytes) {
        mailbox_.post(0, static_cast<int>(subject), std::move(bytes));
    }

    RunResult::RankMemory memory() const {
        rusage usage{};
        getrusage(RUSAGE_SELF, &usage);
        const bool is_wide =
            job_.options.precision == Precision::float32 &&
            job_.weights->dtype_of(LayerTensors(job_.model, 0).attention_output) == StoredDtype::f32;
        return {rank_weight_bytes(job_.model, pool_.layout().split(), stage()) * (is_wide ? 2 : 1),
                job_.kv_block_bytes(pool_, stage().layers) * pool_.scheduler.kv_blocks,
                std::int64_t{usage.ru_maxrss} * 1024};
    }

    Job job_;
    MpiWorld& world_;
    const PoolJob& pool_;
    int rank_in_pool_;
    int replica_;  ///< among those of both pools
    Role role_;
    Program program_;
    Worker worker_;
    OperationLog log_;
    MpiWorld::CoreShare cores_;
    GpuClaim claim_;
    std::unique_ptr<Device> cpu_;  ///< without a GPU
    std::unique_ptr<Links> mpi_links_;
    std::unique_ptr<Links> nccl_links_;
    Mailbox mailbox_;
    Watchdog watchdog_;
    std::optional<FrontEnds> front_ends_;
    std::optional<ForwardPass> forward_;
    std::optional<KvMover> kv_mover_;
    std::optional<RankExecutor> executor_;
    std::deque<CallMessage> calls_;
    PhaseSeconds phases_{};
    bool is_ready_ = false;
};

}  // namespace

void serve_as_rank(const Job& job, const std::function<void(const RunResult&)>& report) {
    // Until the watchdog runs, MPI's start-up blocks if a peer is stuck. This alarm ends the run instead.
    constexpr double least_start_up_s = 60;
    alarm(static_cast<unsigned>(std::max(least_start_up_s, job.options.watchdog_s)));
    MpiWorld world;
    const auto hand_over = [&](const RunResult& result) {
        if (!hand_over_report(packed(result))) report(result);
    };
    GpuClaim claim;
    try {
        if (job.options.backend == Backend::cuda) claim = claim_gpu(world, job.options.comm);
    } catch (const GpuFault& fault) {
        if (world.rank() == 0) hand_over({Verdict::fails, {fault.finding}});
        world.finish();
        _exit(1);
    }
    Rank rank(job, world, std::move(claim));
    alarm(0);
    rank.run(hand_over);
}

RunResult run_on_this_host(const Job& job, const std::vector<std::string>& arguments) {
    const int ranks = job.ranks();
    if (job.options.backend == Backend::cuda) {
        if (std::vector<Finding> faults = gpu_faults(ranks, job.options.comm); !faults.empty())
            return {Verdict::fails, std::move(faults)};
    }
    const MpirunResult launched =
        start_ranks(ranks, arguments, job.options.watchdog_s, job.options.stream == stdout);
    if (launched.report) return unpacked<RunResult>(*launched.report);
    if (launched.was_interrupted)
        return {Verdict::fails,
                {{"interrupted", Severity::error,
                  "The run was interrupted before its ranks could report their state.", "start it again"}}};
    if (!launched.fault) {
        return {Verdict::fails,
                {{"ranks-lost", Severity::error, "mpirun exited before any rank reported a result.",
                  "see its messages above"}}};
    }
    const auto [rank, is_stopped] = *launched.fault;
    const Finding finding{is_stopped ? "rank-silent" : "rank-died",
                          Severity::error,
                          fmt::format("The run stopped because rank {} {}. No other rank could report its state.",
                                      rank, is_stopped ? "is frozen" : "died"),
                          "see any message above, and look in the system log for what stopped it",
                          {rank}};
    return {Verdict::deadlock, {finding}, {rank}};
}

}  // namespace rankcast
