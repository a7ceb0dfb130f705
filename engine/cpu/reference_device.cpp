#include <Eigen/Core>
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/cpu/cpu_device.hpp"
#include "engine/cpu/host_device.hpp"
#include "engine/cpu/pages.hpp"

namespace rankcast::cpu {
namespace {

using Matrix = Eigen::Matrix<float, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
/// Rows are copied into these before any sum, so that its order never depends on where a row lies.
using Vector = Eigen::VectorXf;

Eigen::Map<Vector> row_of(Buffer& buffer, std::int64_t row, int width) {
    return {values_of(buffer, row + 1, width) + row * width, width};
}

Vector copy_row(const Buffer& buffer, std::int64_t row, int width) {
    return Eigen::Map<const Vector>(values_of(buffer, row + 1, width) + row * width, width);
}

float round_to_bf16(float value) {
    return static_cast<float>(Eigen::bfloat16(value));
}

template <class Stored>
Matrix read_as(const MatrixSource& source) {
    std::vector<Stored> stored(std::int64_t{source.rows} * source.columns);
    source.read(0, source.rows, stored.data());
    Matrix matrix(source.rows, source.columns);
    std::ranges::transform(stored, matrix.data(), [](Stored value) { return static_cast<float>(value); });
    return matrix;
}

Vector rms_norm(const Vector& values, const Vector& scale, float epsilon) {
    return scale.cwiseProduct(values) / std::sqrt(values.squaredNorm() / values.size() + epsilon);
}

Vector softmax(const Vector& scores) {
    const float largest = scores.maxCoeff();
    const Vector weights = scores.unaryExpr([=](float score) { return std::exp(score - largest); });
    return weights / weights.sum();
}

int choose_token(const std::vector<float>& logits, const Sampling& sampling, float uniform) {
    std::vector<int> ids(logits.size());
    std::iota(ids.begin(), ids.end(), 0);
    std::ranges::stable_sort(ids, [&](int one, int other) { return logits[one] > logits[other]; });
    if (sampling.temperature == 0) return ids[0];
    if (sampling.top_k > 0 && sampling.top_k < std::ssize(ids)) ids.resize(sampling.top_k);

    std::vector<double> cumulative(ids.size());
    std::ranges::transform(ids, cumulative.begin(), [&](int id) {
        return std::exp((double{logits[id]} - logits[ids[0]]) / sampling.temperature);
    });
    std::partial_sum(cumulative.begin(), cumulative.end(), cumulative.begin());
    const double kept = *std::ranges::lower_bound(cumulative, sampling.top_p * cumulative.back());
    return ids[std::ranges::upper_bound(cumulative, uniform * kept) - cumulative.begin()];
}

struct PlainWeight final : Weight {
    Matrix matrix;
    Matrix up;  ///< if `matrix` is a gate
};

/// For each token, its keys and then its values.
struct PlainCache final : KvCache {
    PlainCache(int blocks, const AttentionLayout& layout)
        : width(2 * layout.kv_heads * layout.head_size),
          values(map_values<float>(std::int64_t{blocks} * page_tokens * width)) {}

    Eigen::Map<Vector> slot(const StepRow& row, int token) const {
        const std::int64_t index = std::int64_t{row.block_of(token)} * page_tokens + token % page_tokens;
        return {values.get() + index * width, width};
    }

    /// One head's keys or values for one token, in the packed order.
    std::vector<Eigen::Map<Vector>> vectors_in(const KvPages& pages, const AttentionLayout& layout) const {
        std::vector<Eigen::Map<Vector>> vectors;
        for (const std::int64_t block : pages.blocks) {
            for (int head = pages.first_head; head < pages.first_head + pages.heads; ++head) {
                for (const int place : {head, layout.kv_heads + head}) {
                    for (int token = 0; token < page_tokens; ++token)
                        vectors.emplace_back(
                            values.get() + (block * page_tokens + token) * width + place * layout.head_size,
                            layout.head_size);
                }
            }
        }
        return vectors;
    }

