#include "tests/engine/cpu/rig.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>

namespace rankcast::testing {
namespace {

std::uint16_t truncate_to_f16(float value) {
    const unsigned sign = std::signbit(value) ? 0x8000 : 0;
    if (std::abs(value) < 0x1p-14F) return sign | static_cast<unsigned>(std::abs(value) * 0x1p24F);
    return sign | ((std::bit_cast<std::uint32_t>(std::abs(value)) >> 13) - (112 << 10));
}

}  // namespace

Values random_values(int count, unsigned seed, float bound) {
    std::minstd_rand engine(seed * 7919 + 1);
    Values values(count);
    for (float& value : values) value = (engine() * 0x1p-30 - 1) * bound;
    return values;
}

Values slice(const Values& values, int first, int count) {
    return {values.begin() + first, values.begin() + first + count};
}

float largest_difference(const Values& one, const Values& other) {
    if (one.size() != other.size()) return INFINITY;
    float largest = 0;
    for (std::size_t index = 0; index < one.size(); ++index) {
        const float difference = std::abs(one[index] - other[index]);
        if (std::isnan(difference)) return INFINITY;
        largest = std::max(largest, difference);
    }
    return largest;
}

bool same_bits(const Values& one, const Values& other) {
    return largest_difference(one, other) == 0 &&
           std::memcmp(one.data(), other.data(), one.size() * sizeof(float)) == 0;
}

MatrixSource matrix_of(const Values& values, int rows, StoredDtype dtype) {
    const int value_bytes = bytes_per_value(dtype);
    std::vector<std::byte> bytes(values.size() * value_bytes);
    for (std::size_t index = 0; index < values.size(); ++index) {
        auto bits = std::bit_cast<std::uint32_t>(values[index]);
        if (dtype == StoredDtype::bf16) bits >>= 16;
        if (dtype == StoredDtype::f16) bits = truncate_to_f16(values[index]);
        std::memcpy(&bytes[index * value_bytes], &bits, value_bytes);
    }
    const int columns = static_cast<int>(values.size()) / rows;
    return {rows, columns, dtype, [bytes, row_bytes = columns * value_bytes](int first_row, int count, void* out) {
                std::memcpy(out, &bytes[first_row * row_bytes], count * row_bytes);
            }};
}

std::vector<Variant> variants() {
    hwy::SetSupportedTargetsForTest(0);
    const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
    std::vector<Variant> all{{Precision::bfloat16, InstructionSet::best, targets.front(), "bfloat16, best"}};
    for (const std::int64_t target : targets) {
        const std::string name = hwy::TargetName(target);
        all.push_back({Precision::bfloat16, InstructionSet::portable, target, "bfloat16, " + name});
        all.push_back({Precision::float32, InstructionSet::portable, target, "float32, " + name});
    }
    return all;
}

Rig::Rig(const Variant& variant, int threads) {
    hwy::SetSupportedTargetsForTest(variant.highway_target);
    device_ =
        make_cpu_device({.precision = variant.precision, .threads = threads, .instructions = variant.instructions});
    device_->prepare(limits, {});
}

Rig::Rig(Precision precision) : Rig(make_reference_device(precision)) {}

Rig::Rig(std::unique_ptr<Device> device) : device_(std::move(device)) {
    device_->prepare(limits, {});
}

std::unique_ptr<Buffer> Rig::buffer(const Values& values) const {
    std::unique_ptr<Buffer> made = device_->allocate(std::ssize(values));
    device_->upload(values, *made, 0);
    return made;
}

std::unique_ptr<Buffer> Rig::output(int count) const {
    return buffer(Values(count, std::numeric_limits<float>::quiet_NaN()));
}

Values Rig::read(const Buffer& buffer, int count) const {
    Values values(count);
    device_->download(buffer, 0, values);
    return values;
}

Values Rig::matmul(const Values& in, const MatrixSource& matrix, const Values& bias) const {
    const int rows = static_cast<int>(in.size()) / matrix.columns;
    const auto out = output(rows * matrix.rows);
    device_->matmul(*buffer(in), *device_->load_matrix(matrix), bias.empty() ? nullptr : buffer(bias).get(), rows,
                    *out);
    return read(*out, rows * matrix.rows);
}

Values Rig::gated_matmul(const Values& in, const MatrixSource& gate, const MatrixSource& up) const {
    const int rows = static_cast<int>(in.size()) / gate.columns;
    const auto out = output(rows * gate.rows);
    device_->gated_matmul(*buffer(in), *device_->load_gated_matrices(gate, up), rows, *out);
    return read(*out, rows * gate.rows);
}

Values Rig::add_and_norm(const Values& residual, const Values& delta, const Values& scale, float epsilon) const {
    const int count = static_cast<int>(residual.size());
    const int width = static_cast<int>(scale.size());
    const auto sum = buffer(residual);
    const auto out = delta.empty() ? output(count) : buffer(delta);
    device_->add_and_norm(*sum, delta.empty() ? nullptr : out.get(), *buffer(scale), epsilon, count / width, width,
                          *out);
    Values both = read(*sum, count);
    for (const float value : read(*out, count)) both.push_back(value);
    return both;
}

Values Rig::embed(const std::vector<std::int32_t>& ids, const MatrixSource& table, int first_token) const {
    const int rows = static_cast<int>(ids.size());
    const std::vector<BlockId> blocks(pages_for(rows));
    const StepSequence sequence{.tokens = rows, .blocks = blocks};
    device_->begin_step({ids, {&sequence, 1}});
    const auto out = output(rows * table.columns);
    device_->embed(*device_->load_matrix(table), first_token, *out);
    return read(*out, rows * table.columns);
}

std::vector<std::int32_t> Rig::sample(const Values& logits, int parts, int vocabulary, const Sampling& sampling,
                                      const Values& uniforms) const {
    std::vector<Draw> draws;
    for (const float uniform : uniforms) draws.push_back({sampling, uniform});
    return sample(logits, parts, vocabulary, draws);
}

std::vector<std::int32_t> Rig::sample(const Values& logits, int parts, int vocabulary,
                                      std::span<const Draw> draws) const {
    std::vector<std::int32_t> tokens(draws.size(), -1);
    const int part_width = static_cast<int>(logits.size() / draws.size()) / parts;
    device_->sample(*buffer(logits), parts, part_width, vocabulary, draws, tokens);
    return tokens;
}

}  // namespace rankcast::testing
