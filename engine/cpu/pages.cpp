#include "engine/cpu/pages.hpp"

#include <sys/mman.h>

#include <algorithm>
#include <new>

#include "base/units.hpp"

namespace rankcast::cpu {
namespace {

constexpr std::int64_t huge_page_bytes = 2 * mebibyte;
/// A region's last huge page is partly wasted, so regions are large. What is never taken costs only addresses.
constexpr std::int64_t least_region_bytes = 512 * mebibyte;

std::shared_ptr<std::byte> map_advised(std::int64_t bytes, int advice) {
    const std::size_t length = std::max<std::int64_t>(bytes, 1);
    void* start = mmap(nullptr, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::bad_alloc();
    madvise(start, length, advice);  // a kernel without huge pages refuses, which costs only speed
    return {static_cast<std::byte*>(start), [length](std::byte* pages) { munmap(pages, length); }};
}

}  // namespace

std::shared_ptr<std::byte> map_pages(std::int64_t bytes) {
    return map_advised(bytes, MADV_NOHUGEPAGE);
}

std::shared_ptr<std::byte> HugePageArena::take(std::int64_t bytes) {
    if (taken_bytes_ + bytes > region_bytes_) {
        const std::int64_t wanted_bytes = std::max(bytes + 2 * huge_page_bytes, least_region_bytes);
        region_ = map_advised(wanted_bytes, MADV_HUGEPAGE);
        region_bytes_ = wanted_bytes;
        taken_bytes_ = -reinterpret_cast<std::uintptr_t>(region_.get()) % huge_page_bytes;
    }
    std::shared_ptr<std::byte> taken(region_, region_.get() + taken_bytes_);
    taken_bytes_ += divide_rounding_up<std::int64_t>(bytes, cache_line_bytes) * cache_line_bytes;
    return taken;
}

}  // namespace rankcast::cpu
