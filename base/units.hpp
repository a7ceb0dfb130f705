#pragma once

#include <cstdint>

namespace rankcast {

inline constexpr std::int64_t mebibyte = std::int64_t{1} << 20;
inline constexpr std::int64_t gibibyte = std::int64_t{1} << 30;
inline constexpr double seconds_per_us = 1e-6;
inline constexpr double seconds_per_ns = 1e-9;
inline constexpr double ms_per_second = 1e3;
inline constexpr double bytes_per_gigabyte = 1e9;
inline constexpr double bytes_per_gigabit = 1e9 / 8;

template <class Integer>
constexpr Integer divide_rounding_up(Integer dividend, Integer divisor) {
    return (dividend + divisor - 1) / divisor;
}

}  // namespace rankcast
