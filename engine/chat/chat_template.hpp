#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace rankcast {

/// A checkpoint's chat template. It gives the text that `transformers` would, or refuses. Copies share the parsed
/// template, and threads may render at once.
class ChatTemplate {
public:
    /// Nothing if the folder has no template. Throws InputError, which names the file, the line and the construct,
    /// for one that it cannot follow.
    static std::optional<ChatTemplate> load(const std::string& model_folder);

    /// `messages_json` is a JSON list of objects whose "role" and "content" are strings; `variables_json` is a JSON
    /// object (a request's chat_template_kwargs, such as enable_thinking). Throws InputError if the template raises
    /// an exception, meets a construct that it cannot follow, or passes its bounds.
    std::string render(std::string_view messages_json, bool adds_generation_prompt,
                       std::string_view variables_json) const;
    /// Whether its text has this word in quotes, which is how vLLM judges that it knows a role.
    bool quotes(const std::string& word) const;

private:
    struct Parsed;

    explicit ChatTemplate(std::shared_ptr<const Parsed> parsed) : parsed_(std::move(parsed)) {}

    std::shared_ptr<const Parsed> parsed_;
};

}  // namespace rankcast
