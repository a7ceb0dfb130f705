#include <fmt/format.h>
#include <nccl.h>

#include <cstdlib>
#include <cstring>
#include <numeric>
#include <thread>
#include <utility>

#include "engine/comm/links.hpp"
#include "engine/cuda/cuda_device.hpp"

namespace rankcast::cuda {
namespace {

static_assert(NCCL_VERSION_CODE >= NCCL_VERSION(2, 22, 3), "before NCCL 2.22.3, aborts cannot be grouped");

void check_nccl(ncclResult_t result) {
    if (result == ncclSuccess || result == ncclInProgress) return;
    throw CommunicationError(fmt::format("{}. {}", ncclGetErrorString(result), ncclGetLastError(nullptr)),
                             CommunicationError::Library::nccl);
}

bool is_ready(ncclComm_t communicator) {
    ncclResult_t state = ncclSuccess;
    check_nccl(ncclCommGetAsyncError(communicator, &state));
    check_nccl(state);
    return state == ncclSuccess;
}

/// The communicators never block, so the host is always free to see a hang, and NCCL can be aborted safely. All
/// use the rank's one stream, which gives their kernels one order.
class NcclLinks final : public Links {
public:
    NcclLinks(Stream& stream, const Layout& layout, int rank, Links& host_links)
        : stream_(stream),
          host_links_(host_links),
          layout_(layout),
          replica_position_(rank / layout.replica_ranks() % layout.dp_group_replicas()),
          stage_(rank % layout.replica_ranks() / layout.tp),
          tp_position_(rank % layout.tp) {
        // By default each algorithm connects at its first use, which may fall inside a capture or a step.
        setenv("NCCL_RUNTIME_CONNECT", "0", 0);
        check(cudaGetDevice(&gpu_), "asking for the current GPU");
    }

    void create(Communicator communicator) override {
        if (communicator == Communicator::tensor) {
            join(tensor_, share_ids(communicator, tp_position_ == 0, 1).front(), layout_.tp, tp_position_);
        } else if (communicator == Communicator::replica && layout_.pp > 1) {
            const bool is_first = stage_ == 0 && tp_position_ == 0;
            join(pipeline_, share_ids(communicator, is_first, layout_.tp).at(tp_position_), layout_.pp, stage_);
        } else if (communicator == Communicator::experts) {
            join(experts_, share_ids(communicator, replica_position_ == 0, 1).front(), layout_.dp_group_replicas(),
                 replica_position_);
        } else {
            host_links_.create(communicator);
        }
    }

    void barrier(Communicator communicator) override { host_links_.barrier(communicator); }
    void broadcast(Communicator communicator, std::string& bytes) override {
        host_links_.broadcast(communicator, bytes);
    }

    void all_reduce(Buffer& values, std::int64_t count) override {
        Bf16* in_place = values_of(values, count);
        issue(tensor_, [&] {
            return ncclAllReduce(in_place, in_place, count, ncclBfloat16, ncclSum, tensor_, stream_.handle());
        });
    }

    void all_gather(const Buffer& part, std::int64_t count, Buffer& whole) override {
        Bf16* all = values_of(whole, count * layout_.tp);
        const Bf16* own = values_of(part, count);
        if (own == all && tp_position_ > 0) {
            // NCCL gathers in place only from where the rank's part belongs.
            stream_.copy(all + tp_position_ * count, own, count * sizeof(Bf16), cudaMemcpyDeviceToDevice);
            own = all + tp_position_ * count;
        }
        issue(tensor_, [&] { return ncclAllGather(own, all, count, ncclBfloat16, tensor_, stream_.handle()); });
    }

    std::span<const int> agree(int tokens) override { return host_links_.agree(tokens); }
    void dispatch(const Buffer& part, std::int64_t count, Buffer& whole) override {
        const Bf16* own = values_of(part, count);
        Bf16* all = values_of(whole, count * layout_.dp_group_replicas());
        issue(experts_, [&] { return ncclAllGather(own, all, count, ncclBfloat16, experts_, stream_.handle()); });
    }
    void combine(const Buffer& whole, std::int64_t count, Buffer& part) override {
        const Bf16* all = values_of(whole, count * layout_.dp_group_replicas());
        Bf16* own = values_of(part, count);
        issue(experts_, [&] {
            return ncclReduceScatter(all, own, count, ncclBfloat16, ncclSum, experts_, stream_.handle());
        });
    }

    std::span<const int> announce_rows(std::span<const int> sent_rows) override {
        return host_links_.announce_rows(sent_rows);
    }

    /// In one group, whose transfers go on independently. Both ends know when there is nothing between them.
    void all_to_all(const Buffer& from, std::span<const int> sent_rows, Buffer& to,
                    std::span<const int> received_rows, int width) override {
        if (!std::exchange(has_connected_experts_, true)) {
            // Two ranks connect at their first transfer. The warm-up's rows may go to few of them, so all do now.
            const std::vector<int> one_each(sent_rows.size(), 1);
            all_to_all(from, one_each, to, one_each, 1);
        }
        const auto part_of = [&](const Buffer& buffer, std::span<const int> rows, int member) {
            const std::int64_t first =
                std::accumulate(rows.begin(), rows.begin() + member, std::int64_t{0}) * width;
            const std::int64_t count = std::int64_t{rows[member]} * width;
            return std::span(values_of(buffer, count, first), count);
        };
        if (const std::span own = part_of(from, sent_rows, replica_position_); !own.empty()) {
            stream_.copy(part_of(to, received_rows, replica_position_).data(), own.data(), own.size_bytes(),
                         cudaMemcpyDeviceToDevice);
        }
        issue(experts_, [&] {
            ncclResult_t result = ncclSuccess;
            const auto has_failed = [&] { return result != ncclSuccess && result != ncclInProgress; };
            for (int peer = 0; peer < std::ssize(sent_rows) && !has_failed(); ++peer) {
                if (peer == replica_position_) continue;
                if (const std::span out = part_of(from, sent_rows, peer); !out.empty())
                    result = ncclSend(out.data(), out.size(), ncclBfloat16, peer, experts_, stream_.handle());
                if (const std::span in = part_of(to, received_rows, peer); !in.empty() && !has_failed())
                    result = ncclRecv(in.data(), in.size(), ncclBfloat16, peer, experts_, stream_.handle());
            }
            return result;
        });
    }

