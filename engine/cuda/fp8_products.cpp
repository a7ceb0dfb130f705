#include "engine/cuda/fp8_products.hpp"

#include <algorithm>
#include <cstring>

#include "base/units.hpp"

namespace rankcast::cuda {
namespace {

/// cuBLASLt needs rows of whole 16 bytes in each matrix.
constexpr int input_multiple = 16;

int padded(int count, int multiple) {
    return divide_rounding_up(count, multiple) * multiple;
}

/// cuBLASLt pads each row of blocks to a multiple of four scales.
void append_scales(const Fp8Scales& scales, int columns, std::vector<float>& laid_out) {
    const int in_row = scales.are_for_blocks ? columns / Fp8Scales::block_side : 1;
    for (auto row = scales.values.begin(); row != scales.values.end(); row += in_row) {
        laid_out.insert(laid_out.end(), row, row + in_row);
        if (scales.are_for_blocks) laid_out.resize(laid_out.size() + padded(in_row, 4) - in_row);
    }
}

}  // namespace

Fp8Products::Fp8Products(const cudaDeviceProp& properties, int code_version, const Stream& stream, Staging& staging,
                         Products& products)
    : has_arithmetic_(std::min(10 * properties.major + properties.minor, code_version) >= 89),
      scales_blocks_(properties.major == 9),
      stream_(stream),
      staging_(staging),
      products_(products) {}

void Fp8Products::prepare(int most_rows) {
    most_rows_ = padded(most_rows, Fp8Product::row_multiple);
    make_room_for_products();
}

void Fp8Products::make_room_for_products() {
    make_room(narrowed_, std::int64_t{most_rows_} * most_inputs_);
    make_room(row_scales_, std::int64_t{most_rows_} * divide_rounding_up(most_inputs_, Fp8Scales::block_side));
    make_room(sums_, std::int64_t{most_rows_} * most_outputs_);
}

std::unique_ptr<Fp8Weight> Fp8Products::load(std::initializer_list<const MatrixSource*> sources) {
    const MatrixSource& first = **sources.begin();
    if (!has_arithmetic_ || !first.fp8 || first.columns % input_multiple != 0 || first.rows % vector_values != 0)
        return nullptr;
    auto weight = std::make_unique<Fp8Weight>();
    weight->columns = first.columns;
    weight->has_blocks = first.fp8->scales.are_for_blocks;
    if (weight->has_blocks && !scales_blocks_) return nullptr;
    std::vector<float> scales;
    std::vector<const Fp8Source*> parts;
    for (const MatrixSource* source : sources) {
        if (!source->fp8 || source->fp8->scales.are_for_blocks != weight->has_blocks) return nullptr;
        append_scales(source->fp8->scales, source->columns, scales);
        parts.push_back(&*source->fp8);
        weight->rows += first.rows;
    }
    weight->values = Array<E4m3>(std::int64_t{weight->rows} * weight->columns);
    for (int part = 0; part < std::ssize(parts); ++part)
        staging_.upload_bytes(first.rows, first.columns, parts[part]->read,
                              weight->values.data() + std::int64_t{part} * first.rows * first.columns);
    weight->scales = Array<float>(std::ssize(scales));
    staging_.upload_bytes(
        static_cast<int>(scales.size()), sizeof(float),
        [&](int first_scale, int count, void* out) {
            std::memcpy(out, &scales[first_scale], count * sizeof(float));
        },
        weight->scales.data());
    most_inputs_ = std::max(most_inputs_, weight->columns);
    most_outputs_ = std::max(most_outputs_, weight->rows);
    make_room_for_products();
    return weight;
}

/// cuBLASLt scales rows only on Hopper, so a kernel of ours does that on every GPU. It also drops the padding.
void Fp8Products::multiply(const Bf16* in, const Fp8Weight& weight, const Bf16* bias, int rows, Bf16* out) {
    if (rows > most_rows_) throw std::logic_error("a product is past the device's limits");
    Fp8Product product{padded(rows, Fp8Product::row_multiple),
                       weight.rows,
                       weight.columns,
                       most_rows_,
                       narrowed_.data(),
                       weight.values.data(),
                       sums_.data()};
    ScaleSums scaling{.sums = sums_.data(), .width = weight.rows, .bias = bias, .out = out};
    (weight.has_blocks ? product.in_scales : scaling.row_scales) = row_scales_.data();
    (weight.has_blocks ? product.weight_scales : scaling.column_scales) = weight.scales.data();
    stream_.run(launch_narrow_rows, rows,
                {in, weight.columns, weight.has_blocks, product.rows, narrowed_.data(), row_scales_.data()});
    products_.multiply(product);
    stream_.run(launch_scale_sums, rows, scaling);
}

}  // namespace rankcast::cuda
