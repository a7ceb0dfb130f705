#pragma once

#include <type_traits>

#include "engine/cuda/kernels/pages.cuh"

/// What prefill and decode attention share. `size` is the head size rounded up to 64, 128 or 256; the rest is
/// zeros.
namespace rankcast::cuda {

/// The side of a tensor-core fragment.
inline constexpr int page_rows = 16;
static_assert(page_rows == page_tokens);

template <class Launch>
cudaError_t with_rounded_head_size(const AttentionLayout& layout, const Launch& launch_with) {
    if (layout.head_size <= 64) return launch_with(std::integral_constant<int, 64>());
    if (layout.head_size <= 128) return launch_with(std::integral_constant<int, 128>());
    return launch_with(std::integral_constant<int, largest_head_size>());
}

/// A page in shared memory. The padding puts eight rows, which are loaded together, in different banks.
template <int size>
struct alignas(16) Page {
    Bf16 values[page_rows][size + vector_values];
};

/// A warp starts to copy rows [`begin`, `end`) of `from`. The others become zeros: the cache is never cleared, and
/// a weight of zero would not hide a NaN there.
template <int size>
__device__ __forceinline__ void fetch_page(Page<size>& page, const Bf16* from, int stride, int head_size, int begin,
                                           int end) {
    constexpr int row_lanes = size / vector_values;
    const int column = lane_index() % row_lanes * vector_values;
#pragma unroll
    for (int first_row = 0; first_row < page_rows; first_row += warp_lanes / row_lanes) {
        const int row = first_row + lane_index() / row_lanes;
        const bool is_real = row >= begin && row < end && column < head_size;
        start_copy(&page.values[row][column], from + (is_real ? row * stride + column : 0), is_real);
    }
}

/// A lane's share of the scores of 16 queries against some pages of keys: [half of a page][place]. In a fragment a
/// lane has two neighbouring columns of one row, and the same of the row eight below.
template <int pages>
struct Scores {
    float values[2 * pages][4];

    static __device__ __forceinline__ int row_at(int place) { return lane_index() / 4 + place / 2 * 8; }
    static __device__ __forceinline__ int column_at(int half, int place) {
        return half * 8 + lane_index() % 4 * 2 + place % 2;
    }

    template <class IsSeen>
    __device__ __forceinline__ void hide_unless(const IsSeen& is_seen) {
#pragma unroll
        for (int half = 0; half < 2 * pages; ++half) {
#pragma unroll
            for (int place = 0; place < 4; ++place) {
                if (!is_seen(row_at(place), column_at(half, place))) values[half][place] = -INFINITY;
            }
        }
    }
};

/// One warp's online softmax for 16 queries, in registers.
template <int size>
class WarpAttention {
public:
    /// `queries` must stay as they are.
    __device__ __forceinline__ WarpAttention(const Page<size>& queries, int head_size)
        : query_page_(queries), scale_(log2_e * rsqrtf(static_cast<float>(head_size))) {
#pragma unroll
        for (int slice = 0; slice < held_slices; ++slice)
            load_matrices(queries_[slice], down_then_across(queries, slice));
    }

    template <int pages>
    __device__ __forceinline__ Scores<pages> score(const Page<size>* keys) const {
        Scores<pages> scores{};
        const int row = lane_index() % 8 + lane_index() / 16 * 8;
        const int column = lane_index() / 8 % 2 * 8;
#pragma unroll
        for (int slice = 0; slice < slices; ++slice) {
            std::uint32_t queries[4];
            if (slice < held_slices) {
#pragma unroll
                for (int pair = 0; pair < 4; ++pair) queries[pair] = queries_[slice][pair];
            } else {
                load_matrices(queries, down_then_across(query_page_, slice));
            }
#pragma unroll
            for (int page = 0; page < pages; ++page) {
                std::uint32_t pairs[4];
                load_matrices(pairs, &keys[page].values[row][slice * page_rows + column]);
                multiply_add(scores.values[2 * page], queries, pairs[0], pairs[1]);
                multiply_add(scores.values[2 * page + 1], queries, pairs[2], pairs[3]);
            }
        }
        return scores;
    }

