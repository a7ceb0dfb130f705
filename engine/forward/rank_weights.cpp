#include "engine/forward/rank_weights.hpp"

#include <algorithm>

#include "engine/device/number_formats.hpp"
#include "models/shard.hpp"

namespace rankcast {
namespace {

/// Some rows of a tensor. Any that lie past its end are padding, and read as zeros.
struct RowSlice {
    TensorSpec tensor;
    Extent rows;
};

/// Of `slices` laid one below the other, each that `wanted` meets: its index, the rows met, counted from its own
/// first, and how many of `wanted` come before them. Padding is left out.
template <class Visit>
void visit_stored_rows(const std::vector<RowSlice>& slices, Extent wanted, const Visit& visit) {
    int slice_start = 0;
    for (std::size_t index = 0; index < slices.size(); ++index) {
        const auto& [tensor, rows] = slices[index];
        const int begin = std::max(wanted.first, slice_start);
        const int end =
            std::min(wanted.first + wanted.count, slice_start + std::min(rows.count, tensor.rows - rows.first));
        if (begin < end)
            visit(index, Extent{begin - slice_start, end - begin}, std::size_t{1} * (begin - wanted.first));
        slice_start += rows.count;
    }
}

class Loader {
public:
    Loader(const Model& model, const RankPlace& place, const WeightStore& store, Device& device,
           const std::function<void()>& on_progress)
        : model_(model),
          place_(place),
          shard_(model, place.split()),
          store_(store),
          device_(device),
          on_progress_(on_progress) {}

    RankWeights load() const {
        const Stage& stage = place_.stage;
        RankWeights weights;
        if (stage.has_embedding) weights.embedding = vocabulary_slice(embedding_tensor(model_));
        for (int layer = 0; layer < stage.layers; ++layer)
            weights.layers.push_back(load_layer(LayerTensors(model_, place_.stage.first_layer + layer)));
        if (!stage.has_output_head) return weights;
        weights.final_norm = whole_vector(final_norm_tensor(model_));
        weights.output_head = model_.tied_embeddings && weights.embedding
                                  ? weights.embedding
                                  : vocabulary_slice(output_head_tensor(model_));
        return weights;
    }

private:
    Extent own(int count) const { return {place_.tp_position * count, count}; }

    LayerWeights load_layer(const LayerTensors& tensors) const {
        const Extent queries = own(shard_.heads * model_.head_size);
        // With more ranks than KV heads, neighbouring ranks take the same one.
        const Extent keys{place_.tp_position * model_.kv_heads / place_.tp * model_.head_size,
                          shard_.kv_heads * model_.head_size};
        const Extent hidden{0, model_.hidden};

        LayerWeights layer;
        layer.attention_norm = whole_vector(tensors.attention_norm);
        layer.qkv = device_.load_matrix(
            projection({{tensors.qkv[0], queries}, {tensors.qkv[1], keys}, {tensors.qkv[2], keys}}, hidden));
        if (!tensors.qkv_biases.empty()) {
            layer.qkv_bias = joined_vectors(
                {{tensors.qkv_biases[0], queries}, {tensors.qkv_biases[1], keys}, {tensors.qkv_biases[2], keys}});
        }
        if (!tensors.head_norms.empty()) {
            layer.query_norm = whole_vector(tensors.head_norms[0]);
            layer.key_norm = whole_vector(tensors.head_norms[1]);
        }
        layer.attention_output = device_.load_matrix(projection({{tensors.attention_output, hidden}}, queries));
        if (tensors.output_bias && place_.tp_position == 0) layer.output_bias = whole_vector(*tensors.output_bias);
        layer.mlp_norm = whole_vector(tensors.mlp_norm);
        if (!tensors.router) {
            const ExpertSource mlp = mlp_slice(tensors.mlps.front(), own(shard_.mlp_width));
            layer.mlp = {device_.load_gated_matrices(mlp.gate, mlp.up), device_.load_matrix(mlp.down)};
            return layer;
        }
        layer.router = device_.load_matrix(stacked({{*tensors.router, {0, model_.experts}}}, hidden));
        const Extent experts = place_.own_experts(model_);
        const Extent slice{place_.whole_experts ? 0 : place_.expert_position() * shard_.expert_width,
                           shard_.expert_width};
        std::vector<ExpertSource> sources;
        sources.reserve(experts.count);
        for (const MlpTensors& expert : std::span(tensors.mlps).subspan(experts.first, experts.count))
            sources.push_back(mlp_slice(expert, slice));
        layer.experts = device_.load_experts(sources);
        return layer;
    }

    ExpertSource mlp_slice(const MlpTensors& tensors, Extent slice) const {
        const Extent hidden{0, model_.hidden};
        return {projection({{tensors.gate, slice}}, hidden), projection({{tensors.up, slice}}, hidden),
                projection({{tensors.down, hidden}}, slice)};
    }

