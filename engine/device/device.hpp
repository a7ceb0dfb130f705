#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/prefix_cache.hpp"
#include "engine/device/pages.hpp"
#include "engine/device/sampling.hpp"

namespace rankcast {

enum class StoredDtype { bf16, f16, f32 };

constexpr int bytes_per_value(StoredDtype dtype) {
    return dtype == StoredDtype::f32 ? 4 : 2;
}

/// `bfloat16` rounds the inputs of products, and the KV cache, to BF16. `float32` rounds nothing.
enum class Precision { bfloat16, float32 };

/// The scales of a matrix of E4M3 values: one for each row, or for each square block, row by row.
struct Fp8Scales {
    static constexpr int block_side = 128;

    bool are_for_blocks = false;
    std::vector<float> values;
};

/// A matrix as an FP8 checkpoint stores it, for a device that has the arithmetic.
struct Fp8Source {
    Fp8Scales scales;
    std::function<void(int first_row, int count, void* out)> read;
};

/// A row-major matrix that a device reads a few rows at a time, so that no second whole copy ever exists.
struct MatrixSource {
    int rows = 0;
    int columns = 0;
    StoredDtype dtype = StoredDtype::bf16;
    /// Writes `count` rows, from `first_row`, to host memory with no gaps between them.
    std::function<void(int first_row, int count, void* out)> read;
    /// The same values. A device that takes these also rounds the product's inputs to FP8.
    std::optional<Fp8Source> fp8;
};

/// Memory that only its device can read. A buffer holds rows of values with no gaps, in a type of the device's
/// choice.
struct Buffer {
    virtual ~Buffer() = default;
};

/// A matrix of outputs x inputs, in the device's own layout.
struct Weight {
    virtual ~Weight() = default;
};

/// One layer's paged keys and values: blocks of `page_tokens` tokens.
struct KvCache {
    virtual ~KvCache() = default;
};

struct AttentionLayout {
    int heads = 0;  ///< on this rank, as is `kv_heads`, which divides it
    int kv_heads = 0;
    int head_size = 0;
    int window_tokens = 0;  ///< a query sees itself and the `window_tokens` - 1 before it; 0 for all

    /// A row of the QKV product holds the queries, then the keys, then the values.
    int qkv_width() const { return (heads + 2 * kv_heads) * head_size; }
};

/// Some of a layer's KV heads in some of its blocks. Packed, they are [block][head][keys, then values][token][value
/// in the head], on any device and under any TP.
struct KvPages {
    static constexpr int most_blocks = 128;

    std::span<const BlockId> blocks;
    int first_head = 0;
    int heads = 0;

    static int values_in_head(int head_size) { return 2 * page_tokens * head_size; }
    std::int64_t values(int head_size) const { return std::ssize(blocks) * heads * values_in_head(head_size); }
};

/// Rotary positions. Value `i` of a head pairs with value `i + head_size / 2`, and the pair turns by the 32-bit
/// product `position * inverse_frequencies[i]`.
struct Rotation {
    std::vector<float> inverse_frequencies;
    float scale = 1;  ///< multiplies the sine and the cosine
};

/// A sequence's consecutive rows in a step.
struct StepSequence {
    int position = 0;  ///< of its first row
    int tokens = 0;
    bool samples = false;  ///< its last row gives a token
    /// Token `t` lies in `blocks[t / page_tokens - dropped_blocks]`. Dropped blocks are outside the window.
    int dropped_blocks = 0;
    std::span<const BlockId> blocks;
};

struct StepInputs {
    std::span<const std::int32_t> token_ids;  ///< one for each row
    std::span<const StepSequence> sequences;
};

/// What a device must be ready for, so that a step allocates nothing.
struct DeviceLimits {
    int tokens = 0;
    int sequences = 0;
    int context_tokens = 0;
};

/// What a sampler may give for a row whose logits are not finite.
inline constexpr std::int32_t no_token = -1;

/// One expert, or a slice of its width.
struct ExpertSource {
    MatrixSource gate;
    MatrixSource up;
    MatrixSource down;
};

/// A rank's experts in one layer, in the device's own layout.
struct ExpertWeights {
    virtual ~ExpertWeights() = default;
};

/// What all layers of a mixture of experts have in common, on one rank.
struct Mixture {
    int hidden = 0;
    int width = 0;    ///< of an expert, on this rank
    int experts = 0;  ///< on all ranks together
    int experts_per_token = 0;
    bool normalizes_shares = false;  ///< so that those of a row's chosen experts add up to one
    int first_own_expert = 0;
    int own_experts = 0;
    int most_rows = 0;
};

/// Runs a rank's part of a mixture, with buffers that all layers share.
class ExpertMixer {
public:
    virtual ~ExpertMixer() = default;

