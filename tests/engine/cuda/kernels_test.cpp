// Holds each GPU kernel against its Eigen reference, on whichever CUDA module lies beside the program: the real
// one, or the doubles. Cases tagged [.large-kernels] would take the doubles too long.
#include <cmath>
#include <numeric>

#include "engine/device/gpu.hpp"
#include "engine/device/number_formats.hpp"
#include "tests/engine/cpu/conversations.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

using Tokens = std::vector<std::int32_t>;

const Rig& gpu() {
    // Never destroyed, since CUDA may have shut down before this program's statics are.
    static const Rig* const rig = new Rig(cuda_module().open(0, [](const std::function<bool()>& is_done) {
        while (!is_done()) {
        }
    }));
    return *rig;
}

const Rig& reference() {
    static const Rig rig(Precision::bfloat16);
    return rig;
}

void prepare_both(const DeviceLimits& limits, const Rotation& rotation = {}) {
    for (const Rig* rig : {&gpu(), &reference()}) (*rig)->prepare(limits, rotation);
}

/// Values that BF16 holds exactly, so that both devices start from the same.
Values random_bf16(int count, unsigned seed, float bound = 1) {
    Values values = random_values(count, seed, bound);
    for (float& value : values) value = float_from_bf16(bf16_from_float(value));
    return values;
}

/// The largest error beyond that of rounding to BF16 so many times. Infinite if a value is NaN.
float error_beyond(int roundings, const Values& actual, const Values& expected) {
    if (std::isinf(largest_difference(actual, expected))) return INFINITY;
    float largest = 0;
    for (std::size_t index = 0; index < actual.size(); ++index)
        largest = std::max(
            largest, std::abs(actual[index] - expected[index]) - roundings * 0x1p-8F * std::abs(expected[index]));
    return largest;
}

void check_products(int rows, int outputs, int inputs, StoredDtype dtype) {
    CAPTURE(rows, outputs, inputs, dtype);
    prepare_both({std::max(rows, 8), 1, 8});
    const Values in = random_bf16(rows * inputs, 1);
    const Values bias = random_bf16(outputs, 2);
    const float bound = 2 / std::sqrt(inputs);
    // F16 holds BF16's values exactly, apart from the very smallest.
    const MatrixSource matrix = matrix_of(random_bf16(outputs * inputs, 3, bound), outputs, dtype);
    const MatrixSource up = matrix_of(random_bf16(outputs * inputs, 4, bound), outputs, dtype);
    CHECK(error_beyond(1, gpu().matmul(in, matrix), reference().matmul(in, matrix)) < 1e-4);
    // Some of cuBLASLt's algorithms round the product, which is below 4, before they add the bias.
    CHECK(error_beyond(1, gpu().matmul(in, matrix, bias), reference().matmul(in, matrix, bias)) < 4 * 0x1p-8);
    CHECK(error_beyond(4, gpu().gated_matmul(in, matrix, up), reference().gated_matmul(in, matrix, up)) < 1e-3);
    const Tokens ids{5, 4, outputs + 4, outputs + 5, outputs / 2 + 5};
    CHECK(error_beyond(1, gpu().embed(ids, matrix, 5), reference().embed(ids, matrix, 5)) == 0);
}

/// A matrix of E4M3 values with scales that differ widely, both as it is stored and widened.
MatrixSource fp8_matrix_of(int outputs, int inputs, bool has_blocks, unsigned seed) {
    const int scales_in_row = has_blocks ? inputs / 128 : 1;
    Values scales = random_values((has_blocks ? outputs / 128 : outputs) * scales_in_row, seed);
    for (float& scale : scales) scale = std::exp2(std::round(3 * scale) - 14);
    Values widened = random_values(outputs * inputs, seed + 1);
    std::vector<std::uint8_t> bits(widened.size());
    for (int index = 0; index < outputs * inputs; ++index) {
        const int row = index / inputs;
        bits[index] = static_cast<std::uint8_t>(std::abs(widened[index]) * 126) + (widened[index] < 0 ? 0x80 : 0);
        widened[index] =
            e4m3_values[bits[index]] * scales[has_blocks ? row / 128 * scales_in_row + index % inputs / 128 : row];
    }
    MatrixSource matrix = matrix_of(widened, outputs, StoredDtype::f32);
    matrix.fp8 = {{has_blocks, scales}, [bits, inputs](int first_row, int count, void* out) {
                      std::copy_n(bits.begin() + first_row * inputs, count * inputs,
                                  static_cast<std::uint8_t*>(out));
                  }};
    return matrix;
}