    std::shared_ptr<Weight> vocabulary_slice(const TensorSpec& tensor) const {
        return device_.load_matrix(stacked({{tensor, own(shard_.vocabulary)}}, {0, model_.hidden}));
    }

    /// As `stacked`, and also in FP8 if all the slices are so, with scales of one kind.
    MatrixSource projection(const std::vector<RowSlice>& slices, Extent columns) const {
        MatrixSource source = stacked(slices, columns);
        Fp8Scales scales;
        std::vector<decltype(Fp8Source::read)> parts;
        for (const RowSlice& slice : slices) {
            std::optional<Fp8Source> part = store_.in_fp8(slice.tensor, slice.rows, columns);
            if (!part || (!parts.empty() && part->scales.are_for_blocks != scales.are_for_blocks)) return source;
            scales.are_for_blocks = part->scales.are_for_blocks;
            scales.values.insert(scales.values.end(), part->scales.values.begin(), part->scales.values.end());
            parts.push_back(std::move(part->read));
        }
        const auto read = [this, slices, parts, columns](int first_row, int count, void* out) {
            on_progress_();
            visit_stored_rows(slices, {first_row, count}, [&](std::size_t index, Extent rows, std::size_t earlier) {
                parts[index](rows.first, rows.count, static_cast<std::byte*>(out) + earlier * columns.count);
            });
        };
        source.fp8 = {std::move(scales), read};
        return source;
    }

    /// The slices one below the other.
    MatrixSource stacked(const std::vector<RowSlice>& slices, Extent columns) const {
        MatrixSource source{0, columns.count, store_.dtype_of(slices.front().tensor)};
        for (const RowSlice& slice : slices) source.rows += slice.rows.count;
        const std::size_t row_bytes = std::size_t{1} * columns.count * bytes_per_value(source.dtype);
        source.read = [this, slices, columns, row_bytes](int first_row, int count, void* out) {
            on_progress_();
            auto* bytes = static_cast<std::byte*>(out);
            std::fill_n(bytes, count * row_bytes, std::byte{0});
            visit_stored_rows(slices, {first_row, count}, [&](std::size_t index, Extent rows, std::size_t earlier) {
                const RowSlice& slice = slices[index];
                store_.read(slice.tensor, {slice.rows.first + rows.first, rows.count}, columns,
                            bytes + earlier * row_bytes);
            });
        };
        return source;
    }

    std::unique_ptr<Buffer> whole_vector(const TensorSpec& tensor) const {
        return joined_vectors({{tensor, {0, tensor.columns}}});
    }

    std::unique_ptr<Buffer> joined_vectors(const std::vector<std::pair<TensorSpec, Extent>>& parts) const {
        std::vector<float> values;
        for (const auto& [tensor, extent] : parts) {
            const StoredDtype dtype = store_.dtype_of(tensor);
            std::vector<std::byte> bytes(std::size_t{1} * extent.count * bytes_per_value(dtype));
            store_.read(tensor, {0, 1}, extent, bytes.data());
            for (std::size_t offset = 0; offset < bytes.size(); offset += bytes_per_value(dtype))
                values.push_back(read_value(bytes.data() + offset, dtype));
        }
        std::unique_ptr<Buffer> buffer = device_.allocate(std::ssize(values));
        device_.upload(values, *buffer, 0);
        return buffer;
    }

    const Model& model_;
    RankPlace place_;
    Shard shard_;
    const WeightStore& store_;
    Device& device_;
    const std::function<void()>& on_progress_;
};

}  // namespace

Extent RankPlace::own_experts(const Model& model) const {
    if (!whole_experts) return {0, model.experts};
    const int each = model.experts / split().expert_ranks();
    const int left_over = model.experts % split().expert_ranks();
    const int position = expert_position();
    return {position * each + std::min(position, left_over), each + (position < left_over ? 1 : 0)};
}

Mixture RankPlace::mixture(const Model& model, const Numerics& numerics, const DeviceLimits& limits) const {
    const Extent own = own_experts(model);
    return {.hidden = model.hidden,
            .width = Shard(model, split()).expert_width,
            .experts = model.experts,
            .experts_per_token = model.experts_per_token,
            .normalizes_shares = numerics.normalizes_expert_shares,
            .first_own_expert = own.first,
            .own_experts = own.count,
            .most_rows = limits.tokens * replicas};
}

RankWeights load_rank_weights(const Model& model, const RankPlace& place, const WeightStore& store, Device& device,
                              const std::function<void()>& on_progress) {
    return Loader(model, place, store, device, on_progress).load();
}

}  // namespace rankcast
