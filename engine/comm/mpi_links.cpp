#include <algorithm>
#include <numeric>

#include "engine/comm/mpi_calls.hpp"
#include "engine/core/waits.hpp"

namespace rankcast {
namespace {

/// Sums the ranks' parts into the first. MPI's own reductions add in an order that changes with the size, and so
/// would make a token depend on its batch.
std::span<float> add_up(std::span<float> parts, std::int64_t count) {
    const std::span<float> sum = parts.first(count);
    for (auto part = parts.begin() + count; part != parts.end(); part += count)
        std::transform(sum.begin(), sum.end(), part, sum.begin(), std::plus());
    return sum;
}

/// Each member's values in a buffer that has them with no gaps.
struct MemberValues {
    void assign(std::span<const int> rows, int width) {
        total = std::accumulate(rows.begin(), rows.end(), std::int64_t{0}) * width;
        mpi_count(total);
        counts.resize(rows.size());
        starts.resize(rows.size());
        std::ranges::transform(rows, counts.begin(), [&](int count) { return count * width; });
        std::exclusive_scan(counts.begin(), counts.end(), starts.begin(), 0);
    }

    std::vector<int> counts;
    std::vector<int> starts;
    std::int64_t total = 0;
};

/// Stages values through host memory, so that it serves any device.
class MpiLinks final : public Links {
public:
    MpiLinks(const MpiWorld& world, const Layout& layout, Device& device, int first_rank)
        : world_(world),
          device_(device),
          layout_(layout),
          rank_in_pool_(world.rank() - first_rank),
          rank_in_replica_(rank_in_pool_ % layout.replica_ranks()),
          dp_group_tokens_(layout.dp_group_replicas()),
          announced_rows_(layout.dp_group_replicas()) {
        for (int index = 0; index < communicator_count; ++index) {
            const int first = first_rank + members(static_cast<Communicator>(index)).first;
            check_mpi(MPI_Comm_split(MPI_COMM_WORLD, first, world.rank(), &communicators_.at(index)));
        }
        check_mpi(MPI_Comm_dup(MPI_COMM_WORLD, &both_pools_));
    }

    void barrier(Communicator communicator) override { finish(MPI_Ibarrier(handle(communicator), &request_)); }

    void broadcast(Communicator communicator, std::string& bytes) override {
        broadcast_size_ = mpi_count(bytes.size());
        finish(MPI_Ibcast(&broadcast_size_, 1, MPI_INT, 0, handle(communicator), &request_));
        bytes.resize(broadcast_size_);
        finish(MPI_Ibcast(bytes.data(), broadcast_size_, MPI_BYTE, 0, handle(communicator), &request_));
    }

    void all_reduce(Buffer& values, std::int64_t count) override {
        device_.upload(add_up(gather(Communicator::tensor, values, count), count), values, 0);
    }

    void all_gather(const Buffer& part, std::int64_t count, Buffer& whole) override {
        device_.upload(gather(Communicator::tensor, part, count), whole, 0);
    }

    std::span<const int> agree(int tokens) override {
        std::ranges::fill(dp_group_tokens_, tokens);
        finish(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_INT, dp_group_tokens_.data(), 1, MPI_INT,
                              handle(Communicator::experts), &request_));
        return dp_group_tokens_;
    }

    void dispatch(const Buffer& part, std::int64_t count, Buffer& whole) override {
        device_.upload(gather(Communicator::experts, part, count), whole, 0);
    }

    void combine(const Buffer& whole, std::int64_t count, Buffer& part) override {
        const std::int64_t whole_count = count * layout_.dp_group_replicas();
        const std::span<float> both = staging(2 * whole_count);
        const std::span<float> sent = both.first(whole_count);
        const std::span<float> received = both.last(whole_count);
        device_.download(whole, 0, sent);
        finish(MPI_Ialltoall(sent.data(), mpi_count(count), MPI_FLOAT, received.data(), mpi_count(count), MPI_FLOAT,
                             handle(Communicator::experts), &request_));
        device_.upload(add_up(received, count), part, 0);
    }

