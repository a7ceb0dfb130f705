#include "engine/cuda/kernels/warp_attention.cuh"

namespace rankcast::cuda {
namespace {

constexpr int tile_warps = prefill_tile_rows / page_rows;
/// A tile of keys has a page for each warp to fetch.
constexpr int tile_keys = tile_warps * page_rows;

template <int size>
struct Tiles {
    Page<size> queries[tile_warps];
    Page<size> keys[tile_warps];
    Page<size> values[tile_warps];
};

/// Goes through `page`, so that the stores are 16 bytes wide.
template <int size>
__device__ __forceinline__ void write_rows(const WarpAttention<size>& attention, Page<size>& page, int rows,
                                           const AttentionLayout& layout, Bf16* out) {
    attention.finish(
        [&](int row, int column, float value, float next_value) {
            *reinterpret_cast<std::uint32_t*>(&page.values[row][column]) = pack_pair(value, next_value);
        },
        [](int /*row*/, float /*log_weight*/) {});
    __syncwarp();
    constexpr int row_lanes = size / vector_values;
    const int column = lane_index() % row_lanes * vector_values;
    for (int row = lane_index() / row_lanes; row < min(rows, page_rows) && column < layout.head_size;
         row += warp_lanes / row_lanes) {
        *reinterpret_cast<uint4*>(out + row * layout.heads * layout.head_size + column) =
            *reinterpret_cast<const uint4*>(&page.values[row][column]);
    }
}

/// A block takes one head of one tile of queries, and a warp 16 of those. Values arrive while keys are scored, and
/// the next keys while values are summed.
template <int size>
__global__ void __launch_bounds__(tile_warps* warp_lanes) prefill_attention(const Attend job) {
    follow_previous_kernel();
    auto& tiles = granted_memory<Tiles<size>>();
    const AttentionLayout& layout = job.layout;
    const int head = static_cast<int>(blockIdx.x) % layout.heads;
    const PrefillTile tile = job.step.prefill_tiles[blockIdx.x / layout.heads];
    const StepRow first_row = job.step.rows[tile.first_row];
    const int begin = first_seen_from(first_row.position, layout);
    const int end = first_row.position + tile.rows;
    const int warp = warp_index();
    const int own_start = warp * page_rows;
    const int own_position = first_row.position + own_start;
    const std::int64_t own_row = tile.first_row + min(own_start, tile.rows - 1);

    const int kv_head = head / (layout.heads / layout.kv_heads);
    const auto own_page_at = [&](int tile_start) {
        const int token = min(tile_start + own_start, end - 1);
        return job.cache + page_offset(layout, job.step.blocks[first_row.table + token / page_tokens], kv_head);
    };
    const auto fetch = [&](Page<size>* pages, const Bf16* from, int tile_start) {
        const int start = tile_start + own_start;
        fetch_page(pages[warp], from, layout.head_size, layout.head_size, begin - start, end - start);
        close_copy_group();
    };
    int tile_start = begin / page_tokens * page_tokens;
    const Bf16* page = own_page_at(tile_start);
    fetch_page(tiles.queries[warp], job.qkv + own_row * qkv_values(layout) + head * layout.head_size,
               qkv_values(layout), layout.head_size, 0, tile.rows - own_start);
    fetch(tiles.keys, page, tile_start);
    await_copy_groups<0>();
    __syncwarp();
    WarpAttention<size> attention(tiles.queries[warp], layout.head_size);

    for (; tile_start < end; tile_start += tile_keys) {
        await_copy_groups<0>();
        __syncthreads();
        fetch(tiles.values, page + page_values(layout), tile_start);
        page = own_page_at(tile_start + tile_keys);
        Scores<tile_warps> scores = attention.template score<tile_warps>(tiles.keys);
        if (tile_start + tile_keys - 1 > own_position ||
            tile_start < first_seen_from(own_position + page_rows - 1, layout)) {
            scores.hide_unless([&](int row, int column) {
                const int age = own_position + row - tile_start - column;
                return age >= 0 && (layout.window_tokens == 0 || age < layout.window_tokens);
            });
        }
        attention.weigh(scores);
        await_copy_groups<0>();
        __syncthreads();
        if (tile_start + tile_keys < end) fetch(tiles.keys, page, tile_start + tile_keys);
        attention.add(scores, tiles.values);
    }
    write_rows(attention, tiles.keys[warp], tile.rows - own_start, layout,
               job.out + (own_row * layout.heads + head) * layout.head_size);
}

}  // namespace

cudaError_t launch_prefill_attention(const Queue& queue, int tiles, const Attend& job) {
    // Heads vary fastest, so those that share keys and values run together and find them in the L2 cache.
    const dim3 grid(tiles * job.layout.heads);
    return with_rounded_head_size(job.layout, [&](auto size) {
        return launch<prefill_attention<size.value>, sizeof(Tiles<size.value>)>(queue, grid,
                                                                                tile_warps * warp_lanes, job);
    });
}

}  // namespace rankcast::cuda