    /// Turns scores into weights, and rescales the sums so far to the new largest score.
    template <int pages>
    __device__ __forceinline__ void weigh(Scores<pages>& scores) {
#pragma unroll
        for (int lower = 0; lower < 2; ++lower) {
            float top = -INFINITY;
#pragma unroll
            for (const auto& half : scores.values) top = fmaxf(top, fmaxf(half[2 * lower], half[2 * lower + 1]));
            top = fmaxf(tops_[lower], reduce_lanes<4>(top, Larger{}) * scale_);
            const float shrink = fast_exp2(tops_[lower] - top);
            tops_[lower] = top;
            totals_[lower] *= shrink;
#pragma unroll
            for (int place = 2 * lower; place < 2 * lower + 2; ++place) {
#pragma unroll
                for (auto& half : scores.values) {
                    half[place] = fast_exp2(half[place] * scale_ - top);
                    totals_[lower] += half[place];
                }
#pragma unroll
                for (auto& half : sums_) half[place] *= shrink;
            }
        }
    }

    template <int pages>
    __device__ __forceinline__ void add(const Scores<pages>& weights, const Page<size>* values) {
#pragma unroll
        for (int page = 0; page < pages; ++page) {
            // Two fragments of sums, side by side, are laid out as one left operand is.
            const auto& left = weights.values[2 * page];
            const auto& right = weights.values[2 * page + 1];
            const std::uint32_t packed[4] = {pack_pair(left[0], left[1]), pack_pair(left[2], left[3]),
                                             pack_pair(right[0], right[1]), pack_pair(right[2], right[3])};
#pragma unroll
            for (int slice = 0; slice < slices; ++slice) {
                std::uint32_t pairs[4];
                load_transposed_matrices(pairs, down_then_across(values[page], slice));
                multiply_add(sums_[2 * slice], packed, pairs[0], pairs[1]);
                multiply_add(sums_[2 * slice + 1], packed, pairs[2], pairs[3]);
            }
        }
    }

    /// Calls `take_pair(row, column, value, next_value)` for this lane's share of the weighted means, and
    /// `take_weight(row, log2 of its total weight)` once for each row. A row that saw nothing has no weight.
    template <class TakePair, class TakeWeight>
    __device__ __forceinline__ void finish(const TakePair& take_pair, const TakeWeight& take_weight) const {
#pragma unroll
        for (int lower = 0; lower < 2; ++lower) {
            const int row = Scores<1>::row_at(2 * lower);
            const float total = fmaxf(reduce_lanes<4>(totals_[lower], Add{}), 1e-30F);
            const float inverse = __fdividef(1, total);
#pragma unroll
            for (int half = 0; half < 2 * slices; ++half) {
                take_pair(row, Scores<1>::column_at(half, 0), sums_[half][2 * lower] * inverse,
                          sums_[half][2 * lower + 1] * inverse);
            }
            if (lane_index() % 4 == 0) take_weight(row, tops_[lower] + log2f(total));
        }
    }

private:
    static constexpr int slices = size / page_rows;
    /// The sums of the largest heads leave few registers, so their other queries are read again each time.
    static constexpr int held_slices = size == largest_head_size ? 1 : slices;
    /// Finite, since a row may see no key in a page, and infinity less infinity is NaN.
    static constexpr float no_score = -1e30F;

    /// This lane's row of a 16 x 16 slice whose quarters go in the order of a left operand's.
    static __device__ __forceinline__ const Bf16* down_then_across(const Page<size>& page, int slice) {
        return &page.values[lane_index() % page_rows][slice * page_rows + lane_index() / page_rows * 8];
    }

    const Page<size>& query_page_;
    float scale_;
    std::uint32_t queries_[held_slices][4];
    float sums_[2 * slices][4] = {};
    float tops_[2] = {no_score, no_score};
    float totals_[2] = {};
};

}  // namespace rankcast::cuda
