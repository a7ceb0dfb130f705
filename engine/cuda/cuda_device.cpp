#include "engine/cuda/cuda_device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "base/units.hpp"
#include "engine/comm/links.hpp"
#include "engine/cuda/fp8_products.hpp"
#include "engine/cuda/gpu_experts.hpp"
#include "engine/cuda/products.hpp"
#include "engine/cuda/row_sums.hpp"
#include "engine/cuda/staging.hpp"
#include "engine/cuda/step_tables.hpp"

namespace rankcast::cuda {
namespace {

/// Decode attention splits contexts until it has this many blocks, which is enough reads in flight to fill the bus.
constexpr int decode_blocks_per_multiprocessor = 6;
constexpr int most_splits = 64;

/// Row-major. A gate's rows are followed by those of its up-projection.
struct GpuWeight final : Weight {
    GpuWeight(int row_count, int column_count)
        : rows(row_count), columns(column_count), values(std::int64_t{rows} * columns) {}

    int rows;
    int columns;
    Array<Bf16> values;
};

struct GpuCache final : KvCache {
    explicit GpuCache(std::int64_t size) : values(size) {}

    Array<Bf16> values;
};

Bf16* rows_of(const Buffer& buffer, std::int64_t rows, int width) {
    return values_of(buffer, rows * width);
}

const Bf16* optional_rows(const Buffer* buffer, int rows, int width) {
    return buffer != nullptr ? rows_of(*buffer, rows, width) : nullptr;
}

const Array<Bf16>& array_of(const Buffer& buffer) {
    return static_cast<const GpuBuffer&>(buffer).values;
}

/// Asking about a kernel loads it, which would otherwise happen inside the first step that uses it. Returns the
/// compute capability that the code was made for, times ten. Code for an older GPU lacks what that lacks.
int load_kernels() {
    cudaFuncAttributes attributes{};
    for (const auto [entry, granted_bytes] : all_kernels()) {
        check(cudaFuncGetAttributes(&attributes, entry), "loading kernels");
        check(cudaFuncSetAttribute(entry, cudaFuncAttributeMaxDynamicSharedMemorySize, granted_bytes),
              "granting shared memory");
    }
    return attributes.ptxVersion;
}

/// Older drivers' graphs lack the edge for it.
bool may_overlap_launches(int code_version) {
    int driver_version = 0;
    check(cudaDriverGetVersion(&driver_version), "looking for the driver");
    return code_version >= 90 && driver_version >= 12030;
}

class CudaDevice final : public GpuDevice {
public:
    CudaDevice(const cudaDeviceProp& properties, int code_version, WaitUntil wait)
        : decode_blocks_(decode_blocks_per_multiprocessor * properties.multiProcessorCount),
          stream_(may_overlap_launches(code_version), std::move(wait)),
          staging_(stream_),
          products_(stream_),
          fp8_products_(properties, code_version, stream_, staging_, products_) {}

    void prepare(const DeviceLimits& limits, const Rotation& rotation) override {
        limits_ = limits;
        step_.emplace(limits);
        fp8_products_.prepare(limits.tokens);
        make_room(gates_and_ups_, std::int64_t{limits.tokens} * widest_gated_rows_);
        make_room(draws_, limits.sequences);
        make_room(staged_draws_, limits.sequences);
        make_room(tokens_, limits.sequences);
        make_room(staged_tokens_, limits.sequences);
        if (!rotation.inverse_frequencies.empty()) tabulate(rotation);
    }

    std::unique_ptr<Buffer> allocate(std::int64_t values) override {
        auto buffer = std::make_unique<GpuBuffer>(values);
        stream_.clear(buffer->values);
        return buffer;
    }

    std::unique_ptr<KvCache> allocate_kv_cache(int blocks, const AttentionLayout& layout) override {
        if (layout.head_size % head_size_multiple != 0 || layout.head_size > largest_head_size) {
            throw GpuFault(
                "head-size-unsupported",
                fmt::format("The model's heads have {} values, and the GPU kernels take multiples of {} up to {}.",
                            layout.head_size, head_size_multiple, largest_head_size),
                "use --backend cpu");
        }
        make_room(partials_, std::int64_t{decode_blocks_} * (layout.heads / layout.kv_heads) *
                                 partial_floats(layout.head_size));
        return std::make_unique<GpuCache>(std::int64_t{blocks} * layout.kv_heads * 2 * page_tokens *
                                          layout.head_size);
    }

    std::unique_ptr<Weight> load_matrix(const MatrixSource& source) override {
        if (std::unique_ptr<Weight> narrow = fp8_products_.load({&source})) return narrow;
        auto weight = std::make_unique<GpuWeight>(source.rows, source.columns);
        staging_.upload(source, weight->values.data());
        return weight;
    }

