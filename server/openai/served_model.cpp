#include "server/openai/served_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/mixing.hpp"
#include "base/text.hpp"
#include "models/source.hpp"
#include "server/openai/api_error.hpp"

namespace rankcast {
namespace {

constexpr std::size_t guessed_token_bytes = 4;

/// Without its place and its fix, which are for whoever runs the server.
std::string problem_in(const InputError& error) {
    const std::string_view text = error.what();
    const std::string_view line = text.substr(0, text.rfind("\n  fix: "));
    return std::string(line.substr(line.find(": ") + 2));
}

}  // namespace

void ServedModel::read_text_files(const std::string& folder, std::vector<std::string>& assumptions) {
    const std::string path = path_from(folder, "tokenizer.json");
    std::string lack = "There is no tokenizer.json here";
    try {
        if (!folder.empty() && path_exists(path)) tokenizer = Tokenizer::load(path);
    } catch (const InputError& error) {
        if (needs_true_tokens) throw;
        lack = fmt::format("{} cannot be used ({})", printable(path), problem_in(error));
    }
    if (!tokenizer) {
        assumptions.push_back(
            needs_true_tokens
                ? lack + ", so prompts must be token ids, and answers show ids. --tokenizer names one."
                : fmt::format("{}, so {} bytes of a prompt count as a token. --tokenizer names one.", lack,
                              guessed_token_bytes));
        return;
    }
    try {
        chat_template = ChatTemplate::load(folder);
    } catch (const InputError& error) {
        chat_refusal = problem_in(error);
        assumptions.push_back(fmt::format("Chat requests will be refused. {}", error.what()));
    }
}

void ServedModel::read_sampling(const std::string& folder) {
    const std::string path = path_from(folder, "generation_config.json");
    if (folder.empty() || !path_exists(path)) return;
    const Config config = read_config(path);
    if (config.has("temperature"))
        sampling.temperature = static_cast<float>(std::clamp(config.number("temperature"), 0.0, 100.0));
    if (config.has("top_p")) sampling.top_p = static_cast<float>(std::clamp(config.number("top_p"), 1e-6, 1.0));
    sampling.top_k = std::max(0, config.integer_or("top_k", 0));
}

std::vector<std::int32_t> ServedModel::encode(std::string_view text, bool adds_special_tokens) const {
    try {
        if (tokenizer) return tokenizer->encode(text, adds_special_tokens);
    } catch (const InputError& error) {
        throw ApiError(400, fmt::format("The prompt cannot be tokenized: {}.", problem_in(error)), "prompt");
    }
    if (needs_true_tokens)
        throw ApiError(400, "This server has no tokenizer. Send the prompt as token ids.", "prompt");
    std::vector<std::int32_t> ids;
    for (std::size_t start = 0; start < text.size(); start += guessed_token_bytes) {
        std::uint64_t hash = 0;
        for (const unsigned char byte : text.substr(start, guessed_token_bytes)) hash = random_at(hash, byte);
        ids.push_back(static_cast<std::int32_t>(hash % vocabulary));
    }
    return ids;
}

std::string ServedModel::chat_prompt(const std::string& messages_json, bool adds_generation_prompt,
                                     const std::string& variables_json) const {
    std::string problem = chat_refusal;
    try {
        if (chat_template) return chat_template->render(messages_json, adds_generation_prompt, variables_json);
    } catch (const InputError& error) {
        problem = problem_in(error);
    }
    if (!problem.empty())
        throw ApiError(400, fmt::format("The chat template of {} gave no prompt: {}.", name, problem), "messages");
    if (needs_true_tokens)
        throw ApiError(400, fmt::format("{} has no chat template. Use /v1/completions.", name), "messages");
    // Only the length counts, and that a later turn starts as an earlier one does.
    return messages_json;
}

std::string ServedModel::bytes_of(std::int32_t token, int position) const {
    constexpr std::array words{" one", " day", " the", " sun", " was", " out", " and", " all"};
    if (is_simulated) return words.at(position % words.size());
    return tokenizer ? std::string(tokenizer->bytes_of(token)) : fmt::format(" {}", token);
}

}  // namespace rankcast
