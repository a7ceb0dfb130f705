#include "engine/cpu/paged_cache.hpp"

#include <type_traits>

#include "engine/cpu/pages.hpp"
#include "engine/device/number_formats.hpp"

namespace rankcast::cpu {
namespace {

template <class Stored>
Stored stored_as(float value) {
    if constexpr (std::is_same_v<Stored, float>) {
        return value;
    } else {
        return bf16_from_float(value);
    }
}

float unrounded(float value) {
    return value;
}

float unrounded(std::uint16_t bits) {
    return float_from_bf16(bits);
}

}  // namespace

PagedCache::PagedCache(int blocks, const AttentionLayout& layout, Precision precision)
    : kv_heads_(layout.kv_heads),
      head_size_(layout.head_size),
      padded_head_size_(padded_head_size(layout.head_size)),
      precision_(precision),
      memory_(map_pages(offset_of(blocks, 0) * (precision == Precision::bfloat16 ? 2 : 4))) {}

void PagedCache::store(BlockId block, int slot, const float* keys, const float* values) {
    if (precision_ == Precision::bfloat16) {
        store_as<std::uint16_t>(block, slot, keys, values);
    } else {
        store_as<float>(block, slot, keys, values);
    }
}

template <class Stored>
void PagedCache::store_as(BlockId block, int slot, const float* keys, const float* values) {
    for (int head = 0; head < kv_heads_; ++head, keys += head_size_, values += head_size_) {
        Stored* block_keys = reinterpret_cast<Stored*>(memory_.get()) + offset_of(block, head);
        Stored* slot_values = block_keys + page_tokens * head_size_ + slot * padded_head_size_;
        for (int dimension = 0; dimension < head_size_; ++dimension) {
            block_keys[dimension * page_tokens + slot] = stored_as<Stored>(keys[dimension]);
            slot_values[dimension] = stored_as<Stored>(values[dimension]);
        }
    }
}

template <class Stored, class Visit>
void PagedCache::visit_head(Stored* keys, const Visit& visit) const {
    for (int slot = 0; slot < page_tokens; ++slot) {
        for (int dimension = 0; dimension < head_size_; ++dimension) visit(keys[dimension * page_tokens + slot]);
    }
    Stored* values = keys + page_tokens * head_size_;
    for (int slot = 0; slot < page_tokens; ++slot) {
        for (int dimension = 0; dimension < head_size_; ++dimension)
            visit(values[slot * padded_head_size_ + dimension]);
    }
}

template <class Visit>
void PagedCache::visit_pages(const KvPages& pages, const Visit& visit) const {
    for (const BlockId block : pages.blocks) {
        for (int head = pages.first_head; head < pages.first_head + pages.heads; ++head) {
            if (precision_ == Precision::bfloat16) {
                visit_head(reinterpret_cast<std::uint16_t*>(memory_.get()) + offset_of(block, head), visit);
            } else {
                visit_head(reinterpret_cast<float*>(memory_.get()) + offset_of(block, head), visit);
            }
        }
    }
}

void PagedCache::pack(const KvPages& pages, float* out) const {
    visit_pages(pages, [&](auto stored) { *out++ = unrounded(stored); });
}

void PagedCache::unpack(const float* in, const KvPages& pages) {
    visit_pages(pages, [&]<class Stored>(Stored& stored) { stored = stored_as<Stored>(*in++); });
}

}  // namespace rankcast::cpu
