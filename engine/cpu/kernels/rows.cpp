#include "engine/cpu/kernels/rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "engine/cpu/kernels/product.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/kernels/rows.cpp"
#include <hwy/foreach_target.h>

#include "engine/cpu/kernels/vectors.hpp"

HWY_BEFORE_NAMESPACE();
namespace rankcast::cpu::HWY_NAMESPACE {
namespace {

/// A row's last vector may be short. Lanes from `count` on are zero, and their memory is not touched.
HWY_INLINE Floats load_up_to(int count, const float* from) {
    if (HWY_LIKELY(count >= lanes)) return load(from);
    float padded[lanes] = {};
    std::copy_n(from, count, padded);
    return load(padded);
}

HWY_INLINE void store_up_to(int count, Floats values, float* to) {
    if (HWY_LIKELY(count >= lanes)) return store(values, to);
    float padded[lanes];
    store(values, padded);
    std::copy_n(padded, count, to);
}

void add_and_norm(float* residual, const float* delta, const float* scale, float epsilon, int width, float* out) {
    Floats squares = hn::Zero(floats);
    for (int at = 0; at < width; at += lanes) {
        Floats values = load_up_to(width - at, residual + at);
        if (delta != nullptr) {
            values = hn::Add(values, load_up_to(width - at, delta + at));
            store_up_to(width - at, values, residual + at);
        }
        squares = hn::MulAdd(values, values, squares);
    }
    const Floats inverse_rms = broadcast(1 / std::sqrt(sum_of(squares) / width + epsilon));
    for (int at = 0; at < width; at += lanes) {
        const Floats normal = hn::Mul(load_up_to(width - at, residual + at), inverse_rms);
        store_up_to(width - at, hn::Mul(normal, load_up_to(width - at, scale + at)), out + at);
    }
}

void rotate(float* head, const float* cosines, const float* sines, int pairs) {
    for (int at = 0; at < pairs; at += lanes) {
        const int left = pairs - at;
        const Floats cosine = load_up_to(left, cosines + at);
        const Floats sine = load_up_to(left, sines + at);
        const Floats first = load_up_to(left, head + at);
        const Floats second = load_up_to(left, head + pairs + at);
        store_up_to(left, hn::Sub(hn::Mul(first, cosine), hn::Mul(second, sine)), head + at);
        store_up_to(left, hn::Add(hn::Mul(second, cosine), hn::Mul(first, sine)), head + pairs + at);
    }
}

void write_sums(const float* sums, const float* bias, const TileOutput& out) {
    for (int row = 0; row < out.rows; ++row, sums += panel_outputs) {
        for (int at = 0; at < out.columns; at += lanes) {
            Floats values = load(sums + at);
            if (bias != nullptr) values = hn::Add(values, load_up_to(out.columns - at, bias + at));
            store_up_to(out.columns - at, values, out.values + row * out.row_stride + at);
        }
    }
}

void write_gated_sums(const float* sums, const TileOutput& out) {
    for (int row = 0; row < out.rows; ++row, sums += panel_outputs) {
        for (int at = 0; at < out.columns; at += lanes) {
            const Floats gate = load(sums + at);
            const Floats silu = hn::Div(gate, hn::Add(broadcast(1), saturating_exp(hn::Neg(gate))));
            store_up_to(out.columns - at, hn::Mul(silu, load(sums + panel_outputs / 2 + at)),
                        out.values + row * out.row_stride + at);
        }
    }
}

/// Two passes of vectors beat one that carries indices. With NaNs it still gives a valid index.
int argmax(const float* values, int count) {
    const int whole = count - count % lanes;
    Floats maxima = broadcast(-std::numeric_limits<float>::infinity());
    for (int at = 0; at < whole; at += lanes) maxima = hn::Max(load(values + at), maxima);
    float largest = max_of(maxima);
    for (int at = whole; at < count; ++at) largest = std::max(largest, values[at]);

    int at = 0;
    while (at < whole && hn::AllFalse(floats, hn::Eq(load(values + at), broadcast(largest)))) at += lanes;
    while (at < count && values[at] != largest) ++at;
    return at < count ? at : 0;
}

void exponentiate(const float* values, int count, float shift, float factor, float* out) {
    for (int at = 0; at < count; at += lanes) {
        const Floats shifted = hn::Sub(load_up_to(count - at, values + at), broadcast(shift));
        store_up_to(count - at, saturating_exp(hn::Mul(shifted, broadcast(factor))), out + at);
    }
}

void tally_from(const float* logits, const float* weights, int count, float least, Tally& tally) {
    // A long sum in float32 would lose the tail's small weights.
    constexpr int run_values = 64 * lanes;
    const int whole = count - count % lanes;
    for (int first = 0; first < whole; first += run_values) {
        Floats sums = hn::Zero(floats);
        Floats counts = hn::Zero(floats);
        for (int at = first; at < std::min(first + run_values, whole); at += lanes) {
            const auto is_counted = hn::Ge(load(logits + at), broadcast(least));
            sums = hn::Add(sums, hn::IfThenElseZero(is_counted, load(weights + at)));
            counts = hn::Add(counts, hn::IfThenElseZero(is_counted, broadcast(1)));
        }
        tally = {tally.count + static_cast<int>(sum_of(counts)), tally.weight + sum_of(sums)};
    }
    for (int at = whole; at < count; ++at) {
        if (logits[at] >= least) tally = {tally.count + 1, tally.weight + weights[at]};
    }
}

int find_between(const float* values, int count, float least, float limit) {
    int at = 0;
    for (; at + lanes <= count; at += lanes) {
        const Floats some = load(values + at);
        if (!hn::AllFalse(floats, hn::And(hn::Ge(some, broadcast(least)), hn::Lt(some, broadcast(limit))))) break;
    }
    for (; at < count; ++at) {
        if (values[at] >= least && values[at] < limit) break;
    }
    return at;
}

RowKernels list_row_kernels() {
    return {add_and_norm, rotate, write_sums, write_gated_sums, argmax, exponentiate, tally_from, find_between};
}

}  // namespace
}  // namespace rankcast::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace rankcast::cpu {

HWY_EXPORT(list_row_kernels);

RowKernels row_kernels() {
    return HWY_DYNAMIC_DISPATCH(list_row_kernels)();
}

}  // namespace rankcast::cpu
#endif
