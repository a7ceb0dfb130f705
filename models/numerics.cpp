#include "models/numerics.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "models/families/families.hpp"

namespace rankcast {
namespace {

constexpr double full_turn = 2 * std::numbers::pi;

double positive(const Config& config, const std::string& key) {
    const double value = config.number(key);
    if (value <= 0)
        config.refuse(key, "it must be above zero", "compare the file with the model's own config.json");
    return value;
}

double positive_or(const Config& config, const std::string& key, double otherwise) {
    return config.has(key) ? positive(config, key) : otherwise;
}

/// Divides each frequency by `factor`, in the share that `slowed_share(pair)` gives, from none of it to all.
template <class SlowedShare>
void slow_down(std::vector<float>& frequencies, double factor, const SlowedShare& slowed_share) {
    for (std::size_t pair = 0; pair < frequencies.size(); ++pair) {
        const double share = std::clamp<double>(slowed_share(pair), 0, 1);
        frequencies[pair] = static_cast<float>(frequencies[pair] * (1 - share + share / factor));
    }
}

/// Pairs that turn many times within the trained context keep their pace, and those that turn few times are slowed.
void apply_llama3(const Config& rope, std::vector<float>& frequencies) {
    const double few_turns = positive(rope, "low_freq_factor");
    const double many_turns = positive(rope, "high_freq_factor");
    const double trained_tokens = rope.size("original_max_position_embeddings");
    slow_down(frequencies, positive(rope, "factor"), [&](std::size_t pair) {
        const double turns = trained_tokens * frequencies[pair] / full_turn;
        return turns >= many_turns ? 0 : turns <= few_turns ? 1 : (many_turns - turns) / (many_turns - few_turns);
    });
}

/// The same idea with a ramp that is linear in the pair's index, and sharper attention to go with it.
void apply_yarn(const Config& rope, double base, int trained_tokens, Numerics& numerics) {
    const double factor = positive(rope, "factor");
    const auto pairs = static_cast<double>(numerics.inverse_frequencies.size());
    const auto pair_that_turns = [&](double turns) {
        return pairs * std::log(trained_tokens / (turns * full_turn)) / std::log(base);
    };
    double first = pair_that_turns(positive_or(rope, "beta_fast", 32));
    double last = pair_that_turns(positive_or(rope, "beta_slow", 1));
    if (rope.flag_or("truncate", true)) {
        first = std::floor(first);
        last = std::ceil(last);
    }
    first = std::max(first, 0.0);
    last = std::max(std::min(last, 2 * pairs - 1), first + 1e-3);
    slow_down(numerics.inverse_frequencies, factor,
              [&](std::size_t pair) { return (static_cast<double>(pair) - first) / (last - first); });

    const auto sharpening = [&](double weight) { return 1 + 0.1 * weight * std::log(std::max(factor, 1.0)); };
    const bool is_ratio = rope.has("mscale") && rope.has("mscale_all_dim");
    const double usual =
        is_ratio ? sharpening(rope.number("mscale")) / sharpening(rope.number("mscale_all_dim")) : sharpening(1);
    numerics.rotation_scale = static_cast<float>(positive_or(rope, "attention_factor", usual));
}

void read_rotation(const Config& config, const Model& model, double default_base, Numerics& numerics) {
    const Config rope = config.has("rope_scaling")      ? config.section("rope_scaling")
                        : config.has("rope_parameters") ? config.section("rope_parameters")
                                                        : config;
    for (const Config& place : {config, rope}) {
        if (positive_or(place, "partial_rotary_factor", 1) != 1)
            place.refuse("partial_rotary_factor", "the engine applies RoPE to whole heads only",
                         "use another model");
    }
    const double base = positive_or(rope, "rope_theta", positive_or(config, "rope_theta", default_base));
    for (int value = 0; value < model.head_size; value += 2) {
        // In 32 bits, as the models were trained.
        numerics.inverse_frequencies.push_back(
            1 /
            std::pow(static_cast<float>(base), static_cast<float>(value) / static_cast<float>(model.head_size)));
    }
    const int configured_tokens = config.size("max_position_embeddings");
    const std::string type_key = rope.has("rope_type") ? "rope_type" : "type";
    const std::string type = rope.text_or(type_key, "default");
    if (type == "linear") {
        slow_down(numerics.inverse_frequencies, positive(rope, "factor"), [](std::size_t /*pair*/) { return 1.0; });
    } else if (type == "llama3") {
        apply_llama3(rope, numerics.inverse_frequencies);
    } else if (type == "yarn") {
        apply_yarn(rope, base, rope.size_or("original_max_position_embeddings", configured_tokens), numerics);
    } else if (type == "dynamic") {
        // Beyond this the frequencies change with every token, and cached keys would be stale.
        numerics.longest_context = configured_tokens;
    } else if (type != "default") {
        rope.refuse(type_key, in_quotes(type) + " is not a RoPE variant that the engine has",
                    "use default, linear, dynamic, llama3 or yarn");
    }
}

const ForwardRules& forward_rules_of(const Config& config, const Model& model) {
    if (model.forward_rules) return *model.forward_rules;
    std::vector<std::string> supported;
    for (const auto& [family, reader] : families::all_readers()) {
        if (reader.forward_rules) supported.push_back(family);
    }
    config.refuse("model_type", "the engine does not run " + in_quotes(model.family),
                  fmt::format("use one of these: {}; `simulate` supports more", fmt::join(supported, ", ")));
}

/// The forward pass would leave these out without a word, even if a family's rules were given by mistake.
void refuse_parts_without_kernels(const Config& config, const Model& model) {
    const auto is_absent = [](LayerPart part) { return part == LayerPart::none; };
    for (const auto& [has_part, part] : std::initializer_list<std::pair<bool, const char*>>{
             {model.layers_with(LayerPart::state_space) > 0, "Mamba or linear attention layers"},
             {std::ranges::any_of(model.mixers, is_absent), "layers without attention"},
             {std::ranges::any_of(model.feed_forwards, is_absent), "layers without an MLP"},
             {model.latent.kv_rank > 0, "MLA"},
             {!model.selectors.empty(), "sparse attention"},
             {model.gated_attention || model.gated_heads, "gated attention"},
             {model.value_size > 0, "values of another size than keys"},
             {!model.mlp_widths.empty(), "MLPs of several widths"},
             {model.expert_latent_size > 0, "latent experts"},
             {model.keys_are_values, "one projection for keys and values"},
             {model.windowed_heads.has_value(), "other heads in sliding-window layers"},
             {model.shared_width > 0, "shared experts"},
             {!model.gated_mlp, "an MLP without a gate"},
             {model.norms_per_layer != 2, "other than two norms in a layer"},
             {model.norm_bias, "norms with a bias"},
             {model.learned_positions, "learned position embeddings"}}) {
        if (has_part)
            config.refuse("model_type", fmt::format("the engine does not run models with {}", part),
                          "use another model; `simulate` supports this one");
    }
}

void refuse_unsupported_options(const Config& config, const Model& model, const ForwardRules& rules) {
    // A worker's program takes each kind of layer in one run, which would change their order.
    if (const int dense_layers = model.layers_with(LayerPart::mlp); dense_layers > 0 && model.experts > 0) {
        config.refuse(
            config.size_or("decoder_sparse_step", 1) > 1 ? "decoder_sparse_step" : "mlp_only_layers",
            "the engine does not run " + counted(dense_layers, "dense layer") + " among layers with experts",
            "use a model with experts in every layer; `simulate` supports this one");
    }
    if (rules.windows_every_layer && config.flag_or("use_sliding_window", false) &&
        !model.every_layer_is_windowed())
        config.refuse(
            "use_sliding_window",
            fmt::format("the engine runs {} with a sliding window in all layers or in none", model.family),
            "set it to false, or give sliding_window and set max_window_layers to 0");
    if (model.weights.bits < 16)
        config.refuse("quantization_config", "the engine runs no quantised weights but FP8",
                      "use the model's 16-bit or FP8 checkpoint");
    if (config.is_section("quantization_config")) {
        const Config method = config.section("quantization_config");
        if (method.is_section("transform_config") && !method.section("transform_config").keys().empty())
            method.refuse("transform_config", "the engine does not apply rotations",
                          "use the model's 16-bit checkpoint, or a plain FP8 one");
    }
    if (config.text_or("hidden_act", "silu") != "silu")
        config.refuse("hidden_act", "the engine's MLP uses silu only", "use another model");
    if (model.mlp_bias) config.refuse("mlp_bias", "the engine's MLP has no biases", "use another model");
    if (model.head_size % 2 != 0)
        config.refuse("head_dim", "rotary positions need an even head size", "correct the value");
}

}  // namespace

Model with_fp8_widened(Model model) {
    model.kv_quantizer = KvQuantizer::none;
    if (model.weights.dtype != WeightDtype::fp8) return model;
    model.weights = model.plain_weights();
    model.formats.clear();
    model.output_head_format = plain_format;
    return model;
}

Numerics read_numerics(const Config& config, const Model& model) {
    const ForwardRules& rules = forward_rules_of(config, model);
    refuse_parts_without_kernels(config, model);
    refuse_unsupported_options(config, model, rules);
    Numerics numerics{
        .norm_epsilon = static_cast<float>(positive_or(config, "rms_norm_eps", rules.default_norm_epsilon)),
        .longest_context = limits::tokens,
        .normalizes_expert_shares =
            rules.always_normalizes_expert_shares || config.flag_or("norm_topk_prob", false)};
    read_rotation(config, model, rules.default_rope_base, numerics);
    return numerics;
}

std::vector<int> read_end_tokens(const Config& config) {
    const std::string key = "eos_token_id";
    if (!config.has(key)) return {};
    return config.is_list(key) ? config.integers(key) : std::vector{config.integer_or(key, 0)};
}

}  // namespace rankcast
