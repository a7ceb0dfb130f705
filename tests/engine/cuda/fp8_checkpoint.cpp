#include "tests/engine/cuda/fp8_checkpoint.hpp"

#include <fmt/format.h>

#include <random>

#include "tests/engine/cpu/rig.hpp"

namespace rankcast::testing {
namespace {

constexpr int fp8_side = 256;

class Fp8File {
public:
    explicit Fp8File(bool has_blocks) : has_blocks_(has_blocks) {}

    void add_floats(const std::string& name, const std::vector<int>& shape, float mean, float bound) {
        int count = 1;
        for (const int side : shape) count *= side;
        Values values = random_values(count, random_(), bound);
        for (float& value : values) value += mean;
        add(name, "F32", shape, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(float)});
    }

    /// Its scales differ by up to three times, so that one in the wrong place shows.
    void add_matrix(const std::string& name) {
        std::string bits(std::size_t{fp8_side} * fp8_side, 0);
        // From 32 to 416, of either sign.
        for (char& value : bits) value = static_cast<char>(0x60 + random_() % 30 + random_() % 2 * 0x80);
        add(name, "F8_E4M3", {fp8_side, fp8_side}, bits);
        const std::vector<int> shape = has_blocks_                             ? std::vector{2, 2}
                                       : name.find("mlp") != std::string::npos ? std::vector{fp8_side, 1}
                                                                               : std::vector{1};
        add_floats(name + "_scale", shape, 2e-4F, 1e-4F);
    }

    std::string bytes() const {
        const std::string text = header_.dump();
        const std::uint64_t length = text.size();
        return std::string(reinterpret_cast<const char*>(&length), sizeof length) + text + data_;
    }

private:
    void add(const std::string& name, const char* dtype, const std::vector<int>& shape, std::string_view values) {
        header_[name] = {
            {"dtype", dtype}, {"shape", shape}, {"data_offsets", {data_.size(), data_.size() + values.size()}}};
        data_ += values;
    }

    bool has_blocks_;
    std::mt19937 random_{1};
    nlohmann::json header_;
    std::string data_;
};

}  // namespace

std::unique_ptr<TinyRuns> runs_in_fp8(const std::string& method, int experts) {
    const std::string mixture = fmt::format(
        R"(, "model_type": "qwen3_moe", "moe_intermediate_size": 256, "num_experts": {0}, "num_experts_per_tok": {0})",
        experts);
    auto runs = std::make_unique<TinyRuns>(
        R"("num_hidden_layers": 2, "hidden_size": 256, "intermediate_size": 256, "num_attention_heads": 4, )"
        R"("num_key_value_heads": 4, "head_dim": 64, "attention_bias": true, "quantization_config": )" +
        method + (experts > 0 ? mixture : ""));
    Fp8File file(method.find("weight_block_size") != std::string::npos);
    file.add_floats("model.embed_tokens.weight", {301, fp8_side}, 0, 1);
    file.add_floats("lm_head.weight", {301, fp8_side}, 0, 0.1F);
    file.add_floats("model.norm.weight", {fp8_side}, 1, 0.2F);
    for (const int layer : {0, 1}) {
        const auto named = [&](const std::string& part, const char* kind) {
            return fmt::format("model.layers.{}.{}.{}", layer, part, kind);
        };
        for (const char* norm : {"input_layernorm", "post_attention_layernorm"})
            file.add_floats(named(norm, "weight"), {fp8_side}, 1, 0.2F);
        for (const char* part : {"self_attn.q_proj", "self_attn.k_proj", "self_attn.v_proj", "self_attn.o_proj"}) {
            file.add_matrix(named(part, "weight"));
            file.add_floats(named(part, "bias"), {fp8_side}, 0, 0.2F);
        }
        const auto add_mlp = [&](const std::string& mlp) {
            for (const char* part : {".gate_proj", ".up_proj", ".down_proj"})
                file.add_matrix(named(mlp + part, "weight"));
        };
        if (experts == 0) {
            add_mlp("mlp");
            continue;
        }
        for (const char* norm : {"self_attn.q_norm", "self_attn.k_norm"})
            file.add_floats(named(norm, "weight"), {64}, 1, 0.2F);
        file.add_floats(named("mlp.gate", "weight"), {experts, fp8_side}, 0, 0.1F);
        for (int expert = 0; expert < experts; ++expert) add_mlp(fmt::format("mlp.experts.{}", expert));
    }
    runs->use_checkpoint(file.bytes());
    return runs;
}

}  // namespace rankcast::testing
