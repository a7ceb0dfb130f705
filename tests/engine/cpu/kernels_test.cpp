#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>
#include <random>

#include "engine/cpu/cpu_device.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

using Values = std::vector<float>;

/// A device, with the same random inputs for the same seed.
class Bench {
public:
    Bench(std::unique_ptr<Device> owned, unsigned seed) : device(std::move(owned)), random_(seed) {}

    int pick(int lowest, int highest) { return std::uniform_int_distribution(lowest, highest)(random_); }

    Values noise(int count) {
        Values values(count);
        for (float& value : values) value = std::uniform_real_distribution<float>(-1, 1)(random_);
        return values;
    }

    std::unique_ptr<Buffer> buffer(const Values& values) const {
        std::unique_ptr<Buffer> made = device->allocate(std::ssize(values));
        device->upload(values, *made, 0);
        return made;
    }

    Values read(const Buffer& from, int count) const {
        Values values(count);
        device->download(from, 0, values);
        return values;
    }

    /// Random signs and fractions, on exponents that keep every format's values below 1.
    MatrixSource matrix(int rows, int columns, StoredDtype dtype) {
        const int size = bytes_per_value(dtype);
        std::vector<char> bytes(rows * columns * size);
        for (std::size_t at = 0; at < bytes.size(); at += size) {
            const std::uint32_t bits = random_();
            const std::uint32_t value = dtype == StoredDtype::f32    ? (bits & 0x80FFFFFF) | 0x3E000000
                                        : dtype == StoredDtype::bf16 ? (bits & 0x80FF) | 0x3E00
                                                                     : (bits & 0x87FF) | 0x3000;
            std::memcpy(&bytes[at], &value, size);
        }
        return {rows, columns, dtype, [=](int first_row, int count, void* out) {
                    std::memcpy(out, &bytes[first_row * columns * size], count * columns * size);
                }};
    }

    std::unique_ptr<Device> device;

private:
    std::mt19937 random_;
};

/// Embedding, norm, and plain, biased and gated products on one ragged shape.
Values dense_results(Bench bench, int most_rows = 1000) {
    const int rows = bench.pick(1, 40);
    const int inputs = bench.pick(1, 150);
    const int outputs = bench.pick(1, 100);
    const auto dtype = static_cast<StoredDtype>(bench.pick(0, 2));
    Device& device = *bench.device;
    device.prepare({rows, 1, rows}, {{1}});
    const auto weight = device.load_matrix(bench.matrix(outputs, inputs, dtype));
    const MatrixSource gate = bench.matrix(outputs, inputs, dtype);
    const auto gated = device.load_gated_matrices(gate, bench.matrix(outputs, inputs, dtype));
    const auto in = bench.buffer(bench.noise(rows * inputs));
    const auto bias = bench.buffer(bench.noise(outputs));
    const auto scale = bench.buffer(bench.noise(inputs));
    std::vector<std::int32_t> tokens(rows);
    for (std::int32_t& token : tokens) token = bench.pick(0, outputs + 10);
    const std::vector<BlockId> blocks{0, 1, 2};

    const int used = std::min(rows, most_rows);
    const StepSequence sequence{0, used, true, 0, blocks};
    device.begin_step({std::span(tokens).first(used), {&sequence, 1}});
    const auto out = device.allocate(rows * std::max(inputs, outputs));
    const auto normed = device.allocate(rows * inputs);
    Values results;
    // With a limit on the rows, only the first is kept: it is the one that every limit computes.
    const auto keep = [&](const Buffer& from, int width) {
        const Values values = bench.read(from, (most_rows < 1000 ? 1 : used) * width);
        results.insert(results.end(), values.begin(), values.end());
    };
    device.matmul(*in, *weight, bias.get(), used, *out);
    keep(*out, outputs);
    device.gated_matmul(*in, *gated, used, *out);
    keep(*out, outputs);
    device.embed(*weight, 5, *out);
    keep(*out, inputs);
    device.add_and_norm(*out, in.get(), *scale, 1e-5F, used, inputs, *normed);
    keep(*normed, inputs);
    return results;
}

/// One sequence's attention, fed in chunks, on blocks in a random order.
Values attention_results(Bench bench, int chunk_tokens) {
    const int kv_heads = bench.pick(1, 3);
    const AttentionLayout layout{kv_heads * bench.pick(1, 6), kv_heads,
                                 std::array{2, 8, 24, 64, 80}.at(bench.pick(0, 4)),
                                 bench.pick(0, 1) * bench.pick(1, 140)};
    const int tokens = bench.pick(1, 160);
    const bool has_norms = bench.pick(0, 1) == 1;
    Device& device = *bench.device;
    device.prepare({tokens, 1, tokens}, {bench.noise(layout.head_size / 2), 1.1F});
    const auto cache = device.allocate_kv_cache(blocks_for(tokens), layout);
    const auto scale = bench.buffer(bench.noise(layout.head_size));
    const Values rows = bench.noise(tokens * layout.qkv_width());
    std::vector<BlockId> blocks(blocks_for(tokens));
    std::iota(blocks.begin(), blocks.end(), 0);
    std::shuffle(blocks.begin(), blocks.end(), std::mt19937(chunk_tokens));

    Values results;
    for (int position = 0; position < tokens; position += chunk_tokens) {
        const int count = std::min(chunk_tokens, tokens - position);
        const int dropped =
            layout.window_tokens == 0 ? 0 : std::max(0, position + 1 - layout.window_tokens) / block_tokens;
        const StepSequence sequence{position, count, true, dropped, std::span(blocks).subspan(dropped)};
        device.begin_step({std::vector<std::int32_t>(count), {&sequence, 1}});
        const auto qkv = bench.buffer(
            {rows.begin() + position * layout.qkv_width(), rows.begin() + (position + count) * layout.qkv_width()});
        const auto out = device.allocate(count * layout.heads * layout.head_size);
        device.rotate_and_store(*qkv, has_norms ? scale.get() : nullptr, has_norms ? scale.get() : nullptr, 1e-5F,
                                layout, *cache);
        device.attend(*qkv, *cache, layout, *out);
        const Values values = bench.read(*out, count * layout.heads * layout.head_size);
        results.insert(results.end(), values.begin(), values.end());
    }
    return results;
}

