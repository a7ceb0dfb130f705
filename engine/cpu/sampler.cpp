#include "engine/cpu/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "engine/cpu/pages.hpp"

namespace rankcast::cpu {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

}  // namespace

std::span<const float> LogitRow::part_from(int first_id) const {
    const std::size_t count = std::min(part_width, vocabulary - first_id);
    return {first_part + first_id / part_width * part_stride, count};
}

Sampler::Sampler()
    : weights_(map_values<float>(max_vocabulary)), candidates_(map_values<Candidate>(max_vocabulary)) {}

Sampler::Candidate Sampler::most_likely(const LogitRow& logits) const {
    Candidate best{-infinity, 0};
    for (int first_id = 0; first_id < logits.vocabulary; first_id += logits.part_width) {
        const std::span<const float> part = logits.part_from(first_id);
        const int index = row_kernels_.argmax(part.data(), std::ssize(part));
        if (part[index] > best.logit) best = {part[index], first_id + index};
    }
    return best;
}

void Sampler::weigh(const LogitRow& logits, float temperature) {
    const float coldness = std::min(1 / temperature, std::numeric_limits<float>::max());  // as 0 x infinity is NaN
    for (int first_id = 0; first_id < logits.vocabulary; first_id += logits.part_width) {
        const std::span<const float> part = logits.part_from(first_id);
        row_kernels_.exponentiate(part.data(), std::ssize(part), largest_logit_, coldness,
                                  weights_.get() + first_id);
    }
    all_ = tally_from(logits, -infinity);
}

Tally Sampler::tally_from(const LogitRow& logits, float least) const {
    Tally tally;
    for (int first_id = 0; first_id < logits.vocabulary; first_id += logits.part_width) {
        const std::span<const float> part = logits.part_from(first_id);
        row_kernels_.tally_from(part.data(), weights_.get() + first_id, std::ssize(part), least, tally);
    }
    return tally;
}

std::span<const Sampler::Candidate> Sampler::sorted_between(const LogitRow& logits, float least, float limit) {
    Candidate* const begin = candidates_.get();
    Candidate* end = begin;
    for (int first_id = 0; first_id < logits.vocabulary; first_id += logits.part_width) {
        const std::span<const float> part = logits.part_from(first_id);
        const auto count = static_cast<int>(part.size());
        for (int at = 0; (at += row_kernels_.find_between(part.data() + at, count - at, least, limit)) < count;
             ++at)
            *end++ = {part[at], first_id + at};
    }
    std::sort(begin, end, [](const Candidate& one, const Candidate& other) {
        return one.logit != other.logit ? one.logit > other.logit : one.id < other.id;
    });
    return {begin, end};
}

template <class Enough>
Sampler::Prefix Sampler::shortest_prefix(const LogitRow& logits, const Enough& enough) {
    constexpr int few_tokens = 96;  // sorting these takes about as long as another pass
    // The tokens from `least` up are enough, and those from `limit` up are not.
    float least = -infinity;
    float limit = infinity;
    int enough_count = all_.count;
    Prefix prefix;
    for (float reach = 4; enough_count - prefix.tally.count > few_tokens; reach *= 2) {
        const float middle =
            least == -infinity ? largest_logit_ - reach : std::midpoint(least, std::min(limit, largest_logit_));
        if (middle <= least || middle >= limit) break;
        if (const Tally tally = tally_from(logits, middle); enough(tally)) {
            least = middle;
            enough_count = tally.count;
        } else {
            limit = middle;
            prefix.tally = tally;
        }
    }
    for (const Candidate& candidate : sorted_between(logits, least, limit)) {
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

    weigh(logits, sampling.temperature);
    Tally kept = all_;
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