    /// A row chooses the experts with the largest `router_logits`, the first among equals, and their shares are a
    /// softmax. Its row of `out`, which may be `in`, gets the weighted sum of those that are here. There is a
    /// block of rows for each replica, padded to the largest of `replica_rows`; padding gets any values.
    virtual void mix(const ExpertWeights& weights, const Buffer& in, const Buffer& router_logits,
                     std::span<const int> replica_rows, Buffer& out) = 0;
};

/// Makes each row of one buffer the sum of some rows of another.
class RowSummer {
public:
    static constexpr std::int32_t no_row = -1;

    virtual ~RowSummer() = default;

    /// Each row of `out` has `picks_per_row` of these, and adds them in order. It may wait for the device.
    virtual void set_picks(std::span<const std::int32_t> picks, int picks_per_row) = 0;
    virtual void sum(const Buffer& in, int width, Buffer& out) = 0;
};

/// The kernels of the forward pass. Calls after `begin_step` are queued on the device's one stream and run in
/// order; only those that return data to the host wait.
class Device {
public:
    virtual ~Device() = default;

    // Start-up.
    virtual void prepare(const DeviceLimits& limits, const Rotation& rotation) = 0;
    virtual std::unique_ptr<Buffer> allocate(std::int64_t values) = 0;
    virtual std::unique_ptr<KvCache> allocate_kv_cache(int blocks, const AttentionLayout& layout) = 0;
    virtual std::unique_ptr<Weight> load_matrix(const MatrixSource& source) = 0;
    /// Two matrices of one shape, for `gated_matmul`.
    virtual std::unique_ptr<Weight> load_gated_matrices(const MatrixSource& gate, const MatrixSource& up) = 0;
    virtual std::unique_ptr<ExpertWeights> load_experts(std::span<const ExpertSource> experts) = 0;
    /// It must not outlive the device, nor must the next.
    virtual std::unique_ptr<ExpertMixer> make_expert_mixer(const Mixture& mixture) = 0;
    virtual std::unique_ptr<RowSummer> make_row_summer(std::int64_t most_picks) = 0;

    /// `inputs` is copied, and holds for the calls that follow.
    virtual void begin_step(const StepInputs& inputs) = 0;

    /// Each row of `out` becomes row `token - first_token` of `table`, or zeros if the table has no such row.
    virtual void embed(const Weight& table, int first_token, Buffer& out) = 0;

    /// residual += delta, if there is one; then out = scale * residual / sqrt(mean(residual^2) + epsilon).
    /// `out` may be `delta`.
    virtual void add_and_norm(Buffer& residual, const Buffer* delta, const Buffer& scale, float epsilon, int rows,
                              int width, Buffer& out) = 0;

    /// out = in x weight^T + bias, if there is one.
    virtual void matmul(const Buffer& in, const Weight& weight, const Buffer* bias, int rows, Buffer& out) = 0;

    /// out = silu(in x gate^T) * (in x up^T).
    virtual void gated_matmul(const Buffer& in, const Weight& gate_and_up, int rows, Buffer& out) = 0;

    /// Normalises each query and key head if there are scales, and rotates them. The queries stay in `qkv`, and the
    /// keys and values go to the cache.
    virtual void rotate_and_store(Buffer& qkv, const Buffer* query_scale, const Buffer* key_scale, float epsilon,
                                  const AttentionLayout& layout, KvCache& cache) = 0;

    /// Causal attention of the queries in `qkv` over the cache, scaled by 1 / sqrt(head_size).
    virtual void attend(const Buffer& qkv, const KvCache& cache, const AttentionLayout& layout, Buffer& out) = 0;

    /// These two need no step, and change no bit.
    virtual void pack_kv(const KvCache& cache, const AttentionLayout& layout, const KvPages& pages,
                         Buffer& out) = 0;
    virtual void unpack_kv(const Buffer& in, const AttentionLayout& layout, const KvPages& pages,
                           KvCache& cache) = 0;

    /// Copies the last row of each sequence that samples to the front of `out`, which is another buffer.
    virtual void select_sample_rows(const Buffer& in, int width, Buffer& out) = 0;

    /// `logits` is `parts` blocks of `tokens.size()` rows x `part_width`, as an all-gather leaves a split
    /// vocabulary; ids from `vocabulary` on are padding. Each row has its own draw.
    virtual void sample(const Buffer& logits, int parts, int part_width, int vocabulary,
                        std::span<const Draw> draws, std::span<std::int32_t> tokens) = 0;

    /// Offsets and counts are in values.
    virtual void copy(const Buffer& from, std::int64_t from_offset, std::int64_t count, Buffer& to,
                      std::int64_t to_offset) = 0;
    virtual void upload(std::span<const float> values, Buffer& to, std::int64_t offset) = 0;
    virtual void download(const Buffer& from, std::int64_t offset, std::span<float> values) = 0;
};

}  // namespace rankcast