    std::unique_ptr<Weight> load_gated_matrices(const MatrixSource& gate, const MatrixSource& up) override {
        widest_gated_rows_ = std::max(widest_gated_rows_, 2 * gate.rows);
        make_room(gates_and_ups_, std::int64_t{limits_.tokens} * widest_gated_rows_);
        if (std::unique_ptr<Weight> narrow = fp8_products_.load({&gate, &up})) return narrow;
        auto weight = std::make_unique<GpuWeight>(2 * gate.rows, gate.columns);
        staging_.upload(gate, weight->values.data());
        staging_.upload(up, weight->values.data() + weight->values.size() / 2);
        return weight;
    }

    std::unique_ptr<ExpertWeights> load_experts(std::span<const ExpertSource> experts) override {
        return upload_experts(experts, staging_);
    }

    std::unique_ptr<ExpertMixer> make_expert_mixer(const Mixture& mixture) override {
        return make_gpu_mixer(mixture, stream_, products_);
    }

    std::unique_ptr<RowSummer> make_row_summer(std::int64_t most_picks) override {
        return make_gpu_row_summer(most_picks, stream_);
    }

    void begin_step(const StepInputs& inputs) override {
        // The last step may not have ended in a wait, and its tables are about to be overwritten.
        stream_.wait_until_idle();
        step_->send(inputs, stream_);
    }

    void embed(const Weight& table, int first_token, Buffer& out) override {
        const auto& weight = static_cast<const GpuWeight&>(table);
        stream_.run(launch_embed, step_rows(),
                    {step_->view().rows, weight.values.data(), first_token, weight.rows, weight.columns,
                     rows_of(out, step_rows(), weight.columns)});
    }

    void add_and_norm(Buffer& residual, const Buffer* delta, const Buffer& scale, float epsilon, int rows,
                      int width, Buffer& out) override {
        stream_.run(launch_add_and_norm, rows,
                    {rows_of(residual, rows, width), optional_rows(delta, rows, width), rows_of(scale, 1, width),
                     epsilon, width, rows_of(out, rows, width)});
    }

    void matmul(const Buffer& in, const Weight& weight, const Buffer* bias, int rows, Buffer& out) override {
        multiply(in, weight, bias, rows, array_of(out));
    }

    void gated_matmul(const Buffer& in, const Weight& gate_and_up, int rows, Buffer& out) override {
        const int width = multiply(in, gate_and_up, nullptr, rows, gates_and_ups_) / 2;
        stream_.run(launch_swiglu, rows, {gates_and_ups_.data(), width, rows_of(out, rows, width)});
    }

    void rotate_and_store(Buffer& qkv, const Buffer* query_scale, const Buffer* key_scale, float epsilon,
                          const AttentionLayout& layout, KvCache& cache) override {
        stream_.run(launch_rotate_and_store, step_rows(),
                    {step_->view(), layout, rows_of(qkv, step_rows(), layout.qkv_width()),
                     optional_rows(query_scale, 1, layout.head_size), optional_rows(key_scale, 1, layout.head_size),
                     epsilon, turns_.part(0, std::int64_t{limits_.context_tokens} * layout.head_size / 2),
                     static_cast<GpuCache&>(cache).values.data()});
    }

    void attend(const Buffer& qkv, const KvCache& cache, const AttentionLayout& layout, Buffer& out) override {
        const Attend job{step_->view(), layout, rows_of(qkv, step_rows(), layout.qkv_width()),
                         static_cast<const GpuCache&>(cache).values.data(),
                         rows_of(out, step_rows(), layout.heads * layout.head_size)};
        stream_.run(launch_prefill_attention, step_->counts().prefill_tiles, job);
        const int decodes = step_->counts().decodes;
        if (decodes > 0)
            stream_.run(launch_decode_attention, decodes, {job, splits_for(decodes, layout), partials_.data()});
    }

    void pack_kv(const KvCache& cache, const AttentionLayout& layout, const KvPages& pages, Buffer& out) override {
        copy_pages(cache, layout, pages, out, true);
    }

    void unpack_kv(const Buffer& in, const AttentionLayout& layout, const KvPages& pages, KvCache& cache) override {
        copy_pages(cache, layout, pages, in, false);
    }

    void select_sample_rows(const Buffer& in, int width, Buffer& out) override {
        const int samples = step_->counts().samples;
        stream_.run(
            launch_select_rows, samples,
            {step_->view().sample_rows, rows_of(in, step_rows(), width), width, rows_of(out, samples, width)});
    }

    void sample(const Buffer& logits, int parts, int part_width, int vocabulary, std::span<const Draw> draws,
                std::span<std::int32_t> tokens) override {
        const auto rows = static_cast<int>(tokens.size());
        std::copy_n(draws.begin(), rows, staged_draws_.part(0, rows));
        stream_.copy(draws_.data(), staged_draws_.data(), rows * sizeof(Draw), cudaMemcpyHostToDevice);
        stream_.run(launch_sample, rows,
                    {rows_of(logits, std::int64_t{parts} * rows, part_width), part_width, vocabulary, draws_.data(),
                     tokens_.part(0, rows)});
        stream_.copy(staged_tokens_.data(), tokens_.data(), tokens.size_bytes(), cudaMemcpyDeviceToHost);
        stream_.wait_until_idle();
        std::copy_n(staged_tokens_.data(), rows, tokens.begin());
    }

