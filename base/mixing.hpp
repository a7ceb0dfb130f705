#pragma once

#include <cstdint>

namespace rankcast {

/// Value `index` of the SplitMix64 stream that starts at `key`. It can be had in any order, so what is drawn from
/// it does not depend on how the work is split or batched.
constexpr std::uint64_t random_at(std::uint64_t key, std::uint64_t index) {
    std::uint64_t bits = key + (index + 1) * 0x9E3779B97F4A7C15;
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
    return bits ^ (bits >> 31);
}

/// In [0, 1).
constexpr float uniform_at(std::uint64_t key, std::uint64_t index) {
    return static_cast<float>(random_at(key, index) >> 40) * 0x1p-24F;
}

}  // namespace rankcast
