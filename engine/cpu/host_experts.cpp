#include <algorithm>
#include <cmath>

#include "engine/cpu/host_device.hpp"
#include "engine/device/expert_choice.hpp"

namespace rankcast::cpu {
namespace {

struct HostExpert {
    std::unique_ptr<Weight> gate_and_up;
    std::unique_ptr<Weight> down;
};

struct HostExperts final : ExpertWeights {
    std::vector<HostExpert> experts;
};

/// It sums a row's outputs in the order of the experts, so that no bit depends on the batch.
class HostMixer final : public ExpertMixer {
public:
    HostMixer(const Mixture& mixture, Device& device)
        : mixture_(mixture),
          device_(device),
          hidden_(mixture.hidden),
          expert_rows_(device.allocate(mixture.most_rows * hidden_)),
          activations_(device.allocate(std::int64_t{mixture.most_rows} * mixture.width)),
          ranking_(mixture.experts),
          tokens_by_expert_(mixture.own_experts) {}

    void mix(const ExpertWeights& weights, const Buffer& in, const Buffer& router_logits,
             std::span<const int> replica_rows, Buffer& out) override {
        const std::int64_t block_rows = std::ranges::max(replica_rows);
        const std::int64_t rows = block_rows * std::ssize(replica_rows);
        const float* logits = values_of(router_logits, rows, mixture_.experts);
        for (std::vector<RoutedToken>& tokens : tokens_by_expert_) tokens.clear();
        for (int replica = 0; replica < std::ssize(replica_rows); ++replica) {
            for (std::int64_t row = replica * block_rows; row < replica * block_rows + replica_rows[replica]; ++row)
                choose_experts(row, logits + row * mixture_.experts);
        }
        sums_.assign(rows * hidden_, 0);
        const std::vector<HostExpert>& experts = static_cast<const HostExperts&>(weights).experts;
        for (std::size_t expert = 0; expert < experts.size(); ++expert) {
            if (!tokens_by_expert_[expert].empty()) add_expert(experts[expert], in, tokens_by_expert_[expert]);
        }
        device_.upload(sums_, out, 0);
    }

private:
    struct RoutedToken {
        std::int64_t row = 0;
        float share = 0;
    };

    void choose_experts(std::int64_t row, const float* logits) {
        const std::span<const int> chosen = choose_best_experts(logits, mixture_.experts_per_token, ranking_);
        const auto odds = [&](int expert) { return std::exp(logits[expert] - logits[ranking_.front()]); };
        float total_odds = 0;
        for (const int expert : mixture_.normalizes_shares ? chosen : std::span<const int>(ranking_))
            total_odds += odds(expert);
        for (const int expert : chosen) {
            const int own = expert - mixture_.first_own_expert;
            if (own >= 0 && own < mixture_.own_experts)
                tokens_by_expert_[own].push_back({row, odds(expert) / total_odds});
        }
    }

    void add_expert(const HostExpert& expert, const Buffer& in, std::span<const RoutedToken> tokens) {
        const auto rows = static_cast<int>(tokens.size());
        for (int row = 0; row < rows; ++row)
            device_.copy(in, tokens[row].row * hidden_, hidden_, *expert_rows_, row * hidden_);
        device_.gated_matmul(*expert_rows_, *expert.gate_and_up, rows, *activations_);
        device_.matmul(*activations_, *expert.down, nullptr, rows, *expert_rows_);
        const float* outputs = values_of(*expert_rows_, rows, hidden_);
        for (const RoutedToken& token : tokens) {
            const auto sum = sums_.begin() + token.row * hidden_;
            std::transform(outputs, outputs + hidden_, sum, sum,
                           [&](float output, float so_far) { return so_far + token.share * output; });
            outputs += hidden_;
        }
    }

    Mixture mixture_;
    Device& device_;
    std::int64_t hidden_;
    std::unique_ptr<Buffer> expert_rows_;  ///< one expert's rows, on their way in and then out
    std::unique_ptr<Buffer> activations_;
    std::vector<int> ranking_;
    std::vector<std::vector<RoutedToken>> tokens_by_expert_;  ///< by expert, counted from this rank's first
    std::vector<float> sums_;
};

}  // namespace

std::unique_ptr<ExpertWeights> HostDevice::load_experts(std::span<const ExpertSource> experts) {
    auto weights = std::make_unique<HostExperts>();
    weights->experts.reserve(experts.size());
    for (const ExpertSource& expert : experts)
        weights->experts.push_back({load_gated_matrices(expert.gate, expert.up), load_matrix(expert.down)});
    return weights;
}

std::unique_ptr<ExpertMixer> HostDevice::make_expert_mixer(const Mixture& mixture) {
    return std::make_unique<HostMixer>(mixture, *this);
}

}  // namespace rankcast::cpu
