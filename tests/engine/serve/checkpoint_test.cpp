#include <fmt/format.h>

#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <nlohmann/json.hpp>
#include <random>

#include "engine/forward/weight_store.hpp"
#include "models/hub/cache.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/files.hpp"
#include "tests/support/program.hpp"
#include "tests/support/setups.hpp"

namespace rankcast::testing {
namespace {

using nlohmann::json;

const Model model = model_named(source_path("examples/tiny-model"));

/// F32 tensors in which value `i` of the file is `i`.
struct Shard {
    json header = json::object();
    std::vector<float> values;

    void add(const TensorSpec& tensor) {
        const std::size_t begin = values.size();
        while (values.size() < begin + std::size_t{1} * tensor.rows * tensor.columns)
            values.push_back(static_cast<float>(values.size()));
        header[tensor.name] = {
            {"dtype", "F32"},
            {"shape", tensor.rows > 1 ? json{tensor.rows, tensor.columns} : json{tensor.columns}},
            {"data_offsets", {4 * begin, 4 * values.size()}}};
    }

    std::string bytes() const {
        const std::string text = header.dump();
        const std::uint64_t length = text.size();
        return std::string(reinterpret_cast<const char*>(&length), 8) + text +
               std::string(reinterpret_cast<const char*>(values.data()), 4 * values.size());
    }
};

Shard whole_checkpoint() {
    Shard shard;
    for (const TensorSpec& tensor : all_tensors(model)) shard.add(tensor);
    return shard;
}

std::string refusal_of_file(const std::string& bytes) {
    const ScratchFolder folder;
    folder.write("model.safetensors", bytes);
    return refusal_of([&] { open_checkpoint(folder.path(), model); });
}

}  // namespace

TEST_CASE("a slice is read from whichever shard holds its tensor, and a missing shard is named") {
    const ScratchFolder folder;
    std::array<Shard, 2> shards;
    json index;
    for (const TensorSpec& tensor : all_tensors(model)) {
        const int shard = tensor.name == "lm_head.weight" ? 1 : 0;
        shards.at(shard).add(tensor);
        index["weight_map"][tensor.name] = fmt::format("part{}.safetensors", shard);
    }
    folder.write("model.safetensors.index.json", index.dump());
    folder.write("part0.safetensors", shards[0].bytes());
    CHECK_THAT(refusal_of([&] { open_checkpoint(folder.path(), model); }),
               has("'part1.safetensors' is not in this folder"));

    folder.write("part1.safetensors", shards[1].bytes());
    std::vector<float> slice(4);
    open_checkpoint(folder.path(), model)
        ->read(output_head_tensor(model), {2, 2}, {10, 2}, reinterpret_cast<std::byte*>(slice.data()));
    CHECK(slice == std::vector<float>{138, 139, 202, 203});
}

TEST_CASE("a header that lies is refused with the tensor and the lie") {
    const auto refusal = [](const char* pointer, const json& value) {
        Shard shard = whole_checkpoint();
        shard.header[json::json_pointer(pointer)] = value;
        return refusal_of_file(shard.bytes());
    };
    CHECK(refusal("/__metadata__", {{"format", "pt"}}) == "accepted");
    CHECK_THAT(refusal("/lm_head.weight/shape", {64, 300}), has("lm_head.weight") && has("implies [300, 64]"));
    CHECK_THAT(refusal("/lm_head.weight/shape", {1ULL << 62, 4}), has("its shape"));
    CHECK_THAT(refusal("/lm_head.weight/shape", {-300, -64}), has("lacks"));
    CHECK_THAT(refusal("/lm_head.weight/dtype", "BF16"), has("takes 38400"));
    CHECK_THAT(refusal("/lm_head.weight/dtype", "I32"), has("'I32'"));
    CHECK_THAT(refusal("/lm_head.weight/data_offsets", {0, 76'800}), has("overlaps"));
    CHECK_THAT(refusal("/lm_head.weight/data_offsets", {8, 1ULL << 63}), has("truncated"));

    Shard lacking;
    for (const TensorSpec& tensor : all_tensors(model)) {
        if (tensor.name != "model.layers.3.mlp.up_proj.weight") lacking.add(tensor);
    }
    CHECK_THAT(refusal_of_file(lacking.bytes()), has("model.layers.3.mlp.up_proj.weight is missing"));
    CHECK_THAT(refusal_of_file("version https://git-lfs.github.com/spec/v1\n"), has("git lfs pull"));
}

TEST_CASE("weights that contradict the config, or are not numbers, give no tokens") {
    const ScratchFolder folder;
    Shard shard = whole_checkpoint();
    std::fill(shard.values.begin() + 1, shard.values.end(), NAN);
    folder.write("model.safetensors", shard.bytes());
    Model other = model;
    other.layers = 2;
    CHECK_THAT(refusal_of([&] { open_checkpoint(folder.path(), other); }), has("more layers"));
    other = model;
    other.tied_embeddings = true;
    CHECK_THAT(refusal_of([&] { open_checkpoint(folder.path(), other); }), has("ties the embeddings"));

    std::filesystem::copy(source_path("examples/tiny-model/config.json"), folder.path());
    const json result =
        result_of(fmt::format("run --prompt-token-ids 1,2 --model {0} --trace-output {0}/trace", folder.path()));
    CHECK(result.at("verdict") == "fails");
    CHECK_THAT(result.at("findings").dump(), has("not finite"));
}

TEST_CASE("a checkpoint that quantises only its KV cache runs as the plain one does") {
    const ScratchFolder folder;
    std::filesystem::copy(source_path("examples/tiny-model/config.json"), folder.path());
    const std::string run = "run --engine vllm --load-format dummy --prompt-token-ids 1,2 --model " + folder.path();
    const json plain = result_of(run).at("outputs");
    folder.write("hf_quant_config.json", R"({"quantization": {"quant_algo": null, "kv_cache_quant_algo": "FP8"}})");
    CHECK(result_of(run).at("outputs") == plain);
}

TEST_CASE("a file cut anywhere, or with any digit of its header changed, is refused") {
    const Shard shard = whole_checkpoint();
    const std::string bytes = shard.bytes();
    const std::size_t header_end = 8 + shard.header.dump().size();
    std::mt19937 random(3);
    for (const std::size_t length :
         {std::size_t{0}, std::size_t{7}, std::size_t{8}, header_end - 1, header_end, bytes.size() - 1}) {
        CHECK_THAT(refusal_of_file(bytes.substr(0, length)), has("model.safetensors") && has("download"));
    }
    for (int trial = 0; trial < 60; ++trial) {
        std::string changed = bytes;
        char& digit = changed[changed.find_first_of("0123456789", 8 + random() % (header_end - 30))];
        digit = digit == '7' ? '3' : '7';
        CHECK(refusal_of_file(changed) != "accepted");
    }
}

TEST_CASE("an id is found in the Hugging Face cache") {
    const ScratchFolder folder;
    folder.write("models--org--name/refs/main", "abc123");
    const std::string config = folder.write("models--org--name/snapshots/abc123/config.json", "{}");
    setenv("HF_HUB_CACHE", folder.path().c_str(), 1);
    CHECK(cached_model_folder("org/name") == std::filesystem::path(config).parent_path().string());
    CHECK_FALSE(cached_model_folder("org/other"));
    unsetenv("HF_HUB_CACHE");
}

}  // namespace rankcast::testing