/// Each run of `group` values is a power of two times values that E4M3 holds, and has the largest of those. So
/// narrowing them loses nothing, and a GPU that widens the weights instead gives the same.
Values narrowable_rows(int count, int group) {
    Values values = random_values(count, 5);
    for (int index = 0; index < count; ++index) {
        const float magnitude = e4m3_values.at(
            index % group == index / group % group ? 126 : static_cast<int>(std::abs(values[index]) * 126));
        values[index] = std::ldexp(std::copysign(magnitude, values[index]), index / group % 3 - 10);
    }
    return values;
}

void check_fp8_products(int rows, int outputs, int inputs, bool has_blocks) {
    CAPTURE(rows, outputs, inputs, has_blocks);
    prepare_both({rows, 1, 8});
    Values in = narrowable_rows(rows * inputs, has_blocks ? 128 : inputs);
    if (rows > 1) std::fill_n(in.begin() + inputs, inputs, 0);
    const MatrixSource matrix = fp8_matrix_of(outputs, inputs, has_blocks, 1);
    const MatrixSource up = fp8_matrix_of(outputs, inputs, has_blocks, 3);
    const Values plain = reference().matmul(in, matrix);
    // Tensor cores keep fewer bits of a sum in FP8 than float32 has.
    const float tolerance = 0x1p-7F * largest_difference(plain, Values(plain.size()));
    CHECK(error_beyond(2, gpu().matmul(in, matrix), plain) < tolerance / 4);
    const Values bias = random_bf16(outputs, 2);
    CHECK(error_beyond(2, gpu().matmul(in, matrix, bias), reference().matmul(in, matrix, bias)) < tolerance);
    const Values gated = reference().gated_matmul(in, matrix, up);
    CHECK(error_beyond(6, gpu().gated_matmul(in, matrix, up), gated) <
          0x1p-7F * largest_difference(gated, Values(gated.size())));
}

/// The GPU also rounds the turned queries and the softmax's weights. The errors that leaves are under half of this.
constexpr float attention_tolerance = 0.02;

void check_attention(const AttentionLayout& layout, const std::vector<int>& lengths, const std::vector<int>& chunks,
                     bool normalises) {
    const int tokens = std::accumulate(lengths.begin(), lengths.end(), page_tokens);
    prepare_both({tokens, static_cast<int>(lengths.size()), tokens}, rotation_for(layout.head_size));
    std::vector<Values> prompts;
    prompts.reserve(lengths.size());
    for (const int length : lengths) prompts.push_back(random_bf16(length * layout.qkv_width(), length, 2));
    const HeadScales scales =
        normalises ? HeadScales{random_bf16(layout.head_size, 1, 2), random_bf16(layout.head_size, 2, 2)}
                   : HeadScales{};
    const std::vector<Values> expected = converse(reference(), layout, prompts, tokens, 1, scales);
    for (const int chunk_tokens : chunks) {
        const std::vector<Values> actual = converse(gpu(), layout, prompts, chunk_tokens, 11, scales);
        for (std::size_t prompt = 0; prompt < prompts.size(); ++prompt) {
            CAPTURE(layout.heads, layout.kv_heads, layout.head_size, layout.window_tokens, chunk_tokens,
                    lengths[prompt]);
            CHECK(error_beyond(1, actual[prompt], expected[prompt]) < attention_tolerance);
        }
    }
}

void check_sampling(int rows, int parts, int part_width, float bound) {
    prepare_both({rows, rows, 1});
    const int vocabulary = parts * part_width - 5;
    const Values logits = random_bf16(parts * rows * part_width, part_width, bound);
    Values uniforms = random_values(rows, 2);
    for (float& uniform : uniforms) uniform = std::abs(uniform);
    // No top-p is a whole number of top-k tokens, which can all tie: rounding would then decide the cut.
    for (const Sampling& sampling : {Sampling{}, Sampling{0.7}, Sampling{40, 1000}, Sampling{1, 1}, Sampling{2, 40},
                                     Sampling{1, 0, 0.9}, Sampling{1.5, 100, 0.555}, Sampling{1e-42F}}) {
        CAPTURE(part_width, bound, sampling.temperature, sampling.top_k, sampling.top_p);
        const Tokens actual = gpu().sample(logits, parts, vocabulary, sampling, uniforms);
        // Sums in float32 may move a draw that lies within a millionth of the line between two tokens.
        const auto drawn_with = [&](float shift) {
            Values shifted = uniforms;
            for (float& uniform : shifted) uniform += shift;
            return reference().sample(logits, parts, vocabulary, sampling, shifted);
        };
        const Tokens below = drawn_with(-1e-6);
        const Tokens above = drawn_with(1e-6);
        for (int row = 0; row < rows; ++row) CHECK(actual[row] == (actual[row] == below[row] ? below : above)[row]);
    }
}

