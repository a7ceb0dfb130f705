#pragma once

#include <optional>
#include <vector>

#include "engine/forward/forward_pass.hpp"
#include "models/load.hpp"

namespace rankcast {

/// Like sequences, each of which computes `tokens` after `position`.
struct TimedBatch {
    int sequences;
    int tokens;
    int position;

    BatchHeader header() const;
};

/// A whole model on one device, with dummy weights and a KV cache that is already full.
class TimedModel {
public:
    /// A batch's sequences share `cached_tokens` equally. It is a multiple of `limits.tokens`.
    TimedModel(const Config& config, Device& device, const DeviceLimits& limits, int cached_tokens);

    const Model& model() const { return model_; }

    void begin(const TimedBatch& batch) { begin_in(batch, blocks_); }
    void compute(Kernel kernel, int layer = 0) { forward_->compute(kernel, layer); }
    void compute_layers();

    /// Runs the batch, and counts the experts that any of its rows chose, over all layers.
    int count_chosen_experts(const TimedBatch& batch);

private:
    void compute_layer(int layer);
    void begin_in(const TimedBatch& batch, std::span<const BlockId> blocks);

    Model model_;
    std::vector<BlockId> blocks_;
    std::vector<Draw> draws_;
    std::optional<ForwardPass> forward_;
};

}  // namespace rankcast
