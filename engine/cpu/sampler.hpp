#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>

#include "engine/cpu/kernels/rows.hpp"
#include "engine/device/device.hpp"

namespace rankcast::cpu {

/// One row's logits, in parts that lie apart.
struct LogitRow {
    const float* first_part = nullptr;
    std::int64_t part_stride = 0;
    int part_width = 0;
    int vocabulary = 0;

    /// The part that begins at `first_id`, without its padding.
    std::span<const float> part_from(int first_id) const;
};

/// Chooses tokens without sorting the vocabulary. One pass counts and weighs the tokens in bins of logits; a cut by
/// rank or by probability then sorts only the bin that it falls in. A thread needs a sampler of its own.
class Sampler {
public:
    /// Room for this many is mapped at the start, and only what a model uses of it takes RAM.
    static constexpr int max_vocabulary = 1 << 21;

    Sampler();

    std::int32_t choose(const LogitRow& logits, const Sampling& sampling, float uniform);

private:
    static constexpr int bins = 2048;

    struct Candidate {
        float logit;
        std::int32_t id;
    };

    /// Some tokens, and the sum of their probabilities before those are normalised.
    struct Tally {
        int count = 0;
        double weight = 0;
    };

    /// The most likely tokens, down to `last_id`.
    struct Prefix {
        Tally tally;
        std::int32_t last_id = 0;
    };

    Candidate most_likely(const LogitRow& logits) const;
    Tally fill_bins(const LogitRow& logits, float temperature);
    int bin_of(float logit) const;
    std::span<const Candidate> sorted_bin(const LogitRow& logits, int bin);

    /// The shortest prefix for which `enough(tally)` holds. It must hold for the whole vocabulary.
    template <class Enough>
    Prefix shortest_prefix(const LogitRow& logits, const Enough& enough);

    RowKernels row_kernels_ = row_kernels();
    float largest_logit_ = 0;
    std::array<Tally, bins> bins_;
    std::shared_ptr<float> weights_;
    std::shared_ptr<Candidate> candidates_;
};

}  // namespace rankcast::cpu
