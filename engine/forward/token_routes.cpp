#include "engine/forward/token_routes.hpp"

#include <algorithm>
#include <numeric>

#include "engine/device/expert_choice.hpp"

namespace rankcast {

TokenRoutes::TokenRoutes(const Model& model, const RankPlace& place, Device& device, const DeviceLimits& limits,
                         const Buffer& rows, Buffer& sums)
    : device_(device),
      rows_(rows),
      sums_(sums),
      hidden_(model.hidden),
      experts_(model.experts),
      experts_per_token_(model.experts_per_token),
      replicas_(place.replicas),
      replica_of_expert_(model.experts, no_replica),
      ranking_(model.experts),
      sent_rows_(place.replicas) {
    RankPlace other = place;
    for (other.replica = 0; other.replica < replicas_; ++other.replica) {
        const Extent own = other.own_experts(model);
        std::fill_n(replica_of_expert_.begin() + own.first, own.count, other.replica);
    }
    const std::int64_t most_sent = std::int64_t{limits.tokens} * std::min(replicas_, experts_per_token_);
    const std::int64_t most_received = std::int64_t{limits.tokens} * replicas_;
    logits_ = device.allocate(std::int64_t{limits.tokens} * experts_);
    sent_ = device.allocate(most_sent * hidden_);
    sent_logits_ = device.allocate(most_sent * experts_);
    received_ = device.allocate(most_received * hidden_);
    received_logits_ = device.allocate(most_received * experts_);
    leaving_ = device.make_row_summer(most_sent);
    returning_ = device.make_row_summer(most_received);
}

void TokenRoutes::route(const Weight& router, int tokens) {
    device_.matmul(rows_, router, nullptr, tokens, *logits_);
    host_logits_.resize(std::int64_t{tokens} * experts_);
    device_.download(*logits_, 0, host_logits_);
    choose_destinations(tokens);
    leaving_->set_picks(leaving_rows_, 1);
    returning_->set_picks(places_, replicas_);
    leaving_->sum(rows_, hidden_, *sent_);
    // A GPU's bits depend on the batch, so a router that ran again there could break a near tie the other way.
    leaving_->sum(*logits_, experts_, *sent_logits_);
}

void TokenRoutes::choose_destinations(int tokens) {
    places_.assign(std::int64_t{tokens} * replicas_, RowSummer::no_row);
    const auto place_of = [&](std::int64_t row, int replica) -> std::int32_t& {
        return places_[row * replicas_ + replica];
    };
    for (std::int64_t row = 0; row < tokens; ++row) {
        for (const int expert : choose_best_experts(&host_logits_[row * experts_], experts_per_token_, ranking_)) {
            if (replica_of_expert_[expert] != no_replica) place_of(row, replica_of_expert_[expert]) = 0;
        }
    }
    leaving_rows_.clear();
    for (int replica = 0; replica < replicas_; ++replica) {
        sent_rows_[replica] = 0;
        for (int row = 0; row < tokens; ++row) {
            if (place_of(row, replica) == RowSummer::no_row) continue;
            place_of(row, replica) = static_cast<std::int32_t>(leaving_rows_.size());
            leaving_rows_.push_back(row);
            ++sent_rows_[replica];
        }
    }
}

std::array<TokenRoutes::Transfer, 2> TokenRoutes::dispatch(std::span<const int> received_rows) {
    received_rows_.assign(received_rows.begin(), received_rows.end());
    return {{{*sent_, sent_rows_, *received_, received_rows_, hidden_},
             {*sent_logits_, sent_rows_, *received_logits_, received_rows_, experts_}}};
}

void TokenRoutes::mix(ExpertMixer& mixer, const ExpertWeights& weights) {
    // With none it mixes a stale row, since a GPU's mixer must be run in the warm-up to plan its products.
    const int rows = std::max(1, std::accumulate(received_rows_.begin(), received_rows_.end(), 0));
    mixer.mix(weights, *received_, *received_logits_, std::span(&rows, 1), *received_);
}

}  // namespace rankcast
