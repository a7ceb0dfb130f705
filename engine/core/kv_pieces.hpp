#pragma once

#include <vector>

#include "engine/core/assignment.hpp"

namespace rankcast {

/// The part of a sequence's KV that one rank of a decode replica takes from one of a prefill replica.
struct KvPiece {
    int holder = 0;  ///< a rank within its replica, as is the next
    int reader = 0;
    int first_layer = 0;  ///< of the model
    int layers = 0;
    int holder_first_head = 0;  ///< among that rank's own KV heads, as is the next
    int reader_first_head = 0;
    int heads = 0;

    bool has_layer(int layer) const { return layer >= first_layer && layer < first_layer + layers; }
};

/// Every rank of `reader` gets each of its heads of each of its layers once. Ranks that go through the layers, and
/// through each layer's pieces in this order, cannot wait for each other in a cycle.
std::vector<KvPiece> kv_pieces(int kv_heads, const Assignment& holder, const Assignment& reader);

}  // namespace rankcast
