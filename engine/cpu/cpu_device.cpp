#include "engine/cpu/cpu_device.hpp"

#include <algorithm>
#include <cmath>
#include <stdexcept>

#include "engine/cpu/host_device.hpp"
#include "engine/cpu/kernels/attention.hpp"
#include "engine/cpu/multiplier.hpp"
#include "engine/cpu/sampler.hpp"

namespace rankcast::cpu {
namespace {

class CpuDevice final : public HostDevice {
public:
    explicit CpuDevice(const CpuOptions& options)
        : pool_(options.threads, options.pinned_cores),
          precision_(options.precision),
          instructions_(options.instructions),
          samplers_(options.threads) {}

    void prepare(const DeviceLimits& limits, const Rotation& rotation) override {
        HostDevice::prepare(limits, rotation);
        turns_ = map_values<float>(std::int64_t{limits.tokens} * 2 * rotated_pairs());
        query_runs_.reserve(limits.sequences + limits.tokens / attention_task_rows);
    }

    std::unique_ptr<KvCache> allocate_kv_cache(int blocks, const AttentionLayout& layout) override {
        if (attention_scratch_values(layout) > scratch_values_per_thread_) {
            scratch_values_per_thread_ = attention_scratch_values(layout);
            attention_scratch_ = map_values<float>(pool_.threads() * scratch_values_per_thread_);
        }
        return std::make_unique<PagedCache>(blocks, layout, precision_);
    }

    std::unique_ptr<Weight> load_matrix(const MatrixSource& source) override { return load(source, nullptr); }

    std::unique_ptr<Weight> load_gated_matrices(const MatrixSource& gate, const MatrixSource& up) override {
        return load(gate, &up);
    }

    void begin_step(const StepInputs& inputs) override {
        HostDevice::begin_step(inputs);
        query_runs_.clear();
        int first_row = 0;
        for (const StepSequence& sequence : inputs.sequences) {
            for (int done = 0; done < sequence.tokens; done += attention_task_rows) {
                query_runs_.push_back({first_row + done, std::min(attention_task_rows, sequence.tokens - done)});
            }
            first_row += sequence.tokens;
        }
        pool_.run_rows(step_rows(), [this](int row) { compute_turns(row); });
    }

    void embed(const Weight& table, int first_token, Buffer& out) override {
        const auto& matrix = static_cast<const PackedMatrix&>(table);
        const std::int64_t width = matrix.inputs();
        float* rows = values_of(out, step_rows(), width);
        pool_.run_rows(step_rows(), [&](int row) {
            const int index = step_row(row).token_id - first_token;
            if (index >= 0 && index < matrix.outputs()) {
                matrix.read_row(index, rows + row * width);
            } else {
                std::fill_n(rows + row * width, width, 0.0F);
            }
        });
    }

    void add_and_norm(Buffer& residual, const Buffer* delta, const Buffer& scale, float epsilon, int rows,
                      int width, Buffer& out) override {
        float* residuals = values_of(residual, rows, width);
        const float* deltas = delta != nullptr ? values_of(*delta, rows, width) : nullptr;
        const float* scales = values_of(scale, 1, width);
        float* results = values_of(out, rows, width);
        pool_.run_rows(rows, [&](std::int64_t row) {
            row_kernels_.add_and_norm(residuals + row * width, deltas != nullptr ? deltas + row * width : nullptr,
                                      scales, epsilon, width, results + row * width);
        });
    }

    void matmul(const Buffer& in, const Weight& weight, const Buffer* bias, int rows, Buffer& out) override {
        const auto& matrix = static_cast<const PackedMatrix&>(weight);
        multiplier_.multiply(values_of(in, rows, matrix.inputs()), rows, matrix,
                             optional_row(bias, matrix.outputs()), values_of(out, rows, matrix.outputs()));
    }

    void gated_matmul(const Buffer& in, const Weight& gate_and_up, int rows, Buffer& out) override {
        matmul(in, gate_and_up, nullptr, rows, out);  // the matrix knows that it is gated
    }

    void rotate_and_store(Buffer& qkv, const Buffer* query_scale, const Buffer* key_scale, float epsilon,
                          const AttentionLayout& layout, KvCache& cache) override {
        const int head_size = layout.head_size;
        if (head_size != 2 * rotated_pairs()) throw std::logic_error("the rotation does not fit the heads");
        auto& paged = static_cast<PagedCache&>(cache);
        float* rows = values_of(qkv, step_rows(), layout.qkv_width());
        const float* query_scales = optional_row(query_scale, head_size);
        const float* key_scales = optional_row(key_scale, head_size);
        pool_.run_rows(step_rows(), [&](int row) {
            float* queries = rows + std::int64_t{row} * layout.qkv_width();
            for (int head = 0; head < layout.heads + layout.kv_heads; ++head) {
                float* values = queries + head * head_size;
                if (const float* scales = head < layout.heads ? query_scales : key_scales) {
                    row_kernels_.add_and_norm(values, nullptr, scales, epsilon, head_size, values);
                }
                row_kernels_.rotate(values, cosines_of(row), sines_of(row), rotated_pairs());
            }
            const float* keys = queries + layout.heads * head_size;
            const StepRow& token = step_row(row);
            paged.store(token.block_of(token.position), token.position % page_tokens, keys,
                        keys + layout.kv_heads * head_size);
        });
    }

