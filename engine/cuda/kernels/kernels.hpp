#pragma once

#include <cuda_runtime_api.h>

#include <cstdint>
#include <vector>

#include "engine/device/device.hpp"

/// Our kernels, as the host calls them. Every pointer is to the GPU's memory, and every buffer holds BF16.
namespace rankcast::cuda {

struct Bf16 {
    std::uint16_t bits;
};

/// The values in 16 bytes. Most kernels take rows of any other width a value at a time.
inline constexpr int vector_values = 8;

struct Queue {
    cudaStream_t stream = nullptr;
    /// From compute capability 9.0, a kernel's blocks may be placed while the kernel before it still runs.
    bool overlaps_launches = false;
};

struct ListedKernel {
    const void* entry;
    int granted_bytes;  ///< of shared memory, which a launch gives each block
};

/// Every kernel that `launch` can start, so that all can be loaded before the first step.
inline std::vector<ListedKernel>& all_kernels() {
    static std::vector<ListedKernel> kernels;
    return kernels;
}

struct StepRow {
    std::int32_t token_id;
    std::int32_t position;
    std::int32_t table;  ///< token `t` of its sequence lies in block `blocks[table + t / page_tokens]`
};

inline constexpr int prefill_tile_rows = 64;

/// Consecutive rows of one sequence.
struct PrefillTile {
    std::int32_t first_row;
    std::int32_t rows;
};

/// A step's inputs. The addresses never change, so a graph reads whichever step is current.
struct StepView {
    const StepRow* rows;
    const std::int32_t* sample_rows;
    const std::int32_t* decode_rows;  ///< of the sequences that have one row
    const PrefillTile* prefill_tiles;
    const BlockId* blocks;
};

struct Embed {
    const StepRow* rows;
    const Bf16* table;
    int first_token;
    int table_rows;
    int width;
    Bf16* out;
};
cudaError_t launch_embed(const Queue& queue, int rows, const Embed& job);

struct SelectRows {
    const std::int32_t* rows;
    const Bf16* in;
    int width;
    Bf16* out;
};
cudaError_t launch_select_rows(const Queue& queue, int rows, const SelectRows& job);

/// As `RowSummer::sum`.
struct SumRows {
    const std::int32_t* picks;
    int picks_per_row;
    const Bf16* in;
    int width;
    Bf16* out;
};
cudaError_t launch_sum_rows(const Queue& queue, int rows, const SumRows& job);

struct AddAndNorm {
    Bf16* residual;
    const Bf16* delta;  ///< may be null, or `out`
    const Bf16* scale;
    float epsilon;
    int width;
    Bf16* out;
};
cudaError_t launch_add_and_norm(const Queue& queue, int rows, const AddAndNorm& job);

struct Swiglu {
    const Bf16* in;  ///< a row has `width` gates, then `width` up-projections
    int width;
    Bf16* out;
};
cudaError_t launch_swiglu(const Queue& queue, int rows, const Swiglu& job);

/// The attention kernels copy 16 bytes at a time, and hold a head in registers.
inline constexpr int head_size_multiple = vector_values;
inline constexpr int largest_head_size = 256;

/// The scaled cosine and sine of one pair's angle at one position.
struct alignas(8) Turn {
    float cosine;
    float sine;
};

/// The cache is [block][KV head][keys, then values][token in the block][value in the head].
struct RotateAndStore {
    StepView step;
    AttentionLayout layout;
    Bf16* qkv;
    const Bf16* query_scale;  ///< may be null, as may the next
    const Bf16* key_scale;
    float epsilon;
    const Turn* turns;  ///< [position][pair]
    Bf16* cache;
};
cudaError_t launch_rotate_and_store(const Queue& queue, int rows, const RotateAndStore& job);

/// Copies `KvPages` out of the cache or into it. The blocks travel with the launch, so no table is uploaded.
struct CopyPages {
    AttentionLayout layout;
    int first_head;
    int heads;
    bool packs;
    Bf16* cache;
    Bf16* packed;
    BlockId blocks[KvPages::most_blocks];
};
cudaError_t launch_copy_pages(const Queue& queue, int blocks, const CopyPages& job);

struct Attend {
    StepView step;
    AttentionLayout layout;
    const Bf16* qkv;
    const Bf16* cache;
    Bf16* out;
};
cudaError_t launch_prefill_attention(const Queue& queue, int tiles, const Attend& job);

/// A page for each warp of a block.
inline constexpr int least_split_tokens = 4 * page_tokens;

/// Contexts are cut into at most `splits` parts each. With more than one, the parts' results pass through
/// `partials`, which holds `partial_floats(head_size)` for each part of each head of each decode.
struct AttendInParts {
    Attend attend;
    int splits;
    float* partials;
};
cudaError_t launch_decode_attention(const Queue& queue, int decodes, const AttendInParts& job);

/// A head, then its weight, padded to 16 bytes.
__host__ __device__ constexpr int partial_floats(int head_size) {
    return head_size + 4;
}

/// As `Device::sample`.
struct Sample {
    const Bf16* logits;
    int part_width;
    int vocabulary;
    const Draw* draws;  ///< by row
    std::int32_t* tokens;
};
cudaError_t launch_sample(const Queue& queue, int rows, const Sample& job);

}  // namespace rankcast::cuda
