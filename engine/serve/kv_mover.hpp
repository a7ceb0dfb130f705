#pragma once

#include <functional>

#include "engine/comm/links.hpp"
#include "engine/core/kv_pieces.hpp"
#include "engine/forward/forward_pass.hpp"
#include "engine/serve/job.hpp"
#include "engine/serve/messages.hpp"

namespace rankcast {

/// A rank's part in moving KV between the pools. In the prefill pool it sends, and in the decode pool it receives.
class KvMover {
public:
    /// `after_part` is called whenever some of the pages have been queued for the device.
    KvMover(const Job& job, int global_rank, ForwardPass& forward, Device& device, Links& links,
            std::function<void()> after_part);

    bool sends() const { return sends_; }
    /// Whether it is inside one of the next two, or was when an alarm ended that.
    bool is_moving() const { return is_moving_; }

    /// NCCL connects two ranks at their first transfer, which is slow and allocates. All ranks call this at
    /// start-up.
    void connect();
    void perform(const KvMove& move);

private:
    void move_piece(const KvPiece& piece, int layer, std::span<const BlockId> pages, int other_replica);

    const Job& job_;
    ForwardPass& forward_;
    Device& device_;
    Links& links_;
    std::function<void()> after_part_;
    bool sends_;
    bool is_moving_ = false;
    Stage stage_;
    std::vector<KvPiece> pieces_;
    std::unique_ptr<Buffer> packed_;
};

/// The values of the buffer through which a rank of `pool` moves KV.
std::int64_t packed_kv_values(const Model& model, const PoolJob& pool);

}  // namespace rankcast