/// Relative to the value, or to 1 below that. NaN counts as infinitely far.
float largest_difference(const Values& actual, const Values& expected) {
    float largest = 0;
    for (std::size_t index = 0; index < expected.size(); ++index) {
        const float difference =
            std::abs(actual.at(index) - expected[index]) / std::max(1.0F, std::abs(expected[index]));
        largest = std::isnan(difference) ? INFINITY : std::max(largest, difference);
    }
    return largest;
}

std::int32_t sampled(Bench& bench, const Values& logits, int parts, int vocabulary, const Sampling& sampling,
                     float uniform) {
    std::int32_t token = -1;
    bench.device->sample(*bench.buffer(logits), parts, static_cast<int>(logits.size()) / parts, vocabulary,
                         sampling, {&uniform, 1}, {&token, 1});
    return token;
}

}  // namespace

TEST_CASE("tuned kernels match the reference on ragged shapes") {
    const Precision precision = GENERATE(Precision::bfloat16, Precision::float32);
    const InstructionSet instructions = GENERATE(InstructionSet::best, InstructionSet::portable);
    for (unsigned seed = 0; seed < 25; ++seed) {
        INFO("seed " << seed);
        const auto tuned = [&] { return Bench(make_cpu_device({precision, 2, {}, instructions}), seed); };
        const auto reference = [&] { return Bench(make_reference_device(precision), seed); };
        // Both round the same inputs, so products differ only by the order of 150 float additions.
        CHECK(largest_difference(dense_results(tuned()), dense_results(reference())) < 150 * 0x1p-23F);
        // A key that lies on a rounding boundary may fall either way, by one BF16 step.
        CHECK(largest_difference(attention_results(tuned(), 50), attention_results(reference(), 50)) <
              (precision == Precision::float32 ? 1e-5F : 0x1p-8F));
    }
}

TEST_CASE("no bit depends on the batch, the chunks, the blocks or the threads") {
    const Precision precision = GENERATE(Precision::bfloat16, Precision::float32);
    const InstructionSet instructions = GENERATE(InstructionSet::best, InstructionSet::portable);
    for (unsigned seed = 0; seed < 15; ++seed) {
        INFO("seed " << seed);
        const auto tuned = [&](int threads) {
            return Bench(make_cpu_device({precision, threads, {}, instructions}), seed);
        };
        CHECK((dense_results(tuned(1), 1) == dense_results(tuned(3), 999)));
        const Values whole = attention_results(tuned(3), 999);
        CHECK((attention_results(tuned(1), 1) == whole));
        CHECK((attention_results(tuned(2), 37) == whole));
    }
}

TEST_CASE("sampling follows temperature, then top-k, then top-p") {
    Bench bench(GENERATE(true, false) ? make_cpu_device({}) : make_reference_device(Precision::float32), 0);
    // In two parts, with probabilities 0.1, 0.4, 0.2 and 0.3; the last two values are padding.
    const Values logits{std::log(0.1F), std::log(0.4F), std::log(0.2F), std::log(0.3F), 9, 9};
    const auto token = [&](const Sampling& sampling, float uniform) {
        return sampled(bench, logits, 2, 4, sampling, uniform);
    };
    CHECK(token({}, 0.99F) == 1);
    CHECK(std::vector{token({1}, 0.39F), token({1}, 0.41F), token({1}, 0.71F), token({1}, 0.91F)} ==
          std::vector{1, 3, 2, 0});
    CHECK(token({0.5F}, 0.52F) == 1);  // squared, the best has 16 parts in 30
    CHECK(token({1, 2}, 0.99F) == 3);
    CHECK(token({1, 0, 0.75F}, 0.99F) == 2);
    CHECK(token({1, 3, 0.75F}, 0.99F) == 3);  // the best two have 7 parts in 9 of what top-k keeps
    CHECK(sampled(bench, {1, 5, 5, 2}, 2, 4, {}, 0) == 1);
}

TEST_CASE("the tuned sampler picks what the reference picks") {
    Bench tuned(make_cpu_device({}), 0);
    Bench reference(make_reference_device(Precision::float32), 0);
    for (int trial = 0; trial < 200; ++trial) {
        Values logits = tuned.noise(3 * tuned.pick(2, 200));
        for (float& logit : logits) logit = std::round(logit * 60) / 8;  // with ties
        const Sampling sampling{0.1F * static_cast<float>(tuned.pick(0, 20)), tuned.pick(0, 1) * tuned.pick(1, 50),
                                tuned.pick(0, 1) == 0 ? 1 : 0.7F};
        const float uniform = std::abs(tuned.noise(1)[0]);
        const int vocabulary = static_cast<int>(logits.size()) - tuned.pick(0, 3);
        CHECK(sampled(tuned, logits, 3, vocabulary, sampling, uniform) ==
              sampled(reference, logits, 3, vocabulary, sampling, uniform));
    }
}

}  // namespace rankcast::testing
