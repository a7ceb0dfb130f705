#include <fmt/format.h>

#include <cstring>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"
#include "engine/forward/fp8_matrix.hpp"
#include "engine/forward/safetensors.hpp"
#include "engine/forward/weight_store.hpp"
#include "models/load.hpp"

namespace rankcast {
namespace {

std::vector<std::string> weight_files(const std::string& folder) {
    const std::string single = path_from(folder, "model.safetensors");
    const std::string index = single + ".index.json";
    if (path_exists(single)) return {single};
    if (!path_exists(index)) {
        throw InputError(folder, "the folder has neither model.safetensors nor model.safetensors.index.json",
                         "download the model's safetensors files, or add --load-format dummy");
    }
    const Config shards_by_tensor = read_config(index).section("weight_map");
    std::set<std::string> files;
    for (const std::string& tensor : shards_by_tensor.keys()) {
        const std::string shard = shards_by_tensor.text(tensor);
        const std::string path = path_from(folder, shard);
        if (files.insert(path).second && (shard.find('/') != std::string::npos || !path_exists(path))) {
            shards_by_tensor.refuse(printable(tensor), "the shard " + in_quotes(shard) + " is not in this folder",
                                    "download the model again");
        }
    }
    return {files.begin(), files.end()};
}

class Checkpoint final : public WeightStore {
public:
    Checkpoint(const std::string& folder, const Model& model) : format_(model.weights) {
        for (const std::string& path : weight_files(folder)) files_.emplace_back(path);
        for (const TensorSpec& tensor : all_tensors(model)) found_[tensor.name] = find(tensor, folder);
        refuse_contradictions(folder, model);
        // A device holds each of these groups as one matrix.
        const auto require_one_dtype = [&](const TensorSpec& first, const TensorSpec& second) {
            if (dtype_of(first) == dtype_of(second)) return;
            throw InputError(folder, fmt::format("{} and {} differ in dtype", first.name, second.name),
                             "save the checkpoint in one dtype");
        };
        for (int index = 0; index < model.layers; ++index) {
            const LayerTensors layer(model, index);
            for (const TensorSpec& projection : layer.qkv) require_one_dtype(layer.qkv.front(), projection);
            for (const MlpTensors& mlp : layer.mlps) require_one_dtype(mlp.gate, mlp.up);
        }
    }

    StoredDtype dtype_of(const TensorSpec& tensor) const override { return found_.at(tensor.name).dtype; }

    void read(const TensorSpec& tensor, Extent rows, Extent columns, std::byte* out) const override {
        const Found& found = found_.at(tensor.name);
        const std::size_t value_bytes = bytes_per_value(found.dtype);
        if (found.fp8) found.fp8->widen(rows, columns, out);
        for (std::size_t row = 0; !found.fp8 && row < static_cast<std::size_t>(rows.count); ++row) {
            std::memcpy(out + row * columns.count * value_bytes,
                        found.data + ((rows.first + row) * tensor.columns + columns.first) * value_bytes,
                        columns.count * value_bytes);
        }
        count_resident(value_bytes * rows.count * tensor.columns);
    }

    std::optional<Fp8Source> in_fp8(const TensorSpec& tensor, Extent rows, Extent columns) const override {
        const std::optional<Fp8Matrix>& matrix = found_.at(tensor.name).fp8;
        if (!matrix || !format_.quantizes_activations) return std::nullopt;
        std::optional<Fp8Scales> scales = matrix->scales_of(rows, columns);
        if (!scales) return std::nullopt;
        return Fp8Source{std::move(*scales), [this, stored = *matrix, rows, columns, row_bytes = tensor.columns](
                                                 int first_row, int count, void* out) {
                             stored.copy({rows.first + first_row, count}, columns, static_cast<std::byte*>(out));
                             count_resident(std::size_t{1} * count * row_bytes);
                         }};
    }

private:
    struct Found {
        StoredDtype dtype = StoredDtype::bf16;
        const std::byte* data = nullptr;
        std::optional<Fp8Matrix> fp8;  ///< which is read as `dtype`
    };

    void count_resident(std::size_t bytes) const {
        constexpr std::size_t most_resident_bytes = std::size_t{4} << 20;
        resident_bytes_ += bytes;
        if (resident_bytes_ < most_resident_bytes) return;
        for (const SafetensorsFile& file : files_) file.release_pages();
        resident_bytes_ = 0;
    }

