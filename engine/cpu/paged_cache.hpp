#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/units.hpp"
#include "engine/device/device.hpp"

namespace rankcast::cpu {

/// A layer's keys and values, as [block][KV head]. Each of those holds its keys as [dimension][token] and then its
/// values as [token][dimension]. Both of attention's products then run along vectors, with no sum across lanes.
class PagedCache final : public KvCache {
public:
    PagedCache(int blocks, const AttentionLayout& layout, Precision precision);

    /// A token's values are padded with zeros to whole vectors of the widest kind.
    static int padded_head_size(int head_size) { return divide_rounding_up(head_size, 16) * 16; }

    Precision precision() const { return precision_; }

    /// `Stored` is a 16-bit type under `Precision::bfloat16`, and otherwise `float`.
    template <class Stored>
    const Stored* keys(BlockId block, int kv_head) const {
        return reinterpret_cast<const Stored*>(memory_.get()) + offset_of(block, kv_head);
    }

    template <class Stored>
    const Stored* values(BlockId block, int kv_head) const {
        return keys<Stored>(block, kv_head) + page_tokens * head_size_;
    }

    /// Stores a token's keys and values, for every head.
    void store(BlockId block, int slot, const float* keys, const float* values);

    /// As `KvPages` has them.
    void pack(const KvPages& pages, float* out) const;
    void unpack(const float* in, const KvPages& pages);

private:
    std::int64_t offset_of(BlockId block, int kv_head) const {
        return (std::int64_t{block} * kv_heads_ + kv_head) * page_tokens * (head_size_ + padded_head_size_);
    }

    template <class Stored>
    void store_as(BlockId block, int slot, const float* keys, const float* values);

    /// Calls `visit` with each stored value, in the packed order.
    template <class Visit>
    void visit_pages(const KvPages& pages, const Visit& visit) const;
    template <class Stored, class Visit>
    void visit_head(Stored* keys, const Visit& visit) const;

    int kv_heads_;
    int head_size_;
    int padded_head_size_;
    Precision precision_;
    std::shared_ptr<std::byte> memory_;
};

}  // namespace rankcast::cpu
