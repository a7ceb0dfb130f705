#include "engine/forward/fp8_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/device/number_formats.hpp"

namespace rankcast {
namespace {

/// A sign, four bits of exponent with a bias of 7, and three of fraction. It has one NaN and no infinity.
std::array<float, 256> e4m3_values() {
    std::array<float, 256> values{};
    for (int bits = 0; bits < 128; ++bits) {
        const int exponent = bits >> 3;
        const int significand = (bits & 7) + (exponent > 0 ? 8 : 0);
        values.at(bits) =
            bits == 127 ? NAN : std::ldexp(static_cast<float>(significand), std::max(exponent, 1) - 10);
        values.at(bits + 128) = -values.at(bits);
    }
    return values;
}

}  // namespace

Fp8Matrix::Fp8Matrix(const TensorSpec& spec, const std::byte* values, const SafetensorsFile::Tensor& scales,
                     const Quantization& format, const std::string& place)
    : values_(values),
      columns_(spec.columns),
      scales_(scales.data),
      block_rows_(spec.rows),
      block_columns_(spec.columns) {
    const std::optional<StoredDtype> dtype = scales.plain_dtype();
    if (!dtype)
        throw InputError(place, "its scales' dtype is " + in_quotes(scales.dtype),
                         "use a checkpoint with scales in F32, BF16 or F16");
    scale_dtype_ = *dtype;
    const auto has_shape = [&](std::initializer_list<int> sides) {
        return std::ranges::equal(scales.shape, sides,
                                  [](std::uint64_t own, int side) { return std::cmp_equal(own, side); });
    };
    if (format.group_outputs > 0 && format.group_inputs > 0 &&
        has_shape({divide_rounding_up(spec.rows, format.group_outputs),
                   divide_rounding_up(spec.columns, format.group_inputs)})) {
        block_rows_ = format.group_outputs;
        block_columns_ = format.group_inputs;
    } else if (has_shape({spec.rows}) || has_shape({spec.rows, 1})) {
        block_rows_ = 1;
    } else if (!has_shape({}) && !has_shape({1}) && !has_shape({1, 1})) {
        throw InputError(
            place,
            fmt::format(
                "its scales' shape [{}] is not one for the matrix, each row or each of config.json's blocks",
                fmt::join(scales.shape, ", ")),
            "use the config.json and the weights of one and the same model");
    }
}

void Fp8Matrix::widen(Extent rows, Extent columns, std::byte* out) const {
    static const std::array<float, 256> floats = e4m3_values();
    const std::int64_t row_blocks = divide_rounding_up(columns_, block_columns_);
    for (std::int64_t row = rows.first; row < rows.first + rows.count; ++row) {
        for (int column = columns.first; column < columns.first + columns.count; ++column, out += sizeof(float)) {
            const std::int64_t block = row / block_rows_ * row_blocks + column / block_columns_;
            const float value = floats[std::to_integer<std::size_t>(values_[row * columns_ + column])] *
                                read_value(scales_ + block * bytes_per_value(scale_dtype_), scale_dtype_);
            std::memcpy(out, &value, sizeof value);
        }
    }
}

}  // namespace rankcast
