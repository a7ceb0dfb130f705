#pragma once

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

/// Chooses tokens without sorting the vocabulary. To cut it by rank or by probability, vector passes close in on
/// the logit at the cut, and only the few tokens around that are sorted. A thread needs a sampler of its own.
class Sampler {
public:
    /// Room for this many is mapped at the start, and only what a model uses of it takes RAM.
    static constexpr int max_vocabulary = 1 << 21;

    Sampler();

    std::int32_t choose(const LogitRow& logits, const Sampling& sampling, float uniform);

private:
    struct Candidate {
        float logit;
        std::int32_t id;
    };

    /// The most likely tokens, down to `last_id`.
    struct Prefix {
        Tally tally;
        std::int32_t last_id = 0;
    };

    Candidate most_likely(const LogitRow& logits) const;
    void weigh(const LogitRow& logits, float temperature);
    Tally tally_from(const LogitRow& logits, float least) const;
    std::span<const Candidate> sorted_between(const LogitRow& logits, float least, float limit);

    /// The shortest prefix for which `enough(tally)` holds. It must hold for the whole vocabulary.
    template <class Enough>
    Prefix shortest_prefix(const LogitRow& logits, const Enough& enough);

    RowKernels row_kernels_ = row_kernels();
    float largest_logit_ = 0;
    Tally all_;
    std::shared_ptr<float> weights_;
    std::shared_ptr<Candidate> candidates_;
};

}  // namespace rankcast::cpu
