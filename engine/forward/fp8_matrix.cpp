#include "engine/forward/fp8_matrix.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "engine/device/number_formats.hpp"

namespace rankcast {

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
    const bool has_blocks = format.group_outputs > 0 && format.group_inputs > 0;
    const int down = has_blocks ? divide_rounding_up(spec.rows, format.group_outputs) : 0;
    const int across = has_blocks ? divide_rounding_up(spec.columns, format.group_inputs) : 0;
    // The second is ModelOpt's, with the same order in memory.
    if (has_blocks && (has_shape({down, across}) || has_shape({down, 1, across, 1}))) {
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

float Fp8Matrix::scale_at(std::int64_t row, int column) const {
    const std::int64_t block =
        row / block_rows_ * divide_rounding_up(columns_, block_columns_) + column / block_columns_;
    return read_value(scales_ + block * bytes_per_value(scale_dtype_), scale_dtype_);
}

void Fp8Matrix::widen(Extent rows, Extent columns, std::byte* out) const {
    for (std::int64_t row = rows.first; row < rows.first + rows.count; ++row) {
        for (int column = columns.first; column < columns.first + columns.count; ++column, out += sizeof(float)) {
            const float value =
                e4m3_values[std::to_integer<std::size_t>(values_[row * columns_ + column])] * scale_at(row, column);
            std::memcpy(out, &value, sizeof value);
        }
    }
}

void Fp8Matrix::copy(Extent rows, Extent columns, std::byte* out) const {
    for (std::int64_t row = rows.first; row < rows.first + rows.count; ++row)
        out = std::copy_n(values_ + row * columns_ + columns.first, columns.count, out);
}

std::optional<Fp8Scales> Fp8Matrix::scales_of(Extent rows, Extent columns) const {
    constexpr int side = Fp8Scales::block_side;
    const auto is_whole_blocks = [](Extent extent) { return extent.first % side == 0 && extent.count % side == 0; };
    Fp8Scales scales{block_rows_ == side && block_columns_ == side && is_whole_blocks(rows) &&
                     is_whole_blocks(columns)};
    if (!scales.are_for_blocks && block_columns_ < columns_) return std::nullopt;
    for (int row = 0; row < rows.count; row += scales.are_for_blocks ? side : 1) {
        for (int column = 0; column < columns.count; column += scales.are_for_blocks ? side : columns.count)
            scales.values.push_back(scale_at(rows.first + row, columns.first + column));
    }
    return scales;
}

}  // namespace rankcast
