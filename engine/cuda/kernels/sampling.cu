#include "engine/cuda/kernels/values.cuh"

namespace rankcast::cuda {
namespace {

/// A BF16 logit as a whole number that sorts as it does. NaN sorts above all.
using Key = int;
constexpr Key infinite_key = 0xFF80;
constexpr Key zero_key = 0x8000;

__device__ __forceinline__ Key key_of(float logit) {
    const auto bits = static_cast<int>(__float_as_uint(logit) >> 16);
    const int magnitude = bits & 0x7FFF;
    return bits == magnitude || magnitude > infinite_key - zero_key ? zero_key + magnitude : zero_key - magnitude;
}

__device__ __forceinline__ float logit_of(Key key) {
    return __uint_as_float(static_cast<unsigned>(key >= zero_key ? key - zero_key : 2 * zero_key - key) << 16);
}

/// Some tokens, and the sum of their probabilities before those are normalised.
struct Tally {
    int count;
    float weight;
};

/// The most likely tokens: all above `key`, and the first `ties` at it.
struct Prefix {
    Key key;
    int ties;
    Tally tally;
};

struct SamplerMemory {
    unsigned long long leaders[warp_lanes];
    int counts[warp_lanes];
    float weights[warp_lanes];
    int ties[most_block_threads];
};

/// A block's view of one row. Nothing is sorted: with only 16 bits to a logit, each cut is found by bisection.
/// Every sum is taken in a fixed order, so a seed always gives the same token.
template <int count>
class RowSampler {
public:
    __device__ __forceinline__ explicit RowSampler(const Sample& job)
        : job_(job),
          memory_(shared_memory<SamplerMemory>()),
          coldness_(fminf(log2_e / job.draws[blockIdx.x].sampling.temperature, 3e38F)) {}

    /// Exactly one thread writes the token.
    __device__ __forceinline__ void choose(std::int32_t& token) {
        // The id is inverted, so that the lowest wins among equal logits.
        unsigned long long leader = 0;
        for_each_logit([&](int id, float logit) {
            leader =
                Larger{}(leader, static_cast<unsigned long long>(key_of(logit)) << 32 | ~static_cast<unsigned>(id));
        });
        leader = reduce_block(leader, Larger{}, memory_.leaders);
        top_ = static_cast<Key>(leader >> 32);
        const bool is_finite = top_ < infinite_key && top_ > 2 * zero_key - infinite_key;
        const Sampling sampling = job_.draws[blockIdx.x].sampling;
        if (!is_finite || sampling.temperature == 0) {
            if (thread_index() == 0) token = is_finite ? static_cast<std::int32_t>(~leader) : no_token;
            return;
        }
        Prefix kept{0, 0, tally_from(0)};
        if (sampling.top_k > 0 && sampling.top_k < kept.tally.count)
            kept = shorten(kept, [&](Tally tally) { return tally.count >= sampling.top_k; });
        const float nucleus = sampling.top_p * kept.tally.weight;
        if (sampling.top_p < 1) kept = shorten(kept, [&](Tally tally) { return tally.weight >= nucleus; });
        const float drawn = job_.draws[blockIdx.x].uniform * kept.tally.weight;
        write_last_of(shorten(kept, [&](Tally tally) { return tally.weight > drawn; }), token);
    }

private:
    __device__ __forceinline__ const Bf16* part_with(int id) const {
        return job_.logits + (std::int64_t{id / job_.part_width} * gridDim.x + blockIdx.x) * job_.part_width;
    }

    template <class Visit>
    __device__ __forceinline__ void for_each_logit(const Visit& visit) const {
        for (int first_id = 0; first_id < job_.vocabulary; first_id += job_.part_width) {
            const Bf16* part = part_with(first_id);
            const int width = min(job_.part_width, job_.vocabulary - first_id);
#pragma unroll 4
            for (int column = thread_index() * count; column < width;
                 column += static_cast<int>(blockDim.x) * count) {
                const Floats<count> logits = load<count>(part + column);
#pragma unroll
                for (int index = 0; index < count; ++index) {
                    if (column + index < width) visit(first_id + column + index, logits[index]);
                }
            }
        }
    }