    std::span<const int> announce_rows(std::span<const int> sent_rows) override {
        finish(MPI_Ialltoall(sent_rows.data(), 1, MPI_INT, announced_rows_.data(), 1, MPI_INT,
                             handle(Communicator::experts), &request_));
        return announced_rows_;
    }

    void all_to_all(const Buffer& from, std::span<const int> sent_rows, Buffer& to,
                    std::span<const int> received_rows, int width) override {
        sent_.assign(sent_rows, width);
        received_.assign(received_rows, width);
        // MPI's two buffers must have different addresses, even if nothing is sent.
        const std::span<float> both = staging(sent_.total + 1 + received_.total);
        const std::span<float> arriving = both.last(received_.total);
        device_.download(from, 0, both.first(sent_.total));
        finish(MPI_Ialltoallv(both.data(), sent_.counts.data(), sent_.starts.data(), MPI_FLOAT, arriving.data(),
                              received_.counts.data(), received_.starts.data(), MPI_FLOAT,
                              handle(Communicator::experts), &request_));
        device_.upload(arriving, to, 0);
    }

    void send(const Buffer& values, std::int64_t offset, std::int64_t count) override {
        send_on(handle(Communicator::replica), rank_in_replica_ + layout_.tp, values, offset, count);
    }

    void receive(Buffer& values, std::int64_t count) override {
        receive_on(handle(Communicator::replica), rank_in_replica_ - layout_.tp, values, count);
    }

    void send_kv(const Buffer& values, std::int64_t count, int global_rank) override {
        send_on(both_pools_, global_rank, values, 0, count);
    }

    void receive_kv(Buffer& values, std::int64_t count, int global_rank) override {
        receive_on(both_pools_, global_rank, values, count);
    }

private:
    /// A synchronous send, so that MPI's buffering cannot hide a hang that NCCL would show.
    void send_on(MPI_Comm communicator, int peer, const Buffer& values, std::int64_t offset, std::int64_t count) {
        device_.download(values, offset, staging(count));
        finish(MPI_Issend(staging_.data(), mpi_count(count), MPI_FLOAT, peer, 0, communicator, &request_));
    }

    void receive_on(MPI_Comm communicator, int peer, Buffer& values, std::int64_t count) {
        finish(MPI_Irecv(staging(count).data(), mpi_count(count), MPI_FLOAT, peer, 0, communicator, &request_));
        device_.upload(staging(count), values, 0);
    }

    MPI_Comm handle(Communicator communicator) const { return communicators_.at(static_cast<int>(communicator)); }

    RankRange members(Communicator communicator) const { return members_of(communicator, rank_in_pool_, layout_); }

    void finish(int start_status) {
        check_mpi(start_status);
        world_.wait_until([this] { return is_complete(request_); });
    }

    std::span<float> staging(std::int64_t count) {
        if (std::ssize(staging_) < count) staging_.resize(count);
        return std::span(staging_).first(count);
    }

    std::span<float> gather(Communicator communicator, const Buffer& part, std::int64_t count) {
        const RankRange ranks = members(communicator);
        const std::span<float> all = staging(count * ranks.size);
        device_.download(part, 0, all.subspan((rank_in_pool_ - ranks.first) / ranks.stride * count, count));
        finish(MPI_Iallgather(MPI_IN_PLACE, 0, MPI_FLOAT, all.data(), mpi_count(count), MPI_FLOAT,
                              handle(communicator), &request_));
        return all;
    }

    const MpiWorld& world_;
    Device& device_;
    Layout layout_;
    int rank_in_pool_;
    int rank_in_replica_;
    std::array<MPI_Comm, communicator_count> communicators_{};
    MPI_Comm both_pools_ = MPI_COMM_NULL;
    // An alarm can abandon an operation while MPI still writes to it, so its buffers are members.
    MPI_Request request_ = MPI_REQUEST_NULL;
    int broadcast_size_ = 0;
    std::vector<int> dp_group_tokens_;
    std::vector<int> announced_rows_;
    MemberValues sent_;
    MemberValues received_;
    std::vector<float> staging_;
};

}  // namespace

std::unique_ptr<Links> MpiWorld::make_links(const Layout& layout, Device& device, int first_rank) const {
    return std::make_unique<MpiLinks>(*this, layout, device, first_rank);
}

}  // namespace rankcast
