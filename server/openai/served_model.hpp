#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/chat/chat_template.hpp"
#include "engine/device/sampling.hpp"
#include "engine/tokenizer/tokenizer.hpp"

namespace rankcast {

/// What it takes to turn a request into tokens, and tokens into text.
struct ServedModel {
    std::string name;
    std::vector<std::string> other_names;  ///< that a request may give too
    std::string root;                      ///< as --model has it
    int vocabulary = 0;
    bool is_simulated = false;
    bool needs_true_tokens = false;  ///< as real weights do; any others take a guess where there is no tokenizer
    std::optional<Tokenizer> tokenizer;
    std::optional<ChatTemplate> chat_template;
    std::string chat_refusal;  ///< if it has a template that cannot be followed
    std::vector<int> end_tokens;
    Sampling sampling{1};
    int longest_request_tokens = 0;  ///< prompt and answer
    int longest_prompt_tokens = 0;

    /// Reads the tokenizer and the chat template. What it can do without is noted in `assumptions`.
    void read_text_files(const std::string& folder, std::vector<std::string>& assumptions);
    /// Takes the checkpoint's own defaults, as vLLM does.
    void read_sampling(const std::string& folder);

    /// Both throw `ApiError`.
    std::vector<std::int32_t> encode(std::string_view text, bool adds_special_tokens) const;
    std::string chat_prompt(const std::string& messages_json, bool adds_generation_prompt,
                            const std::string& variables_json) const;
    /// `position` counts the answer's tokens before it.
    std::string bytes_of(std::int32_t token, int position) const;
};

}  // namespace rankcast
