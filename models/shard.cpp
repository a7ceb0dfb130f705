#include "models/shard.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <optional>

#include "base/units.hpp"

namespace rankcast {
namespace {

int padded_vocabulary(const Model& model) {
    constexpr int multiple = 64;
    return divide_rounding_up(model.vocabulary, multiple) * multiple;
}

std::int64_t norm_values(const Model& model) {
    return std::int64_t{model.hidden} * (model.norm_bias ? 2 : 1);
}

/// Sums `size_of` over a layer's quantisable matrices.
template <class SizeOf>
std::int64_t sum_over_matrices(const Model& model, const Shard& shard, const SizeOf& size_of) {
    return size_of(shard.qkv) + size_of(shard.attention_output) +
           std::max(1, model.experts) * (size_of(shard.mlp_up) + size_of(shard.mlp_down));
}

/// The values outside those matrices, for a stage whose embedding table has `vocabulary` rows.
std::int64_t plain_values(const Model& model, const Shard& shard, const StageContents& stage, int vocabulary) {
    const std::int64_t hidden = model.hidden;
    std::int64_t per_layer = model.norms_per_layer * norm_values(model) + model.experts * hidden;
    if (model.head_norms) per_layer += std::int64_t{2} * model.head_size;
    if (model.qkv_bias) per_layer += shard.qkv.outputs;
    if (model.output_bias) per_layer += hidden;
    if (model.mlp_bias) per_layer += std::max(1, model.experts) * (shard.mlp_up.outputs + hidden);

    std::int64_t values = per_layer * stage.layers;
    if (stage.has_embedding) values += (vocabulary + (model.learned_positions ? model.max_positions : 0)) * hidden;
    if (stage.has_output_head) values += norm_values(model);
    // Tying saves nothing in a pipeline: the last stage needs its own copy.
    if (stage.has_output_head && !(model.tied_embeddings && stage.has_embedding)) values += vocabulary * hidden;
    return values;
}

/// What a rank's share of the MLP's width must be a multiple of; 0 if any will do.
int mlp_input_multiple(const Model& model) {
    const Quantization& weights = model.weights;
    if (model.experts == 0) return weights.group_inputs;
    if (weights.dtype == WeightDtype::mxfp4) return 0;  // vLLM pads these experts
    // It halves the groups of AWQ and GPTQ experts until they fit, repeating their scales.
    constexpr int smallest_group = 32;
    const bool is_integer = weights.dtype == WeightDtype::int4 || weights.dtype == WeightDtype::int8;
    int group = weights.group_inputs;
    while (is_integer && group % 2 == 0 && group / 2 >= smallest_group) group /= 2;
    return group;
}

/// No rank's slice may cut through the weights that share a scale.
std::optional<Finding> quantization_fault(const Model& model, int tp) {
    const Shard shard(model, tp);
    for (const auto& [inputs, group] : {std::pair(model.mlp_width, mlp_input_multiple(model)),
                                        std::pair(model.heads * model.head_size, model.weights.group_inputs)}) {
        if (group == 0 || (inputs / tp) % group == 0) continue;
        return Finding{
            "quantization-groups", Severity::error,
            fmt::format("TP {} does not divide the {:g} quantisation groups of {} in a matrix of {} inputs", tp,
                        static_cast<double>(inputs) / group, group, inputs)};
    }
    // Fused matrices are checked part by part.
    const int block = model.weights.group_outputs;
    for (const auto& [part, outputs] :
         {std::pair("MLP", shard.mlp_width), std::pair("query", shard.heads * model.head_size),
          std::pair("key and value", shard.kv_heads * model.head_size)}) {
        if (block == 0 || outputs % block == 0) continue;
        return Finding{"quantization-blocks", Severity::error,
                       fmt::format("TP {} leaves a rank {} {} outputs, which is not a whole number of quantisation "
                                   "blocks of {}",
                                   tp, outputs, part, block)};
    }
    return std::nullopt;
}

std::optional<Finding> first_split_fault(const Model& model, int tp) {
    const auto fault = [&](const char* id, const std::string& what) {
        return Finding{id, Severity::error, fmt::format("TP {} does not divide {}", tp, what), ""};
    };
    if (model.heads % tp != 0)
        return fault("heads-not-divisible", fmt::format("the {} attention heads", model.heads));
    if (model.kv_heads % tp != 0 && tp % model.kv_heads != 0) {
        return fault("kv-heads-not-divisible",
                     fmt::format("the {} KV heads, and is not a multiple of them", model.kv_heads));
    }
    if (padded_vocabulary(model) % tp != 0) {
        return fault("vocabulary-not-divisible",
                     fmt::format("the padded vocabulary of {}", padded_vocabulary(model)));
    }
    if (model.mlp_width % tp != 0)
        return fault("mlp-not-divisible", fmt::format("the MLP width of {}", model.mlp_width));

    return tp == 1 ? std::nullopt : quantization_fault(model, tp);
}

}  // namespace

Shard::Shard(const Model& model, int tp)
    : heads(model.heads / tp),
      kv_heads(std::max(1, model.kv_heads / tp)),
      mlp_width(model.mlp_width / tp),
      vocabulary(padded_vocabulary(model) / tp),
      qkv{(heads + std::int64_t{2} * kv_heads) * model.head_size, model.hidden},
      attention_output{model.hidden, std::int64_t{heads} * model.head_size},
      mlp_up{std::int64_t{mlp_width} * (model.gated_mlp ? 2 : 1), model.hidden},
      mlp_down{model.hidden, mlp_width} {}

std::int64_t parameter_count(const Model& model) {
    const Shard whole(model, 1);
    const auto values = [](const Matrix& matrix) { return matrix.outputs * matrix.inputs; };
    return model.layers * sum_over_matrices(model, whole, values) +
           plain_values(model, whole, {model.layers, true, true}, model.vocabulary);
}

std::int64_t rank_weight_bytes(const Model& model, int tp, const StageContents& stage) {
    const Shard shard(model, tp);
    const auto bytes = [&](const Matrix& matrix) {
        return model.weights.matrix_bytes(matrix.outputs, matrix.inputs);
    };
    return stage.layers * sum_over_matrices(model, shard, bytes) +
           plain_value_bytes * plain_values(model, shard, stage, shard.vocabulary);
}

std::int64_t rank_kv_bytes_per_token(const Model& model, int tp, int layers, KvDtype dtype) {
    return std::int64_t{2} * layers * Shard(model, tp).kv_heads * model.head_size * bytes_per_value(dtype);
}

std::vector<Finding> context_warnings(const Model& model, int max_model_len) {
    if (max_model_len <= model.max_positions) return {};
    return {
        {"context-past-model-limit", Severity::warning,
         fmt::format("--max-model-len {} is above the model's own limit of {}", max_model_len, model.max_positions),
         "lower it; vLLM needs VLLM_ALLOW_LONG_MAX_MODEL_LEN=1 to start with it"}};
}

std::vector<Finding> tensor_split_faults(const Model& model, int tp) {
    std::optional<Finding> fault = first_split_fault(model, tp);
    if (!fault) return {};
    std::vector<int> usable;
    for (int candidate = 1; candidate <= model.heads; ++candidate) {
        if (model.heads % candidate == 0 && !first_split_fault(model, candidate)) usable.push_back(candidate);
    }
    fault->fix = usable.size() == 1 ? "use --tp 1, and split the model with --pp"
                                    : fmt::format("choose --tp from {}", fmt::join(usable, ", "));
    return {*fault};
}

}  // namespace rankcast