    void attend(const Buffer& qkv, const KvCache& cache, const AttentionLayout& layout, Buffer& out) override {
        const std::int64_t in_width = layout.qkv_width();
        const std::int64_t out_width = layout.heads * layout.head_size;
        const float* queries = values_of(qkv, step_rows(), in_width);
        float* results = values_of(out, step_rows(), out_width);
        const int runs = static_cast<int>(query_runs_.size());
        pool_.run(layout.kv_heads * runs, [&](int task, int thread) {
            // A prompt's last rows cost most. They go first, so that the threads finish together.
            const QueryRun run = query_runs_[runs - 1 - task % runs];
            attend_task({.cache = static_cast<const PagedCache&>(cache),
                         .layout = layout,
                         .first_row = step_row(run.first_row),
                         .rows = run.rows,
                         .kv_head = task / runs,
                         .qkv = queries + run.first_row * in_width,
                         .out = results + run.first_row * out_width,
                         .scratch = attention_scratch_.get() + thread * scratch_values_per_thread_});
        });
    }

    void pack_kv(const KvCache& cache, const AttentionLayout& layout, const KvPages& pages, Buffer& out) override {
        static_cast<const PagedCache&>(cache).pack(pages, values_of(out, 1, pages.values(layout.head_size)));
    }

    void unpack_kv(const Buffer& in, const AttentionLayout& layout, const KvPages& pages, KvCache& cache) override {
        static_cast<PagedCache&>(cache).unpack(values_of(in, 1, pages.values(layout.head_size)), pages);
    }

    void sample(const Buffer& logits, int parts, int part_width, int vocabulary, std::span<const Draw> draws,
                std::span<std::int32_t> tokens) override {
        if (vocabulary > std::min(Sampler::max_vocabulary, parts * part_width)) {
            throw std::logic_error("the vocabulary is larger than the logits or the sampler");
        }
        const std::int64_t part_stride = std::ssize(tokens) * part_width;
        const float* values = values_of(logits, parts, part_stride);
        pool_.run(std::ssize(tokens), [&](int row, int thread) {
            const LogitRow logit_row{values + std::int64_t{row} * part_width, part_stride, part_width, vocabulary};
            tokens[row] = samplers_[thread].choose(logit_row, draws[row].sampling, draws[row].uniform);
        });
    }

private:
    /// Rows of one sequence that attend together.
    struct QueryRun {
        int first_row = 0;
        int rows = 0;
    };

    ProductKernel kernel_for(StoredDtype dtype) const {
        if (precision_ == Precision::float32 || dtype == StoredDtype::f16)
            return portable_product(dtype, precision_);
        const std::optional<ProductKernel> fastest = avx512_bf16_product();
        if (fastest && instructions_ == InstructionSet::best) return *fastest;
        return portable_product(StoredDtype::bf16, precision_);
    }

    std::unique_ptr<Weight> load(const MatrixSource& source, const MatrixSource* up) {
        // A gate and its partner share panels, and only float32 holds the values of two different types.
        const bool mixed = up != nullptr && up->dtype != source.dtype;
        const ProductKernel kernel =
            mixed ? portable_product(StoredDtype::f32, precision_) : kernel_for(source.dtype);
        auto matrix = std::make_unique<PackedMatrix>(source, up, kernel, weight_memory_);
        multiplier_.reserve_for(*matrix);
        return matrix;
    }

    int rotated_pairs() const { return static_cast<int>(rotation().inverse_frequencies.size()); }
    float* cosines_of(int row) const { return turns_.get() + std::int64_t{row} * 2 * rotated_pairs(); }
    float* sines_of(int row) const { return cosines_of(row) + rotated_pairs(); }

    void compute_turns(int row) const {
        for (int pair = 0; pair < rotated_pairs(); ++pair) {
            const float angle = static_cast<float>(step_row(row).position) * rotation().inverse_frequencies[pair];
            cosines_of(row)[pair] = std::cos(angle) * rotation().scale;
            sines_of(row)[pair] = std::sin(angle) * rotation().scale;
        }
    }

    ThreadPool pool_;
    Precision precision_;
    InstructionSet instructions_;
    RowKernels row_kernels_ = row_kernels();
    HugePageArena weight_memory_;
    Multiplier multiplier_{pool_};
    std::vector<Sampler> samplers_;
    std::vector<QueryRun> query_runs_;
    std::shared_ptr<float> turns_;  ///< each row's cosines and sines, which all the layers and heads share
    std::shared_ptr<float> attention_scratch_;
    std::int64_t scratch_values_per_thread_ = 0;
};

}  // namespace
}  // namespace rankcast::cpu

namespace rankcast {

std::unique_ptr<Device> make_cpu_device(const CpuOptions& options) {
    return std::make_unique<cpu::CpuDevice>(options);
}

}  // namespace rankcast
