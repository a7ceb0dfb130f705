#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "engine/device/device.hpp"

namespace rankcast {

/// Rounds to the nearest, and to even on a tie.
inline std::uint16_t bf16_from_float(float value) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    if (std::isnan(value)) return (bits >> 16) | 0x40;  // rounding could carry a NaN over into zero
    return (bits + 0x7fff + ((bits >> 16) & 1)) >> 16;
}

inline float float_from_bf16(std::uint16_t bits) {
    return std::bit_cast<float>(std::uint32_t{bits} << 16);
}

inline float float_from_f16(std::uint16_t bits) {
    const std::uint32_t sign = (bits & 0x8000U) << 16;
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
    const bool finite = (bits & 0x7c00) != 0x7c00;
    if (!finite) return std::bit_cast<float>(sign | magnitude | 0x7f800000);
    // The exponents' biases differ by 112. A product, unlike a sum of exponents, also gets subnormals right.
    return std::bit_cast<float>(sign | magnitude) * 0x1p112F;
}

/// By their bits: a sign, four of exponent with a bias of 7, and three of fraction. There is no infinity.
inline constexpr std::array<float, 256> e4m3_values = [] {
    std::array<float, 256> values{};
    for (int bits = 0; bits < 128; ++bits) {
        const int exponent = bits >> 3;
        const int significand = (bits & 7) + (exponent > 0 ? 8 : 0);
        values.at(bits) = bits == 127 ? NAN : static_cast<float>(significand << std::max(exponent, 1)) / 1024;
        values.at(bits + 128) = bits == 127 ? NAN : -values.at(bits);
    }
    return values;
}();

inline float read_value(const std::byte* from, StoredDtype dtype) {
    if (dtype == StoredDtype::f32) {
        float value = 0;
        std::memcpy(&value, from, sizeof value);
        return value;
    }
    std::uint16_t bits = 0;
    std::memcpy(&bits, from, sizeof bits);
    return dtype == StoredDtype::bf16 ? float_from_bf16(bits) : float_from_f16(bits);
}

}  // namespace rankcast