/// Both devices get the same router's logits, so that no near tie can send a row another way. Few values make many
/// true ties, and `favoured` experts draw most rows.
void check_mixture(const Mixture& mixture, const std::vector<int>& row_counts, int favoured = 0) {
    std::vector<ExpertSource> experts;
    experts.reserve(mixture.own_experts);
    for (unsigned seed = 0; std::ssize(experts) < mixture.own_experts; seed += 3) {
        const auto matrix = [&](unsigned own_seed, int rows, int columns) {
            return matrix_of(random_bf16(rows * columns, own_seed, 2 / std::sqrt(columns)), rows,
                             StoredDtype::bf16);
        };
        experts.push_back({matrix(seed, mixture.width, mixture.hidden),
                           matrix(seed + 1, mixture.width, mixture.hidden),
                           matrix(seed + 2, mixture.hidden, mixture.width)});
    }
    const auto outputs_on = [&](const Rig& rig) {
        const std::unique_ptr<ExpertWeights> weights = rig->load_experts(experts);
        const std::unique_ptr<ExpertMixer> mixer = rig->make_expert_mixer(mixture);
        std::vector<Values> outputs;
        outputs.reserve(row_counts.size());
        for (const int rows : row_counts) {
            Values logits = random_values(rows * mixture.experts, rows, 6);
            for (int index = 0; index < std::ssize(logits); ++index)
                logits[index] = std::round(logits[index]) / 4 + (index % mixture.experts < favoured ? 3 : 0);
            const auto in_and_out = rig.buffer(random_bf16(rows * mixture.hidden, rows + 1, 2));
            mixer->mix(*weights, *in_and_out, *rig.buffer(logits), {&rows, 1}, *in_and_out);
            outputs.push_back(rig.read(*in_and_out, rows * mixture.hidden));
        }
        return outputs;
    };
    const std::vector<Values> actual = outputs_on(gpu());
    const std::vector<Values> expected = outputs_on(reference());
    for (std::size_t index = 0; index < row_counts.size(); ++index) {
        CAPTURE(mixture.experts, mixture.first_own_expert, row_counts[index], favoured);
        // The GPU also rounds each expert's gates and outputs.
        CHECK(error_beyond(2, actual[index], expected[index]) < 0.02);
        CHECK(std::ranges::max(expected[index]) > 0.05);
    }
}

TEST_CASE("mixtures of experts match the reference, in every kind of tiling", "[kernels][experts]") {
    // hidden, width, experts, of a token, whether shares are normalised, the first own expert, their count, rows
    check_mixture({24, 16, 6, 2, true, 0, 6, 130}, {1, 2, 3, 64, 65, 130, 9});
    check_mixture({24, 8, 70, 11, false, 0, 70, 5}, {5, 1});
    check_mixture({2056, 8, 5, 3, true, 2, 2, 3}, {3, 2});
    check_mixture({8, 8, 9, 2, true, 0, 4, 150}, {150, 20}, 1);
    check_mixture({8, 8, 2, 2, true, 1, 1, 257}, {257});
}

TEST_CASE("a row of NaNs, as padding may be, spoils no other row of a mixture", "[kernels][experts]") {
    const MatrixSource matrix = matrix_of(random_bf16(64, 1), 8, StoredDtype::bf16);
    const auto weights = gpu()->load_experts(std::vector<ExpertSource>(3, {matrix, matrix, matrix}));
    const auto mixer = gpu()->make_expert_mixer({8, 8, 3, 2, true, 0, 3, 4});
    const auto first_row_beside = [&](float padding) {
        Values rows = random_bf16(8, 2);
        rows.resize(32, padding);
        Values logits{1, 2, 3};
        logits.resize(12, padding);
        const auto out = gpu().output(32);
        mixer->mix(*weights, *gpu().buffer(rows), *gpu().buffer(logits), std::array{1, 1, 1, 1}, *out);
        return gpu().read(*out, 8);
    };
    for (const float padding : {NAN, -NAN, INFINITY})
        CHECK(same_bits(first_row_beside(padding), first_row_beside(0)));
}

TEST_CASE("products, SwiGLU and embeddings match the reference on ragged shapes", "[kernels][products]") {
    check_products(1, 1, 1, StoredDtype::f32);
    check_products(7, 33, 17, StoredDtype::f16);
    check_products(21, 83, 136, StoredDtype::bf16);
    check_products(2, 2056, 24, StoredDtype::bf16);
    check_products(3, 259, 8, StoredDtype::bf16);
}