    int width;
    std::shared_ptr<float> values;
};

class ReferenceDevice final : public HostDevice {
public:
    explicit ReferenceDevice(Precision precision) : precision_(precision) {}

    std::unique_ptr<KvCache> allocate_kv_cache(int blocks, const AttentionLayout& layout) override {
        return std::make_unique<PlainCache>(blocks, layout);
    }

    std::unique_ptr<Weight> load_matrix(const MatrixSource& source) override {
        auto weight = std::make_unique<PlainWeight>();
        weight->matrix = read(source);
        return weight;
    }

    std::unique_ptr<Weight> load_gated_matrices(const MatrixSource& gate, const MatrixSource& up) override {
        auto weight = std::make_unique<PlainWeight>();
        weight->matrix = read(gate);
        weight->up = read(up);
        return weight;
    }

    void embed(const Weight& table, int first_token, Buffer& out) override {
        const Matrix& matrix = static_cast<const PlainWeight&>(table).matrix;
        for (int row = 0; row < step_rows(); ++row) {
            const int index = step_row(row).token_id - first_token;
            row_of(out, row, matrix.cols()).setZero();
            if (index >= 0 && index < matrix.rows()) row_of(out, row, matrix.cols()) = matrix.row(index);
        }
    }

    void add_and_norm(Buffer& residual, const Buffer* delta, const Buffer& scale, float epsilon, int rows,
                      int width, Buffer& out) override {
        for (int row = 0; row < rows; ++row) {
            if (delta != nullptr) row_of(residual, row, width) += copy_row(*delta, row, width);
            row_of(out, row, width) = rms_norm(copy_row(residual, row, width), copy_row(scale, 0, width), epsilon);
        }
    }

    void matmul(const Buffer& in, const Weight& weight, const Buffer* bias, int rows, Buffer& out) override {
        const Matrix& matrix = static_cast<const PlainWeight&>(weight).matrix;
        for (int row = 0; row < rows; ++row) {
            Vector sums = product(matrix, in, row);
            if (bias != nullptr) sums += copy_row(*bias, 0, matrix.rows());
            row_of(out, row, matrix.rows()) = sums;
        }
    }

    void gated_matmul(const Buffer& in, const Weight& gate_and_up, int rows, Buffer& out) override {
        const auto& weight = static_cast<const PlainWeight&>(gate_and_up);
        const auto silu = [](float gate) { return gate / (1 + std::exp(-gate)); };
        for (int row = 0; row < rows; ++row) {
            row_of(out, row, weight.up.rows()) =
                product(weight.matrix, in, row).unaryExpr(silu).cwiseProduct(product(weight.up, in, row));
        }
    }

    void rotate_and_store(Buffer& qkv, const Buffer* query_scale, const Buffer* key_scale, float epsilon,
                          const AttentionLayout& layout, KvCache& cache) override {
        const auto& plain = static_cast<const PlainCache&>(cache);
        const int size = layout.head_size;
        for (int row = 0; row < step_rows(); ++row) {
            const int position = step_row(row).position;
            Eigen::Map<Vector> values = row_of(qkv, row, layout.qkv_width());
            for (int head = 0; head < layout.heads + layout.kv_heads; ++head) {
                Vector vector = values.segment(head * size, size);
                if (const Buffer* scale = head < layout.heads ? query_scale : key_scale) {
                    vector = rms_norm(vector, copy_row(*scale, 0, size), epsilon);
                }
                values.segment(head * size, size) = rotated(vector, position);
            }
            plain.slot(step_row(row), position) = rounded(values.tail(plain.width));
        }
    }