    void copy(const Buffer& from, std::int64_t from_offset, std::int64_t count, Buffer& to,
              std::int64_t to_offset) override {
        stream_.copy(values_of(to, count, to_offset), values_of(from, count, from_offset), count * sizeof(Bf16),
                     cudaMemcpyDeviceToDevice);
    }

    void upload(std::span<const float> values, Buffer& to, std::int64_t offset) override {
        staging_.upload(values, values_of(to, std::ssize(values), offset));
    }

    void download(const Buffer& from, std::int64_t offset, std::span<float> values) override {
        staging_.download(values_of(from, std::ssize(values), offset), values);
    }

    Memory memory() const override { return gpu_memory(); }
    bool is_idle() const override { return stream_.is_idle(); }
    void wait_until_idle() override { stream_.wait_until_idle(); }
    void begin_capture() override { stream_.begin_capture(); }
    void end_capture(int key) override { stream_.end_capture(key); }
    void begin_replay(int key) override { stream_.begin_replay(key); }
    void end_replay() override { stream_.end_replay(); }
    void set_mark(int mark) override { stream_.set_mark(mark); }
    bool has_reached(int mark) const override { return stream_.has_reached(mark); }

    std::unique_ptr<Links> make_nccl_links(const Layout& layout, int rank, Links& host_links) override {
        return cuda::make_nccl_links(stream_, layout, rank, host_links);
    }

private:
    int step_rows() const { return step_->counts().rows; }

    /// Returns the number of outputs.
    int multiply(const Buffer& in, const Weight& any_weight, const Buffer* bias, int rows, const Array<Bf16>& out) {
        if (const auto* narrow = dynamic_cast<const Fp8Weight*>(&any_weight)) {
            fp8_products_.multiply(rows_of(in, rows, narrow->columns), *narrow,
                                   optional_rows(bias, 1, narrow->rows), rows,
                                   out.part(0, std::int64_t{rows} * narrow->rows));
            return narrow->rows;
        }
        const auto& weight = static_cast<const GpuWeight&>(any_weight);
        const std::int64_t room = std::min(array_of(in).size() / weight.columns, out.size() / weight.rows);
        products_.multiply(Product{rows, weight.rows, weight.columns, static_cast<int>(room),
                                   rows_of(in, rows, weight.columns), weight.values.data(),
                                   optional_rows(bias, 1, weight.rows),
                                   out.part(0, std::int64_t{rows} * weight.rows)});
        return weight.rows;
    }

    void copy_pages(const KvCache& cache, const AttentionLayout& layout, const KvPages& pages, const Buffer& packed,
                    bool packs) {
        const auto blocks = static_cast<int>(pages.blocks.size());
        if (blocks > KvPages::most_blocks) throw std::logic_error("too many KV blocks are copied at once");
        CopyPages job{layout,
                      pages.first_head,
                      pages.heads,
                      packs,
                      static_cast<const GpuCache&>(cache).values.data(),
                      values_of(packed, pages.values(layout.head_size))};
        std::ranges::copy(pages.blocks, job.blocks);
        stream_.run(launch_copy_pages, blocks, job);
    }

    /// It does not look at the contexts, which a graph cannot know.
    int splits_for(int decodes, const AttentionLayout& layout) const {
        const int useful = std::min(most_splits, (limits_.context_tokens - 1) / least_split_tokens + 1);
        return std::clamp(decode_blocks_ / (decodes * layout.kv_heads), 1, useful);
    }

    /// On the host, whose sine is exact at any angle. The GPU's fast one is not.
    void tabulate(const Rotation& rotation) {
        turns_ = Array<Turn>(limits_.context_tokens * std::ssize(rotation.inverse_frequencies));
        const Array<Turn, Place::pinned> table(turns_.size());
        Turn* turn = table.data();
        for (int position = 0; position < limits_.context_tokens; ++position) {
            for (const float frequency : rotation.inverse_frequencies) {
                const float angle = static_cast<float>(position) * frequency;
                *turn++ = {std::cos(angle) * rotation.scale, std::sin(angle) * rotation.scale};
            }
        }
        stream_.copy(turns_.data(), table.data(), turns_.size() * sizeof(Turn), cudaMemcpyHostToDevice);
        stream_.wait_until_idle();
    }

    int decode_blocks_;
    Stream stream_;
    Staging staging_;
    Products products_;
    Fp8Products fp8_products_;
    DeviceLimits limits_;
    std::optional<StepTables> step_;
    int widest_gated_rows_ = 0;
    Array<Bf16> gates_and_ups_;
    Array<Turn> turns_;
    Array<float> partials_;
    Array<Draw> draws_;
    Array<Draw, Place::pinned> staged_draws_;
    Array<std::int32_t> tokens_;
    Array<std::int32_t, Place::pinned> staged_tokens_;
};

}  // namespace

std::unique_ptr<GpuDevice> make_cuda_device(const cudaDeviceProp& properties, WaitUntil wait) {
    return std::make_unique<CudaDevice>(properties, load_kernels(), std::move(wait));
}

}  // namespace rankcast::cuda
