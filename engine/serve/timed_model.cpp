#include "engine/serve/timed_model.hpp"

#include <algorithm>
#include <numeric>
#include <set>

namespace rankcast {

BatchHeader TimedBatch::header() const {
    BatchHeader header{BatchHeader::Kind::serve, sequences * tokens, sequences, 0, sequences};
    const std::int64_t context_tokens = std::int64_t{sequences} * (position + tokens);
    if (tokens == 1) {
        header.decodes = sequences;
        header.full = {.decode_context_tokens = context_tokens, .growing_decodes = sequences};
    } else {
        header.full = {.prefill_context_tokens = context_tokens,
                       .prefill_pairs = std::int64_t{header.tokens} * (2 * position + tokens + 1) / 2};
    }
    return header;
}

TimedModel::TimedModel(const Config& config, Device& device, const DeviceLimits& limits, int cached_tokens)
    : model_(read_model(config)), blocks_(cached_tokens / page_tokens) {
    const RankPlace place{1, 0, assign_ranks({}, model_.layers, {}).stages.front()};
    forward_.emplace(model_, read_numerics(config, model_), place,
                     load_rank_weights(model_, place, *make_dummy_weights(0), device, [] {}), device, limits,
                     std::ssize(blocks_));
    std::iota(blocks_.begin(), blocks_.end(), 0);
    // Memory that was never written is quicker to read: a CPU's pages are all one page of zeros.
    for (int first = 0; first < cached_tokens; first += limits.tokens) {
        begin_in({1, limits.tokens, 0}, std::span(blocks_).subspan(first / page_tokens));
        compute(Kernel::embed);
        for (int layer = 0; layer < model_.layers; ++layer) compute(Kernel::attention, layer);
    }
    begin({limits.sequences, 1, 0});
    compute(Kernel::embed);
    compute_layers();
    compute(Kernel::logits);
    compute(Kernel::sample);
}

void TimedModel::compute_layer(int layer) {
    compute(Kernel::attention, layer);
    if (model_.experts == 0) return compute(Kernel::mlp, layer);
    compute(Kernel::route, layer);
    compute(Kernel::experts, layer);
}

void TimedModel::compute_layers() {
    for (int layer = 0; layer < model_.layers; ++layer) compute_layer(layer);
}

int TimedModel::count_chosen_experts(const TimedBatch& batch) {
    begin(batch);
    compute(Kernel::embed);
    int count = 0;
    std::vector<int> ranking(model_.experts);
    for (int layer = 0; model_.experts > 0 && layer < model_.layers; ++layer) {
        compute_layer(layer);
        const std::vector<float> logits = forward_->download_router_logits();
        std::set<int> chosen;
        for (auto row = logits.begin(); row != logits.end(); row += model_.experts) {
            std::iota(ranking.begin(), ranking.end(), 0);
            std::ranges::stable_sort(ranking, std::greater(), [&](int expert) { return row[expert]; });
            chosen.insert(ranking.begin(), ranking.begin() + model_.experts_per_token);
        }
        count += static_cast<int>(chosen.size());
    }
    return count;
}

void TimedModel::begin_in(const TimedBatch& batch, std::span<const BlockId> blocks) {
    const std::size_t blocks_each = blocks.size() / batch.sequences;
    std::vector<StepSequence> sequences(batch.sequences, {batch.position, batch.tokens, true});
    for (std::size_t index = 0; index < sequences.size(); ++index)
        sequences[index].blocks = blocks.subspan(index * blocks_each, blocks_each);
    std::vector<std::int32_t> token_ids(batch.header().tokens);
    std::iota(token_ids.begin(), token_ids.end(), 0);
    draws_.resize(batch.sequences);
    forward_->begin_step({token_ids, sequences}, draws_);
}

}  // namespace rankcast