    void attend(const Buffer& qkv, const KvCache& cache, const AttentionLayout& layout, Buffer& out) override {
        const auto& plain = static_cast<const PlainCache&>(cache);
        const int size = layout.head_size;
        for (int row = 0; row < step_rows(); ++row) {
            const int end = step_row(row).position + 1;
            const int seen = layout.window_tokens == 0 ? end : std::min(end, layout.window_tokens);
            Matrix context(seen, plain.width);
            for (int index = 0; index < seen; ++index)
                context.row(index) = plain.slot(step_row(row), end - seen + index);
            for (int head = 0; head < layout.heads; ++head) {
                const int kv_head = head / (layout.heads / layout.kv_heads);
                const Vector query = copy_row(qkv, row, layout.qkv_width()).segment(head * size, size);
                const Matrix keys = context.middleCols(kv_head * size, size);
                const Matrix values = context.middleCols((layout.kv_heads + kv_head) * size, size);
                const Vector weights = softmax(keys * query / std::sqrt(static_cast<float>(size)));
                row_of(out, row, layout.heads * size).segment(head * size, size) = values.transpose() * weights;
            }
        }
    }

    void pack_kv(const KvCache& cache, const AttentionLayout& layout, const KvPages& pages, Buffer& out) override {
        std::int64_t row = 0;
        for (const Eigen::Map<Vector>& stored : static_cast<const PlainCache&>(cache).vectors_in(pages, layout))
            row_of(out, row++, layout.head_size) = stored;
    }

    void unpack_kv(const Buffer& in, const AttentionLayout& layout, const KvPages& pages, KvCache& cache) override {
        std::int64_t row = 0;
        for (Eigen::Map<Vector>& stored : static_cast<const PlainCache&>(cache).vectors_in(pages, layout))
            stored = copy_row(in, row++, layout.head_size);
    }

    void sample(const Buffer& logits, int parts, int part_width, int vocabulary, std::span<const Draw> draws,
                std::span<std::int32_t> tokens) override {
        const std::int64_t rows = std::ssize(tokens);
        const float* values = values_of(logits, parts * rows, part_width);
        for (int row = 0; row < rows; ++row) {
            std::vector<float> joined(vocabulary);
            for (int id = 0; id < vocabulary; ++id) {
                joined[id] = values[(id / part_width * rows + row) * part_width + id % part_width];
            }
            tokens[row] = choose_token(joined, draws[row].sampling, draws[row].uniform);
        }
    }

private:
    Vector rounded(Vector values) const {
        if (precision_ == Precision::bfloat16) values = values.unaryExpr(&round_to_bf16);
        return values;
    }

    Matrix read(const MatrixSource& source) const {
        if (source.dtype == StoredDtype::bf16) return read_as<Eigen::bfloat16>(source);
        if (source.dtype == StoredDtype::f16) return read_as<Eigen::half>(source);
        if (precision_ == Precision::float32) return read_as<float>(source);
        return read_as<float>(source).unaryExpr(&round_to_bf16);
    }

    Vector product(const Matrix& matrix, const Buffer& in, int row) const {
        return matrix * rounded(copy_row(in, row, matrix.cols()));
    }

    Vector rotated(const Vector& head, int position) const {
        const Eigen::Index pairs = head.size() / 2;
        Vector turned = head;
        for (Eigen::Index pair = 0; pair < pairs; ++pair) {
            const float angle = static_cast<float>(position) * rotation().inverse_frequencies.at(pair);
            const float cosine = std::cos(angle) * rotation().scale;
            const float sine = std::sin(angle) * rotation().scale;
            turned[pair] = head[pair] * cosine - head[pair + pairs] * sine;
            turned[pair + pairs] = head[pair + pairs] * cosine + head[pair] * sine;
        }
        return turned;
    }

    Precision precision_;
};

}  // namespace
}  // namespace rankcast::cpu

namespace rankcast {

std::unique_ptr<Device> make_reference_device(Precision precision) {
    return std::make_unique<cpu::ReferenceDevice>(precision);
}

}  // namespace rankcast
