#include "engine/serve/kv_mover.hpp"

#include <algorithm>

namespace rankcast {

std::int64_t packed_kv_values(const Model& model, const PoolJob& pool) {
    return std::int64_t{KvPages::most_blocks} * Shard(model, pool.layout().split()).kv_heads *
           KvPages::values_in_head(model.head_size);
}

KvMover::KvMover(const Job& job, int global_rank, ForwardPass& forward, Device& device, Links& links,
                 std::function<void()> after_part)
    : job_(job),
      forward_(forward),
      device_(device),
      links_(links),
      after_part_(std::move(after_part)),
      sends_(job.pool_of(global_rank).role == PoolRole::prefill),
      pieces_(kv_pieces(job.model.kv_heads, job.prefill->assignment, job.assignment)),
      packed_(device.allocate(packed_kv_values(job.model, job.pool_of(global_rank)))) {
    const Assignment& own = job.pool_of(global_rank).assignment;
    const int rank = (global_rank - own.first_rank) % own.layout.replica_ranks();
    stage_ = own.stages[own.roles[rank].stage];
    std::erase_if(pieces_, [&](const KvPiece& piece) { return (sends_ ? piece.holder : piece.reader) != rank; });
}

/// Every rank keeps to one order, of holders, then readers, then pieces. So no two can wait for each other.
void KvMover::connect() {
    is_moving_ = true;
    const Assignment& others = sends_ ? job_.assignment : job_.prefill->assignment;
    for (int replica = 0; replica < others.layout.dp; ++replica) {
        for (const KvPiece& piece : pieces_) {
            if (sends_) {
                links_.send_kv(*packed_, 1, others.global_rank(replica, piece.reader));
            } else {
                links_.receive_kv(*packed_, 1, others.global_rank(replica, piece.holder));
            }
        }
        after_part_();
    }
    is_moving_ = false;
}

void KvMover::perform(const KvMove& move) {
    is_moving_ = true;
    for (std::span<const BlockId> left = move.pages; !left.empty();) {
        const std::span<const BlockId> pages = left.first(std::min<std::size_t>(left.size(), KvPages::most_blocks));
        left = left.subspan(pages.size());
        for (int layer = 0; layer < stage_.layers; ++layer) {
            for (const KvPiece& piece : pieces_) {
                if (piece.has_layer(stage_.first_layer + layer))
                    move_piece(piece, layer, pages, move.other_replica);
            }
        }
        after_part_();
    }
    is_moving_ = false;
}

void KvMover::move_piece(const KvPiece& piece, int layer, std::span<const BlockId> pages, int other_replica) {
    const KvPages own{pages, sends_ ? piece.holder_first_head : piece.reader_first_head, piece.heads};
    const std::int64_t values = own.values(job_.model.head_size);
    if (sends_) {
        device_.pack_kv(forward_.kv_cache(layer), forward_.kv_layout(), own, *packed_);
        links_.send_kv(*packed_, values, job_.assignment.global_rank(other_replica, piece.reader));
    } else {
        links_.receive_kv(*packed_, values, job_.prefill->assignment.global_rank(other_replica, piece.holder));
        device_.unpack_kv(*packed_, forward_.kv_layout(), own, forward_.kv_cache(layer));
    }
}

}  // namespace rankcast