    __device__ __forceinline__ float weight_of(float logit) const {
        return fast_exp2((logit - logit_of(top_)) * coldness_);
    }

    /// Of the tokens at `lowest` or above. The two reductions take turns, so each is the other's barrier.
    __device__ __forceinline__ Tally tally_from(Key lowest) const {
        const float least_logit = logit_of(max(lowest, 2 * zero_key - infinite_key));
        Tally own{0, 0};
        for_each_logit([&](int /*id*/, float logit) {
            if (logit >= least_logit) own = {own.count + 1, own.weight + weight_of(logit)};
        });
        return {reduce_block(own.count, Add{}, memory_.counts), reduce_block(own.weight, Add{}, memory_.weights)};
    }

    /// The shortest prefix of `whole` whose tally is enough, or `whole` if none is.
    template <class IsEnough>
    __device__ __forceinline__ Prefix shorten(const Prefix& whole, const IsEnough& is_enough) const {
        const auto suffices = [&](Tally tally) { return tally.count >= whole.tally.count || is_enough(tally); };
        Key key = whole.key;
        int through_key = whole.tally.count;
        Tally above{0, 0};
        for (Key too_high = top_ + 1; too_high - key > 1;) {
            const Key middle = (key + too_high) / 2;
            const Tally tally = tally_from(middle);
            if (suffices(tally)) {
                key = middle;
                through_key = tally.count;
            } else {
                too_high = middle;
                above = tally;
            }
        }
        const float weight = weight_of(logit_of(key));
        const auto with = [&](int ties) {
            return Tally{above.count + ties, above.weight + static_cast<float>(ties) * weight};
        };
        int ties = through_key - above.count;
        for (int too_few = 0; ties - too_few > 1;) {
            const int middle = (too_few + ties) / 2;
            (suffices(with(middle)) ? ties : too_few) = middle;
        }
        return {key, ties, with(ties)};
    }

    /// Each thread counts the ties in a run of ids, so that they can be numbered in order.
    __device__ __forceinline__ void write_last_of(const Prefix& prefix, std::int32_t& token) const {
        const int run = parts_of(job_.vocabulary, static_cast<int>(blockDim.x));
        const int begin = thread_index() * run;
        const int end = min(begin + run, job_.vocabulary);
        const auto is_tie = [&](int id) {
            return key_of(load<1>(part_with(id) + id % job_.part_width)[0]) == prefix.key;
        };
        int own_ties = 0;
        for (int id = begin; id < end; ++id) own_ties += is_tie(id) ? 1 : 0;
        memory_.ties[thread_index()] = own_ties;
        __syncthreads();
        if (own_ties == 0) return;
        int left = prefix.ties;
        for (int thread = 0; thread < thread_index(); ++thread) left -= memory_.ties[thread];
        for (int id = begin; id < end && left > 0; ++id) {
            if (is_tie(id) && --left == 0) token = id;
        }
    }

    const Sample& job_;
    SamplerMemory& memory_;
    float coldness_;
    Key top_ = 0;
};

template <int count>
__global__ void __launch_bounds__(most_block_threads, 1) sample(const Sample job) {
    follow_previous_kernel();
    RowSampler<count>(job).choose(job.tokens[blockIdx.x]);
}

}  // namespace

cudaError_t launch_sample(const Queue& queue, int rows, const Sample& job) {
    const int threads = threads_for(parts_of(job.part_width, vector_values));
    return job.part_width % vector_values == 0 ? launch<sample<vector_values>>(queue, dim3(rows), threads, job)
                                               : launch<sample<1>>(queue, dim3(rows), threads, job);
}

}  // namespace rankcast::cuda
