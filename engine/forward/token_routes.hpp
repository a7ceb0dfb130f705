#pragma once

#include <array>
#include <memory>
#include <span>
#include <vector>

#include "engine/forward/rank_weights.hpp"

namespace rankcast {

/// The buffers and tables of an all-to-all exchange. A row goes once to each rank that has any of its experts, with
/// its router's logits, and comes back as their weighted sum. All TP ranks of a replica have its rows, so each
/// serves the ranks that have its own place in the other replicas.
class TokenRoutes {
public:
    /// The replicas' rows follow each other in both buffers.
    struct Transfer {
        const Buffer& source;
        std::span<const int> sent_rows;
        Buffer& target;
        std::span<const int> received_rows;
        int width;
    };

    /// It takes a step's rows from `rows`, and leaves their sums in `sums`.
    TokenRoutes(const Model& model, const RankPlace& place, Device& device, const DeviceLimits& limits,
                const Buffer& rows, Buffer& sums);

    // In this order, for each layer.
    /// It waits for the device, because a transfer's sizes must be known on the host.
    void route(const Weight& router, int tokens);
    std::span<const int> sent_rows() const { return sent_rows_; }
    std::array<Transfer, 2> dispatch(std::span<const int> received_rows);
    void mix(ExpertMixer& mixer, const ExpertWeights& weights);
    Transfer combine() { return {*received_, received_rows_, *sent_, sent_rows_, hidden_}; }
    void sum_returned_rows() { returning_->sum(*sent_, hidden_, sums_); }

private:
    static constexpr int no_replica = -1;

    void choose_destinations(int tokens);

    Device& device_;
    const Buffer& rows_;
    Buffer& sums_;
    int hidden_;
    int experts_;
    int experts_per_token_;
    int replicas_;
    std::vector<int> replica_of_expert_;  ///< `no_replica` for those at another place in the TP group

    std::unique_ptr<Buffer> logits_;
    std::unique_ptr<Buffer> sent_;  ///< and then what comes back for them
    std::unique_ptr<Buffer> sent_logits_;
    std::unique_ptr<Buffer> received_;  ///< and then their sums
    std::unique_ptr<Buffer> received_logits_;
    std::unique_ptr<RowSummer> leaving_;
    std::unique_ptr<RowSummer> returning_;

    std::vector<float> host_logits_;
    std::vector<int> ranking_;
    std::vector<std::int32_t> places_;        ///< [row][replica]: in `sent_`
    std::vector<std::int32_t> leaving_rows_;  ///< by place in `sent_`
    std::vector<int> sent_rows_;
    std::vector<int> received_rows_;
};

}  // namespace rankcast
