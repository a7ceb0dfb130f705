#include <sched.h>

#include <array>
#include <cfloat>
#include <chrono>
#include <cmath>
#include <system_error>
#include <thread>

#include "engine/cpu/thread_pool.hpp"
#include "tests/engine/cpu/rig.hpp"
#include "tests/support/catch.hpp"

namespace rankcast::testing {
namespace {

using Tokens = std::vector<std::int32_t>;

constexpr std::array dtypes{StoredDtype::bf16, StoredDtype::f16, StoredDtype::f32};

struct Shape {
    int rows;
    int outputs;
    int inputs;
};

/// Both devices round the same inputs, so they differ only in the order of a float32 sum. With terms of random sign
/// below 1, each of its `inputs` roundings is of a partial sum near sqrt(inputs), and they add as a random walk.
float product_tolerance(int inputs) {
    return 2 * FLT_EPSILON * inputs;
}

TEST_CASE("the reference kernels give values worked out by hand") {
    const Rig rig(Precision::float32);
    const MatrixSource matrix = matrix_of({1, 2, 3, 4, 5, 6}, 3, GENERATE(from_range(dtypes)));
    CHECK(rig.matmul({1, -1, 2, 0.5}, matrix, {10, 20, 30}) == Values{9, 19, 29, 13, 28, 43});
    CHECK(rig.embed({12, 9, 10, 13}, matrix, 10) == Values{5, 6, 0, 0, 1, 2, 0, 0});

    // silu(ln 3) = 3/4 ln 3.
    const Values gated = rig.gated_matmul({1}, matrix_of({std::log(3.0F)}, 1, StoredDtype::f32),
                                          matrix_of({4}, 1, StoredDtype::f32));
    CHECK(gated[0] == Approx(3 * std::log(3.0)));
    // The mean square of 3 and 4 is 12.5, and epsilon makes it 16.
    CHECK(rig.add_and_norm({1, 1}, {2, 3}, {2, -1}, 3.5) == Values{3, 4, 1.5, -1});
}

TEST_CASE("bfloat16 rounds inputs to the nearest and to even, and float32 rounds nothing") {
    const Values exact{1 + 0x1p-8F, 1 + 0x3p-8F, -1 - 0x1p-8F - 0x1p-20F};
    const Values rounded{1, 1 + 0x1p-6F, -1 - 0x1p-7F};
    for (const Variant& variant : variants()) {
        CAPTURE(variant.name);
        const Values& expected = variant.precision == Precision::bfloat16 ? rounded : exact;
        for (const Rig& rig : {Rig(variant.precision), Rig(variant, 1)}) {
            CHECK(rig.matmul(exact, matrix_of({1}, 1, StoredDtype::bf16)) == expected);
            CHECK(rig.matmul({1}, matrix_of(exact, 3, StoredDtype::f32)) == expected);
            const Values f16_only{1 + 0x1p-10F, -0x1p-24F};
            CHECK(rig.matmul({1}, matrix_of(f16_only, 2, StoredDtype::f16)) == f16_only);
            CHECK(rig.embed({0}, matrix_of(f16_only, 1, StoredDtype::f16), 0) == f16_only);
        }
    }
}

TEST_CASE("tuned products and embeddings match the reference on ragged shapes") {
    const auto [rows, outputs, inputs] =
        GENERATE(Shape{1, 1, 1}, Shape{7, 33, 17}, Shape{8, 64, 96}, Shape{21, 83, 131});
    const StoredDtype dtype = GENERATE(from_range(dtypes));
    const Values in = random_values(rows * inputs, 1);
    const Values bias = random_values(outputs, 2);
    const MatrixSource matrix = matrix_of(random_values(outputs * inputs, 3), outputs, dtype);
    const Tokens ids{5, 4, outputs + 4, outputs + 5, outputs / 2 + 5};
    const float tolerance = product_tolerance(inputs);
    for (const Variant& variant : variants()) {
        CAPTURE(variant.name, rows, outputs, inputs, dtype);
        const Rig reference(variant.precision);
        const Rig tuned(variant, 2);
        CHECK(largest_difference(tuned.matmul(in, matrix), reference.matmul(in, matrix)) <= tolerance);
        CHECK(largest_difference(tuned.matmul(in, matrix, bias), reference.matmul(in, matrix, bias)) <= tolerance);
        CHECK(tuned.embed(ids, matrix, 5) == reference.embed(ids, matrix, 5));
        for (const StoredDtype up_dtype : dtypes) {
            const MatrixSource up = matrix_of(random_values(outputs * inputs, 4), outputs, up_dtype);
            // Each factor's error is multiplied by the other factor.
            CHECK(largest_difference(tuned.gated_matmul(in, matrix, up), reference.gated_matmul(in, matrix, up)) <=
                  2 * std::sqrt(inputs) * tolerance);
        }
    }
}

TEST_CASE("the gated activation stays finite for huge gates") {
    for (const Variant& variant : variants()) {
        const Values gated = Rig(variant, 1)
                                 .gated_matmul({1}, matrix_of({-4096, 4096}, 2, StoredDtype::bf16),
                                               matrix_of({1, 1}, 2, StoredDtype::bf16));
        CHECK(largest_difference(gated, {0, 4096}) <= FLT_EPSILON);
    }
}

TEST_CASE("a row's product has the same bits in any batch and on any number of threads") {
    // So many inputs that the rows do not fit in one band.
    const auto [rows, outputs, inputs] = Shape{75, 37, 3001};
    const Values in = random_values(rows * inputs, 1);
    const MatrixSource gate = matrix_of(random_values(outputs * inputs, 2), outputs, StoredDtype::bf16);
    const MatrixSource up = matrix_of(random_values(outputs * inputs, 3), outputs, StoredDtype::bf16);
    for (const Variant& variant : variants()) {
        const Rig threaded(variant, 3);
        const Values plain = threaded.matmul(in, gate);
        const Values gated = threaded.gated_matmul(in, gate, up);
        const Rig single(variant, 1);
        for (int first = 0, count = 1; first < rows; first += count, count = std::min(count + 1, rows - first)) {
            CAPTURE(variant.name, first, count);
            const Values part = slice(in, first * inputs, count * inputs);
            CHECK(same_bits(single.matmul(part, gate), slice(plain, first * outputs, count * outputs)));
            CHECK(same_bits(single.gated_matmul(part, gate, up), slice(gated, first * outputs, count * outputs)));
        }
    }
}

TEST_CASE("the tuned norm matches the reference, with the same bits for a row alone") {
    const int width = GENERATE(1, 16, 77);
    const int rows = 37;
    const Values residual = random_values(rows * width, 1);
    const Values delta = random_values(rows * width, 2);
    const Values scale = random_values(width, 3);
    const Rig reference(Precision::float32);
    for (const Variant& variant : variants()) {
        CAPTURE(variant.name, width);
        const Rig tuned(variant, 3);
        for (const Values& added : {delta, Values{}}) {
            CHECK(largest_difference(tuned.add_and_norm(residual, added, scale, 0.01),
                                     reference.add_and_norm(residual, added, scale, 0.01)) <= 16 * FLT_EPSILON);
        }
        const Values together = tuned.add_and_norm(residual, {}, scale, 0.01);
        const Values alone = tuned.add_and_norm(slice(residual, 35 * width, width), {}, scale, 0.01);
        CHECK(same_bits(slice(alone, width, width), slice(together, (rows + 35) * width, width)));
    }
}

TEST_CASE("sampling follows the cumulative probability of the kept tokens") {
    // Ids 1, 3, 0 and 2 have probabilities 1/2, 1/4, 1/8 and 1/8. The second part ends in padding.
    const Values logits{0, std::log(4.0F), 0, std::log(2.0F), 99, 99};
    for (const Rig& rig : {Rig(Precision::float32), Rig(variants().front(), 1)}) {
        const auto choose = [&](const Sampling& sampling, const Values& uniforms) {
            Tokens tokens;
            for (const float uniform : uniforms) tokens.push_back(rig.sample(logits, 2, 4, sampling, {uniform})[0]);
            return tokens;
        };
        CHECK(choose({}, {0.99}) == Tokens{1});
        CHECK(choose({.temperature = 1}, {0, 0.49, 0.51, 0.76, 0.88, 1 - 0x1p-24F}) == Tokens{1, 1, 3, 0, 2, 2});
        CHECK(choose({.temperature = 0.5}, {0.72, 0.73}) == Tokens{1, 3});  // 16/22
        CHECK(choose({.temperature = 1e-42F}, {0.99}) == Tokens{1});
        CHECK(choose({.temperature = 1, .top_k = 2}, {0.66, 0.67, 0.99}) == Tokens{1, 3, 3});
        CHECK(choose({.temperature = 1, .top_p = 0.8}, {0.85, 0.86, 0.99}) == Tokens{3, 0, 0});  // 6/7
        CHECK(choose({.temperature = 1, .top_k = 2, .top_p = 0.6}, {0.99}) == Tokens{1});
    }
}

TEST_CASE("tuned sampling picks the reference's tokens from a split vocabulary with ties") {
    const int rows = 24;
    const int parts = 3;
    const int part_width = 211;
    const int vocabulary = parts * part_width - 7;
    Values logits = random_values(parts * rows * part_width, 1, GENERATE(0.25F, 6.0F, 90.0F));
    for (float& logit : logits) logit = std::round(logit * 128) / 128;
    Values uniforms = random_values(rows, 2);
    for (float& uniform : uniforms) uniform = std::abs(uniform);
    for (const Sampling& sampling : {Sampling{}, Sampling{0.7}, Sampling{40, 1000}, Sampling{1, 1}, Sampling{2, 40},
                                     Sampling{1, 0, 0.9}, Sampling{1.5, 100, 0.55}}) {
        const Tokens expected = Rig(Precision::float32).sample(logits, parts, vocabulary, sampling, uniforms);
        for (const Variant& variant : variants()) {
            CAPTURE(variant.name, sampling.temperature, sampling.top_k, sampling.top_p);
            CHECK(Rig(variant, 2).sample(logits, parts, vocabulary, sampling, uniforms) == expected);
        }
    }
}

TEST_CASE("sampling finds a token among thousands that tie, or that are ruled out") {
    Values logits(5000, -INFINITY);
    std::fill_n(logits.begin() + 1000, 2000, GENERATE(-3e38F, 0.0F, 1e20F));
    for (const Variant& variant : variants()) {
        const Rig rig(variant, 1);
        CHECK(rig.sample(logits, 1, 5000, {1}, {0.2502})[0] == 1500);
        CHECK(rig.sample(logits, 1, 5000, {1, 4000}, {0.9999})[0] == 2999);
        CHECK(rig.sample(logits, 1, 5000, {1, 0, 0.4999}, {0.9999})[0] == 1999);
    }
}

TEST_CASE("logits that are not numbers give no token, or one of the vocabulary") {
    for (const Variant& variant : variants()) {
        const Rig rig(variant, 1);
        for (const int spoiled : {1, 39, 40}) {
            Values logits = random_values(40, 1);
            std::fill_n(logits.begin(), spoiled, NAN);
            const std::int32_t token = rig.sample(logits, 1, 40, {1, 30, 0.9}, {0.5})[0];
            CHECK((token == no_token || (token >= 0 && token < 40)));
        }
    }
}

TEST_CASE("rows are selected and copied within their buffers' bounds") {
    const Rig rig(variants().front(), 1);
    const std::array<BlockId, 1> blocks{0};
    const std::array<StepSequence, 3> sequences{
        {{0, 2, true, 0, blocks}, {3, 1, false, 0, blocks}, {5, 1, true, 0, blocks}}};
    rig->begin_step({Tokens(4), sequences});
    const auto in = rig.buffer({0, 1, 2, 3, 4, 5, 6, 7});
    const auto out = rig->allocate(6);
    rig->select_sample_rows(*in, 2, *out);
    rig->copy(*in, 1, 1, *out, 5);
    CHECK(rig.read(*out, 6) == Values{2, 3, 6, 7, 0, 1});
    CHECK_THROWS_AS(rig->copy(*in, 0, 2, *out, 5), std::logic_error);
    CHECK_THROWS_AS(rig->begin_step({Tokens(Rig::limits.tokens + 1), sequences}), std::logic_error);
}

TEST_CASE("the pool runs every task once, whether its threads spin or sleep") {
    cpu::ThreadPool pool(GENERATE(1, 2, 7), {});
    for (int job = 0; job < 2000; ++job) {
        if (job % 200 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(2));
        std::vector<int> calls(job % 23);
        pool.run(job % 23, [&](int task, int /*thread*/) { ++calls[task]; });
        REQUIRE(calls == std::vector<int>(job % 23, 1));
    }
}

TEST_CASE("sleeping threads wake to work, each on its core") {
    const int core = sched_getcpu();
    std::array<int, 3> allowed_cores{};
    // The caller stays pinned, so it is not the test's own thread.
    std::thread([&] {
        cpu::ThreadPool pool(3, std::array{core, core, core});
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
        std::atomic<int> arrived = 0;
        const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
        pool.run(3, [&](int /*task*/, int thread) {
            cpu_set_t cores;
            sched_getaffinity(0, sizeof cores, &cores);
            allowed_cores[thread] = CPU_ISSET(core, &cores) ? CPU_COUNT(&cores) : 0;
            ++arrived;
            while (arrived < 3 && std::chrono::steady_clock::now() < deadline) std::this_thread::yield();
        });
    }).join();
    CHECK(allowed_cores == std::array{1, 1, 1});
    CHECK_THROWS_AS(make_cpu_device({.threads = 2, .pinned_cores = {core, -1}}), std::system_error);
}

}  // namespace
}  // namespace rankcast::testing
