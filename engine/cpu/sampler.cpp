#include "engine/cpu/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/cpu/pages.hpp"

namespace rankcast::cpu {
namespace {

constexpr float bins_per_logit = 32;
constexpr float minus_infinity = -std::numeric_limits<float>::infinity();

}  // namespace

std::span<const float> LogitRow::part_from(int first_id) const {
    const std::size_t count = std::min(part_width, vocabulary - first_id);
    return {first_part + first_id / part_width * part_stride, count};
}

Sampler::Sampler()
    : weights_(map_values<float>(max_vocabulary)), candidates_(map_values<Candidate>(max_vocabulary)) {}

Sampler::Candidate Sampler::most_likely(const LogitRow& logits) const {
    Candidate best{minus_infinity, 0};
    for (int first_id = 0; first_id < logits.vocabulary; first_id += logits.part_width) {
        const std::span<const float> part = logits.part_from(first_id);
        const int index = row_kernels_.argmax(part.data(), std::ssize(part));
        if (part[index] > best.logit) best = {part[index], first_id + index};
    }
    return best;
}

/// The last bin takes everything that is far below the largest logit, and NaN.
int Sampler::bin_of(float logit) const {
    const float distance = std::abs(largest_logit_ - logit) * bins_per_logit;
    return static_cast<int>(distance < bins - 1 ? distance : bins - 1);
}

Sampler::Tally Sampler::fill_bins(const LogitRow& logits, float temperature) {
    bins_.fill({});
    const float coldness = std::min(1 / temperature, std::numeric_limits<float>::max());  // as 0 x infinity is NaN
    for (int first_id = 0; first_id < logits.vocabulary; first_id += logits.part_width) {
        const std::span<const float> part = logits.part_from(first_id);
        float* weights = weights_.get() + first_id;
        row_kernels_.exponentiate(part.data(), std::ssize(part), largest_logit_, coldness, weights);
        for (const float logit : part) {
            Tally& bin = bins_[bin_of(logit)];
            ++bin.count;
            bin.weight += *weights++;
        }
    }
    Tally all{.count = logits.vocabulary};
    for (const Tally& bin : bins_) all.weight += bin.weight;
    return all;
}

std::span<const Sampler::Candidate> Sampler::sorted_bin(const LogitRow& logits, int bin) {
    Candidate* const begin = candidates_.get();
    Candidate* end = begin;
    for (std::int32_t id = 0; id < logits.vocabulary;) {
        for (const float logit : logits.part_from(id)) {
            if (bin_of(logit) == bin) *end++ = {std::max(minus_infinity, logit), id};  // NaN cannot be sorted
            ++id;
        }
    }
    std::sort(begin, end, [](const Candidate& one, const Candidate& other) {
        return one.logit != other.logit ? one.logit > other.logit : one.id < other.id;
    });
    return {begin, end};
}

template <class Enough>
Sampler::Prefix Sampler::shortest_prefix(const LogitRow& logits, const Enough& enough) {
    Prefix prefix;
    int bin = 0;
    for (; bin < bins - 1; ++bin) {
        const Tally with_bin{prefix.tally.count + bins_[bin].count, prefix.tally.weight + bins_[bin].weight};
        if (with_bin.count > 0 && enough(with_bin)) break;
        prefix.tally = with_bin;
    }
    for (const Candidate& candidate : sorted_bin(logits, bin)) {
        prefix = {{prefix.tally.count + 1, prefix.tally.weight + weights_.get()[candidate.id]}, candidate.id};
        if (enough(prefix.tally)) break;
    }
    return prefix;
}

std::int32_t Sampler::choose(const LogitRow& logits, const Sampling& sampling, float uniform) {
    const Candidate best = most_likely(logits);
    if (!std::isfinite(best.logit)) return no_token;
    if (sampling.temperature == 0) return best.id;
    largest_logit_ = best.logit;

    Tally kept = fill_bins(logits, sampling.temperature);
    if (sampling.top_k > 0 && sampling.top_k < kept.count) {
        kept = shortest_prefix(logits, [&](Tally tally) { return tally.count >= sampling.top_k; }).tally;
    }
    if (sampling.top_p < 1) {
        const auto reaches_top_p = [&](Tally tally) {
            return tally.weight >= sampling.top_p * kept.weight || tally.count >= kept.count;
        };
        kept = shortest_prefix(logits, reaches_top_p).tally;
    }
    const auto passes_uniform = [&](Tally tally) {
        return tally.weight > uniform * kept.weight || tally.count >= kept.count;
    };
    return shortest_prefix(logits, passes_uniform).last_id;
}

}  // namespace rankcast::cpu
