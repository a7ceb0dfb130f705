#include "tests/engine/cuda/runs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <filesystem>

#include "base/files.hpp"
#include "base/statistics.hpp"
#include "base/units.hpp"
#include "tests/engine/cpu/rig.hpp"

namespace rankcast::testing {

std::string own_folder() {
    return std::filesystem::read_symlink("/proc/self/exe").parent_path();
}

TinyRuns::TinyRuns(const std::string& keys) {
    folder_.write(
        "model/config.json",
        R"({"model_type": "llama", "num_hidden_layers": 4, "hidden_size": 64, "num_attention_heads": 4, )"
        R"("num_key_value_heads": 2, "intermediate_size": 96, "vocab_size": 301, "max_position_embeddings": 4096, )" +
            keys + "}");
}

Finished TinyRuns::shell(const std::string& command) const {
    return run_shell_in(folder(), own_folder(), "export DOUBLE_FOLDER=$PWD TMPDIR=$PWD; " + command);
}

Finished TinyRuns::run(const std::string& flags, const std::string& before) const {
    return shell(before + " rankcast run --model model --json --load-format " + load_format_ + " " + flags);
}

void TinyRuns::use_checkpoint(const std::string& safetensors) {
    folder_.write("model/model.safetensors", safetensors);
    load_format_ = "safetensors";
}

TinyRuns::Agreement TinyRuns::compare_with_cpu(const std::string& load, const std::string& gpu_flags,
                                               const std::string& before) const {
    const auto generate = [&](const std::string& flags, const std::string& launcher) {
        const Finished finished = run(load + " --logits-output logits " + flags, launcher);
        if (finished.status != 0) throw std::runtime_error(flags + ": " + finished.output + finished.errors);
        const std::string bytes = read_file_bytes(folder() + "/logits", gibibyte);
        Values logits(bytes.size() / sizeof(float));
        std::memcpy(logits.data(), bytes.data(), bytes.size());
        return std::pair(finished.json().at("outputs"), logits);
    };
    const auto [expected, expected_logits] = generate("--dtype float32", "");
    const auto [actual, actual_logits] = generate("--backend cuda " + gpu_flags, before);
    Agreement agreement;
    for (const nlohmann::json& output : expected)
        agreement.tokens += static_cast<int>(output.at("token_ids").size());
    const int vocabulary = static_cast<int>(expected_logits.size()) / agreement.tokens;
    int first_row = 0;
    std::vector<double> row_errors;
    for (std::size_t output = 0; output < expected.size(); ++output) {
        const std::vector<int> ids = expected.at(output).at("token_ids");
        const std::vector<int> actual_ids = actual.at(output).at("token_ids");
        if (actual_ids.size() != ids.size()) throw std::runtime_error("an output has another length");
        const auto length = static_cast<int>(ids.size());
        const auto equal =
            static_cast<int>(std::mismatch(ids.begin(), ids.end(), actual_ids.begin()).first - ids.begin());
        agreement.equal_tokens += equal;
        for (int row = first_row; row < first_row + std::min(equal + 1, length); ++row) {
            row_errors.push_back(largest_difference(slice(actual_logits, row * vocabulary, vocabulary),
                                                    slice(expected_logits, row * vocabulary, vocabulary)));
        }
        first_row += length;
    }
    agreement.largest_logit_error = std::ranges::max(row_errors);
    agreement.median_logit_error = median_of(row_errors);
    return agreement;
}

}  // namespace rankcast::testing