TEST_CASE("SwiGLU stays finite for huge gates", "[kernels]") {
    prepare_both({1, 1, 1});
    const Values gated = gpu().gated_matmul({1}, matrix_of({-4096, -100, 4096}, 3, StoredDtype::bf16),
                                            matrix_of({1, 1, 1}, 3, StoredDtype::bf16));
    CHECK(largest_difference(gated, {0, 0, 4096}) < 1e-30);
}

TEST_CASE("the fused residual and norm match the reference at every kind of width", "[kernels]") {
    const int width = GENERATE(1, 77, 576, 1031, 8200);
    CAPTURE(width);
    const Values residual = random_bf16(3 * width, 1);
    const Values scale = random_bf16(width, 3);
    for (const Values& delta : {random_bf16(3 * width, 2), Values{}}) {
        CHECK(error_beyond(2, gpu().add_and_norm(residual, delta, scale, 0.01),
                           reference().add_and_norm(residual, delta, scale, 0.01)) < 1e-6);
    }
}

TEST_CASE("each row is sampled in its own way", "[kernels]") {
    // The probabilities are about 0.09, 0.67 and 0.24.
    const Values logits{0, 2, 1, 0, 2, 1, 0, 2, 1, 0, 2, 1};
    const std::vector<Draw> draws{{{1}, 0.99F}, {{0}, 0.99F}, {{1, 2}, 0.99F}, {{1, 0, 0.5F}, 0.99F}};
    CHECK(gpu().sample(logits, 1, 3, draws) == Tokens{0, 1, 2, 1});
}

TEST_CASE("sampling picks the reference's tokens from a split vocabulary with ties", "[kernels]") {
    check_sampling(6, 3, 211, 0.25);
    check_sampling(6, 2, 520, 6);
    check_sampling(3, 1, 40, 90);
}

TEST_CASE("logits that are not finite give no token", "[kernels]") {
    prepare_both({1, 1, 1});
    for (const float spoiled : {NAN, -NAN, INFINITY}) {
        for (const Sampling& sampling : {Sampling{}, Sampling{1, 2, 0.9}})
            CHECK(gpu().sample({1, spoiled, 3}, 1, 3, sampling, {0.5}) == Tokens{no_token});
    }
    CHECK(gpu().sample({-INFINITY, -INFINITY}, 1, 2, {1}, {0.5}) == Tokens{no_token});
    CHECK(gpu().sample({-INFINITY, -0.0F, 0, -INFINITY}, 1, 4, {1}, {1 - 0x1p-24F}) == Tokens{2});
    CHECK(gpu().sample({-1, -0.0F, 0}, 1, 3, {}, {0}) == Tokens{1});
}

TEST_CASE("rows are selected and copied within their buffers' bounds", "[kernels]") {
    prepare_both({4, 3, 16});
    const std::array<BlockId, 1> blocks{0};
    const std::array<StepSequence, 3> sequences{
        {{0, 2, true, 0, blocks}, {3, 1, false, 0, blocks}, {5, 1, true, 0, blocks}}};
    gpu()->begin_step({Tokens(4), sequences});
    const int width = GENERATE(2, 16);
    const Values rows = random_bf16(4 * width, 1);
    const auto out = gpu()->allocate(2 * width);
    gpu()->select_sample_rows(*gpu().buffer(rows), width, *out);
    CHECK(slice(gpu().read(*out, 2 * width), 0, width) == slice(rows, width, width));
    gpu()->copy(*out, width, width, *out, 0);
    CHECK(gpu().read(*out, width) == slice(rows, 3 * width, width));
    CHECK_THROWS_AS(gpu()->copy(*out, 0, 2, *out, 2 * width - 1), std::logic_error);
    CHECK_THROWS_AS(gpu()->begin_step({Tokens(5), sequences}), std::logic_error);
}

TEST_CASE("rows are gathered and summed as the reference does it", "[kernels]") {
    const int width = GENERATE(3, 64, 8200);
    const Values rows = random_bf16(5 * width, 1);
    const auto sums_on = [&](const Rig& rig, const Tokens& picks, int picks_per_row) {
        const auto summer = rig->make_row_summer(9);
        const int count = static_cast<int>(picks.size()) / picks_per_row * width;
        const auto out = rig.output(count);
        summer->set_picks(picks, picks_per_row);
        const auto in = rig.buffer(rows);
        summer->sum(*in, width, *out);
        return rig.read(*out, count);
    };
    CHECK(slice(sums_on(gpu(), {4, 0, 4}, 1), 2 * width, width) == slice(rows, 4 * width, width));
    const Tokens picks{3, -1, 0, -1, -1, -1, 1, 4, 2};
    CHECK(error_beyond(1, sums_on(gpu(), picks, 3), sums_on(reference(), picks, 3)) == 0);
}