    /// Tensors that the config would leave unread, although they would change the result.
    void refuse_contradictions(const std::string& folder, const Model& model) const {
        const std::string fix = "use the config.json and the weights of one and the same model";
        std::set<std::string> names;
        for (const SafetensorsFile& file : files_) {
            for (const auto& [name, tensor] : file.tensors()) {
                if (!names.insert(name).second)
                    throw InputError(file.path(), in_quotes(name) + " is also in another shard",
                                     "download the model again");
                if (name.ends_with("pre_quant_scale"))
                    throw InputError(file.path(),
                                     in_quotes(name) + " rescales inputs, which the engine does not do",
                                     "use the model's 16-bit checkpoint, or a plain FP8 one");
            }
        }
        if (names.contains(LayerTensors(model, model.layers).mlp_norm.name)) {
            throw InputError(folder,
                             fmt::format("the weights have more layers than config.json's {}", model.layers), fix);
        }
        TensorSpec head = embedding_tensor(model);
        head.name = "lm_head.weight";
        if (!model.tied_embeddings || !names.contains(head.name)) return;
        // Many checkpoints store a tied head twice. A head that was trained apart differs from its first row on.
        const Found stored = find(head, folder);
        const Found& tied = found_.at(embedding_tensor(model).name);
        if (stored.fp8 || tied.fp8 || stored.dtype != tied.dtype ||
            std::memcmp(stored.data, tied.data, std::size_t{1} * model.hidden * bytes_per_value(tied.dtype)) != 0) {
            throw InputError(folder, "config.json ties the embeddings, but lm_head.weight differs from them",
                             "set tie_word_embeddings to false");
        }
    }

    Found find(const TensorSpec& wanted, const std::string& folder) const {
        std::vector<std::uint64_t> shape{static_cast<std::uint64_t>(wanted.columns)};
        if (wanted.kind == TensorSpec::Kind::matrix) shape.insert(shape.begin(), wanted.rows);
        const std::string fix = "use the config.json and the weights of one and the same model";
        for (const SafetensorsFile& file : files_) {
            const auto entry = file.tensors().find(wanted.name);
            if (entry == file.tensors().end()) continue;
            const SafetensorsFile::Tensor& tensor = entry->second;
            const std::string place = file.path() + ": " + wanted.name;
            const bool is_fp8 = tensor.dtype == "F8_E4M3" && wanted.kind == TensorSpec::Kind::matrix;
            if (!tensor.plain_dtype() && !is_fp8)
                throw InputError(place, "its dtype is " + in_quotes(tensor.dtype),
                                 "use a BF16, F16, F32 or FP8 (E4M3) checkpoint");
            if (tensor.shape != shape) {
                throw InputError(place,
                                 fmt::format("its shape is [{}], but config.json implies [{}]",
                                             fmt::join(tensor.shape, ", "), fmt::join(shape, ", ")),
                                 fix);
            }
            Found found{tensor.plain_dtype().value_or(StoredDtype::f32), tensor.data};
            if (is_fp8) found.fp8.emplace(wanted, tensor.data, scales_of(wanted, place), format_, place);
            return found;
        }
        throw InputError(folder, fmt::format("the tensor {} is missing", wanted.name), fix);
    }

    /// Despite its name, `weight_scale_inv` also multiplies.
    const SafetensorsFile::Tensor& scales_of(const TensorSpec& matrix, const std::string& place) const {
        for (const SafetensorsFile& file : files_) {
            for (const char* ending : {"_scale", "_scale_inv"}) {
                if (const auto entry = file.tensors().find(matrix.name + ending); entry != file.tensors().end())
                    return entry->second;
            }
        }
        throw InputError(place, "it is in FP8, and has neither weight_scale nor weight_scale_inv",
                         "download the model again");
    }

    Quantization format_;
    std::vector<SafetensorsFile> files_;
    std::map<std::string, Found> found_;
    mutable std::size_t resident_bytes_ = 0;
};

}  // namespace

std::unique_ptr<WeightStore> open_checkpoint(const std::string& folder, const Model& model) {
    return std::make_unique<Checkpoint>(folder, model);
}

}  // namespace rankcast
