#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

namespace rankcast::cpu {

inline constexpr int cache_line_bytes = 64;

/// Zeroed, page-aligned memory, freed with the last pointer to it. A page takes no RAM until it is written.
std::shared_ptr<std::byte> map_pages(std::int64_t bytes);

template <class Value>
std::shared_ptr<Value> map_values(std::int64_t count) {
    return std::reinterpret_pointer_cast<Value>(map_pages(count * std::int64_t{sizeof(Value)}));
}

/// Lays weights end to end on huge pages. Decode reads every weight once a token, which on small pages is a TLB
/// miss every 4 KiB; and a small model's matrices are each too small for a huge page of their own.
class HugePageArena {
public:
    /// Zeroed and aligned to a cache line. The memory may outlive the arena.
    std::shared_ptr<std::byte> take(std::int64_t bytes);

private:
    std::shared_ptr<std::byte> region_;
    std::int64_t region_bytes_ = 0;
    std::int64_t taken_bytes_ = 0;
};

}  // namespace rankcast::cpu