TEST_CASE("KV is packed and unpacked as the reference does it", "[kernels]") {
    const AttentionLayout layout{3, 3, GENERATE(8, 136)};
    // Without rotation, both devices store the very values that they are given.
    prepare_both({48, 1, 48}, {std::vector<float>(layout.head_size / 2)});
    const Values qkv = random_bf16(48 * layout.qkv_width(), 1);
    const auto moved_on = [&](const Rig& rig) {
        const std::array<BlockId, 3> blocks{2, 0, 1};
        const std::array<BlockId, 2> from{1, 2};
        const std::array<BlockId, 2> to{0, 1};
        const StepSequence sequence{.tokens = 48, .blocks = blocks};
        const auto cache = rig->allocate_kv_cache(3, layout);
        rig->begin_step({Tokens(48), {&sequence, 1}});
        const auto rows = rig.buffer(qkv);
        rig->rotate_and_store(*rows, nullptr, nullptr, 0, layout, *cache);
        const KvPages all{blocks, 0, 3};
        const auto count = static_cast<int>(all.values(layout.head_size));
        const auto packed = rig.output(count);
        rig->pack_kv(*cache, layout, {from, 1, 2}, *packed);
        rig->unpack_kv(*packed, layout, {to, 0, 2}, *cache);
        rig->pack_kv(*cache, layout, all, *packed);
        return rig.read(*packed, count);
    };
    const Values moved = moved_on(gpu());
    CHECK(moved == moved_on(reference()));
    CHECK(slice(moved, 0, layout.head_size) == slice(qkv, layout.heads * layout.head_size, layout.head_size));
}

TEST_CASE("rotation and prefill attention match the reference, in any chunks and beside decodes", "[kernels]") {
    check_attention({2, 1, 64}, {1, 21, 150}, {150, 37}, false);
    check_attention({2, 2, 8}, {17, 66}, {65}, true);
    check_attention({3, 1, 80, 37}, {131}, {131, 70}, true);
    check_attention({4, 2, 128, 50}, {99}, {99, 45}, false);
    check_attention({1, 1, 128}, {129}, {129}, false);
    check_attention({14, 2, 16, 1}, {19}, {19}, false);
    check_attention({2, 1, 256}, {70}, {69}, true);
    check_attention({1, 1, 136, 20}, {35}, {33}, false);
}

TEST_CASE("decode attention matches the reference, whole or split along the sequence", "[kernels]") {
    check_attention({4, 1, 128}, {70}, {1}, false);
    check_attention({18, 1, 24}, {3, 35}, {1}, true);
    // One long chunk and then a decode: a context of many pages for each warp, in several parts or in one.
    check_attention({2, 1, 64}, {331, 331, 331, 331, 331}, {330}, false);
    check_attention({7, 7, 8, 100}, {201}, {200}, false);
}

TEST_CASE("products in FP8 match the reference, with scales by rows and by blocks", "[kernels][fp8]") {
    check_fp8_products(1, 8, 16, false);
    check_fp8_products(6, 40, 304, false);
    check_fp8_products(2, 8, 8208, false);
    check_fp8_products(5, 256, 384, true);
    check_fp8_products(1, 128, 2176, true);
    // cuBLASLt cannot take these, so they are widened.
    check_fp8_products(3, 12, 24, false);
}

TEST_CASE("the kernels match the reference at the sizes of real models", "[.large-kernels]") {
    for (const bool has_blocks : {false, true}) check_fp8_products(301, 2048, 4096, has_blocks);
    check_products(1, 6144, 4096, StoredDtype::bf16);
    check_products(300, 4096, 1792, StoredDtype::bf16);
    check_sampling(4, 2, 64'128, 8);
    check_sampling(4, 1, 50'257, 8);
    check_attention({8, 2, 128}, {1500, 333, 1}, {1500, 499, 1}, false);
    check_attention({16, 1, 64, 512}, {1100}, {1100, 1}, true);
    check_attention({2, 1, 128}, {4500}, {4499}, false);
    check_attention({8, 2, 256}, {900, 77}, {900, 333, 1}, true);
    check_mixture({512, 256, 128, 8, true, 0, 128, 4200}, {1, 2, 8, 64, 300, 4200});
    check_mixture({2048, 768, 16, 4, false, 4, 6, 200}, {1, 40, 200}, 6);
}

}  // namespace
}  // namespace rankcast::testing
