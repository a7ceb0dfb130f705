#include "engine/core/kv_pieces.hpp"

#include <algorithm>

namespace rankcast {
namespace {

/// Between two stages that have the same layers. Ranks count within their stages.
std::vector<KvPiece> pieces_by_head(int kv_heads, int holder_tp, int reader_tp) {
    // With more ranks than KV heads, neighbouring ranks have the same one, and share the work of sending it.
    const int copies = std::max(1, holder_tp / kv_heads);
    std::vector<KvPiece> pieces;
    for (int reader = 0; reader < reader_tp; ++reader) {
        for (int own_head = 0; own_head < std::max(1, kv_heads / reader_tp); ++own_head) {
            const int head = reader * kv_heads / reader_tp + own_head;
            const int holder = head * holder_tp / kv_heads + reader % copies;
            if (own_head == 0 || pieces.back().holder != holder) {
                pieces.push_back({.holder = holder,
                                  .reader = reader,
                                  .holder_first_head = head - holder * kv_heads / holder_tp,
                                  .reader_first_head = own_head});
            }
            ++pieces.back().heads;
        }
    }
    return pieces;
}

}  // namespace

std::vector<KvPiece> kv_pieces(int kv_heads, const Assignment& holder, const Assignment& reader) {
    std::vector<KvPiece> pieces;
    for (int to_stage = 0; to_stage < reader.layout.pp; ++to_stage) {
        for (int from_stage = 0; from_stage < holder.layout.pp; ++from_stage) {
            const Stage& to = reader.stages[to_stage];
            const Stage& from = holder.stages[from_stage];
            const int first_layer = std::max(to.first_layer, from.first_layer);
            const int layers = std::min(to.first_layer + to.layers, from.first_layer + from.layers) - first_layer;
            if (layers <= 0) continue;
            for (KvPiece piece : pieces_by_head(kv_heads, holder.layout.tp, reader.layout.tp)) {
                piece.holder += from_stage * holder.layout.tp;
                piece.reader += to_stage * reader.layout.tp;
                piece.first_layer = first_layer;
                piece.layers = layers;
                pieces.push_back(piece);
            }
        }
    }
    return pieces;
}

}  // namespace rankcast
