#include "engine/serve/kv_reads.hpp"

#include <algorithm>
#include <utility>

#include "engine/comm/mpi_world.hpp"

namespace rankcast {

KvReads::KvReads(const Job& job, CallWorker call_worker)
    : job_(job),
      call_worker_(std::move(call_worker)),
      page_bytes_(job.kv_block_bytes(job, job.model.layers) * job.layout().tp / job.pages_in_block()) {}

void KvReads::add(const HandOverOrder& read, const Sequence& held, const Sequence& reserved) {
    const Move fresh{.holder = read.holder, .reader = read.reader, .asked_s = steady_s()};
    Move& move = unstarted_.try_emplace({read.holder, read.reader}, fresh).first->second;
    move.requests.push_back(read.request.id);
    const int pages_in_block = job_.pages_in_block();
    // Not `read.blocks`: an engine counts further blocks for windowed layers, which ours keeps with the others.
    const int first_page =
        std::max(reserved.cacheable_tokens / page_tokens, reserved.table.dropped * pages_in_block);
    for (int page = first_page; page < pages_for(read.request.prompt_tokens); ++page) {
        move.held_pages.push_back(page_in(held.table, page, pages_in_block));
        move.reserved_pages.push_back(page_in(reserved.table, page, pages_in_block));
    }
}

void KvReads::start_new() {
    for (auto& [replicas, move] : std::exchange(unstarted_, {})) {
        call(*job_.prefill, move.holder, {next_number_, move.reader, move.held_pages});
        moves_.emplace(next_number_++, std::move(move));
    }
}

void KvReads::call(const PoolJob& pool, int replica, KvMove side) const {
    const CallMessage message{Call::Kind::step, {.kv_move = std::move(side)}};
    for (const int rank : pool.assignment.driven_ranks)
        call_worker_(pool.assignment.global_rank(replica, rank), message);
}

void KvReads::note_ready_to_send(int number) {
    Move& move = moves_.at(number);
    if (++move.ready_ranks == job_.prefill->layout().replica_ranks())
        call(job_, move.reader, {number, move.holder, move.reserved_pages});
}

std::vector<RequestId> KvReads::note_received(int number) {
    if (++moves_.at(number).finished_ranks < job_.layout().replica_ranks()) return {};
    Move move = std::move(moves_.extract(number).mapped());
    finished_reads_ += std::ssize(move.requests);
    moved_bytes_ += std::ssize(move.reserved_pages) * page_bytes_;
    waited_s_ += static_cast<double>(move.requests.size()) * (steady_s() - move.asked_s);
    return std::move(move.requests);
}

std::vector<std::pair<int, int>> KvReads::holders_awaiting_readers() const {
    std::vector<std::pair<int, int>> replicas;
    for (const auto& [number, move] : moves_) {
        if (move.ready_ranks == job_.prefill->layout().replica_ranks())
            replicas.emplace_back(move.holder, move.reader);
    }
    return replicas;
}

void KvReads::add_figures(RunResult& result) const {
    if (finished_reads_ > 0) result.mean_kv_transfer_s = waited_s_ / static_cast<double>(finished_reads_);
    result.kv_transfer_bytes = moved_bytes_;
}

}  // namespace rankcast
