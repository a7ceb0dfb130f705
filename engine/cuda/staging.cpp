#include "engine/cuda/staging.hpp"

#include <algorithm>
#include <bit>

#include "engine/device/number_formats.hpp"

namespace rankcast::cuda {
namespace {

constexpr std::int64_t piece_values = 1 << 23;

template <class Stored, class Widen>
void read_rounded(const MatrixSource& source, int first_row, int rows, const Widen& widen, Bf16* out) {
    std::vector<Stored> stored(std::int64_t{rows} * source.columns);
    source.read(first_row, rows, stored.data());
    std::transform(stored.begin(), stored.end(), out,
                   [&](Stored value) { return Bf16{bf16_from_float(widen(value))}; });
}

}  // namespace

Staging::Staging(const Stream& stream) : stream_(stream), pinned_(piece_values) {}

void Staging::send(std::int64_t count, Bf16* to) {
    stream_.copy(to, pinned_.data(), count * sizeof(Bf16), cudaMemcpyHostToDevice);
    stream_.wait_until_idle();
}

void Staging::upload(const MatrixSource& source, Bf16* to) {
    const auto piece_rows = static_cast<int>(std::max<std::int64_t>(piece_values / source.columns, 1));
    for (int first_row = 0; first_row < source.rows; first_row += piece_rows) {
        const int rows = std::min(piece_rows, source.rows - first_row);
        const std::int64_t count = std::int64_t{rows} * source.columns;
        Bf16* piece = pinned_.part(0, count);
        if (source.dtype == StoredDtype::bf16) source.read(first_row, rows, piece);
        if (source.dtype == StoredDtype::f16)
            read_rounded<std::uint16_t>(source, first_row, rows, float_from_f16, piece);
        if (source.dtype == StoredDtype::f32) read_rounded<float>(source, first_row, rows, std::identity(), piece);
        send(count, to + std::int64_t{first_row} * source.columns);
    }
}

void Staging::upload(std::span<const float> values, Bf16* to) {
    for (std::int64_t first = 0; first < std::ssize(values); first += piece_values) {
        const std::span piece = values.subspan(first, std::min(piece_values, std::ssize(values) - first));
        std::transform(piece.begin(), piece.end(), pinned_.data(),
                       [](float value) { return Bf16{bf16_from_float(value)}; });
        send(std::ssize(piece), to + first);
    }
}

void Staging::upload_bytes(int rows, std::int64_t row_bytes, const decltype(MatrixSource::read)& read, void* to) {
    const auto piece_rows = static_cast<int>(std::max<std::int64_t>(piece_values / row_bytes, 1));
    for (int first_row = 0; first_row < rows; first_row += piece_rows) {
        const int count = std::min(piece_rows, rows - first_row);
        read(first_row, count, pinned_.part(0, count * row_bytes));
        stream_.copy(static_cast<std::byte*>(to) + first_row * row_bytes, pinned_.data(), count * row_bytes,
                     cudaMemcpyHostToDevice);
        stream_.wait_until_idle();
    }
}

void Staging::download(const Bf16* from, std::span<float> values) {
    for (std::int64_t first = 0; first < std::ssize(values); first += piece_values) {
        const std::int64_t count = std::min(piece_values, std::ssize(values) - first);
        stream_.copy(pinned_.data(), from + first, count * sizeof(Bf16), cudaMemcpyDeviceToHost);
        stream_.wait_until_idle();
        std::transform(pinned_.data(), pinned_.data() + count, values.begin() + first,
                       [](Bf16 value) { return float_from_bf16(value.bits); });
    }
}

}  // namespace rankcast::cuda
