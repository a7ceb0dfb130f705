#pragma once

// Inlined, each call is compiled for its own fixed length.
#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstdint>

#include "check/explorer/comm_call.hpp"

namespace rankcast {

/// 128 bits that stand for a state. Two of a million states collide with a chance of 10^-27.
struct Fingerprint {
    std::uint64_t low = 1;
    std::uint64_t high = 2;

    template <class... Values>
    void add(Values... values) {
        const std::array<std::uint64_t, 2 + sizeof...(values)> words{low, high,
                                                                     static_cast<std::uint64_t>(values)...};
        const XXH128_hash_t hash = XXH3_128bits(words.data(), sizeof(words));
        low = hash.low64;
        high = hash.high64;
    }

    /// Where a call was written makes no difference to what it does.
    void add_call(const CommCall& call) {
        add(call.kind, call.type, call.reduction, call.communicator, call.peer, call.tag, call.count);
    }

    /// The result does not depend on the order of such additions.
    void add_unordered(const Fingerprint& part) {
        low += part.low;
        high += part.high;
    }

    bool operator==(const Fingerprint&) const = default;
    bool operator<(const Fingerprint& other) const {
        return low != other.low ? low < other.low : high < other.high;
    }

    struct Hash {
        std::size_t operator()(const Fingerprint& fingerprint) const { return fingerprint.low; }
    };
};

}  // namespace rankcast