    void send(const Buffer& values, std::int64_t offset, std::int64_t count) override {
        const Bf16* from = values_of(values, count, offset);
        issue(pipeline_,
              [&] { return ncclSend(from, count, ncclBfloat16, stage_ + 1, pipeline_, stream_.handle()); });
    }

    void receive(Buffer& values, std::int64_t count) override {
        Bf16* to = values_of(values, count);
        issue(pipeline_,
              [&] { return ncclRecv(to, count, ncclBfloat16, stage_ - 1, pipeline_, stream_.handle()); });
    }

    void join_pools(int global_rank, int global_ranks, const ShareBytes& share) override {
        join(both_pools_, share_ids(share, global_rank == 0, 1).front(), global_ranks, global_rank);
    }

    void send_kv(const Buffer& values, std::int64_t count, int global_rank) override {
        const Bf16* from = values_of(values, count);
        issue(both_pools_,
              [&] { return ncclSend(from, count, ncclBfloat16, global_rank, both_pools_, stream_.handle()); });
    }

    void receive_kv(Buffer& values, std::int64_t count, int global_rank) override {
        Bf16* to = values_of(values, count);
        issue(both_pools_,
              [&] { return ncclRecv(to, count, ncclBfloat16, global_rank, both_pools_, stream_.handle()); });
    }

    void poll() override {
        for (ncclComm_t communicator : {pipeline_, tensor_, experts_, both_pools_}) {
            if (communicator != nullptr) is_ready(communicator);
        }
    }

    void abort() override {
        cudaSetDevice(gpu_);  // this is another thread, which would otherwise open GPU 0
        // An abort waits until no graph refers to its communicator.
        stream_.destroy_graphs();
        // In one group, since one's kernel may be queued behind another's.
        ncclGroupStart();
        for (ncclComm_t* communicator : {&pipeline_, &tensor_, &experts_, &both_pools_}) {
            if (*communicator != nullptr) ncclCommAbort(std::exchange(*communicator, nullptr));
        }
        ncclGroupEnd();
    }

private:
    std::vector<ncclUniqueId> share_ids(Communicator members, bool is_first, int count) {
        return share_ids([&](std::string& bytes) { host_links_.broadcast(members, bytes); }, is_first, count);
    }

    std::vector<ncclUniqueId> share_ids(const ShareBytes& share, bool is_first, int count) {
        std::vector<ncclUniqueId> ids(count);
        for (ncclUniqueId& id : ids) {
            if (is_first) check_nccl(ncclGetUniqueId(&id));
        }
        id_bytes_.assign(reinterpret_cast<const char*>(ids.data()), count * sizeof(ncclUniqueId));
        share(id_bytes_);
        std::memcpy(ids.data(), id_bytes_.data(), id_bytes_.size());
        return ids;
    }

    void await(ncclComm_t communicator) const {
        stream_.wait_until([&] {
            std::this_thread::yield();  // to the thread that NCCL starts for the call, which may share this core
            return is_ready(communicator);
        });
    }

    void join(ncclComm_t& communicator, const ncclUniqueId& id, int size, int rank) {
        ncclConfig_t config = NCCL_CONFIG_INITIALIZER;
        config.blocking = 0;
        check_nccl(ncclCommInitRankConfig(&communicator, size, id, rank, &config));
        await(communicator);
    }

    /// Until the communicator is ready again the call may not be on the stream, so nothing else may be queued.
    template <class Call>
    void issue(ncclComm_t communicator, const Call& call) {
        if (stream_.is_replaying()) return;
        check_nccl(ncclGroupStart());
        const ncclResult_t result = call();
        const ncclResult_t group_result = ncclGroupEnd();
        check_nccl(result);
        check_nccl(group_result);
        await(communicator);
    }

    Stream& stream_;
    Links& host_links_;
    Layout layout_;
    int gpu_ = 0;
    int replica_position_;  ///< among the coupled replicas
    int stage_;
    int tp_position_;
    ncclComm_t tensor_ = nullptr;
    ncclComm_t pipeline_ = nullptr;  ///< the ranks at this one's place in every stage
    ncclComm_t experts_ = nullptr;   ///< likewise in every coupled replica
    ncclComm_t both_pools_ = nullptr;
    bool has_connected_experts_ = false;
    std::string id_bytes_;  ///< a member, since an alarm can leave MPI writing to it
};

}  // namespace

std::unique_ptr<Links> make_nccl_links(Stream& stream, const Layout& layout, int rank, Links& host_links) {
    return std::make_unique<NcclLinks>(stream, layout, rank, host_links);
}

}  // namespace rankcast::cuda
