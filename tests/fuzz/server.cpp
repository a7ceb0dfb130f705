#include <cstdlib>
#include <fstream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/temporary_folder.hpp"
#include "server/openai/answer_json.hpp"
#include "server/openai/answer_text.hpp"
#include "server/openai/api_error.hpp"

namespace rankcast {
namespace {

constexpr const char* usual_template =
    "{% for m in messages %}<{{ m.role }}>{{ m.content.split('</think>')[-1] | trim }}{% endfor %}"
    "{% if enable_thinking is defined %}{{ enable_thinking | tojson }}{% endif %}";

std::optional<ChatTemplate> template_of(const std::string& text) {
    static const TemporaryFolder folder;
    std::ofstream(path_from(folder.path(), "chat_template.jinja"), std::ios::binary) << text;
    return ChatTemplate::load(folder.path());
}

void require_json(const std::string& text) {
    if (!nlohmann::json::accept(text)) std::abort();
}

/// Whatever is accepted must be safe to give to the engine, and whatever is sent back must be JSON.
void read_request(const std::string& body, bool is_chat) {
    static const ServedModel model{.name = "m",
                                   .vocabulary = 300,
                                   .chat_template = template_of(usual_template),
                                   .end_tokens = {2},
                                   .longest_request_tokens = 200,
                                   .longest_prompt_tokens = 150};
    try {
        const auto [served, seed, form] = read_completion_request(body, is_chat, model);
        const auto [temperature, top_k, top_p] = served.sampling;
        const auto prompt_tokens = static_cast<int>(served.prompt.size());
        const bool is_sound = prompt_tokens > 0 && prompt_tokens <= 150 && served.most_tokens > 0 &&
                              served.most_tokens <= 200 - prompt_tokens && std::ranges::min(served.prompt) >= 0 &&
                              std::ranges::max(served.prompt) < 300 && temperature >= 0 && top_k >= 0 &&
                              top_p > 0 && top_p <= 1;
        if (!is_sound) std::abort();
        AnswerText text(form.stop_strings);
        for (const char byte : body.substr(0, 200)) text.add({&byte, 1});
        text.finish();
        require_json(AnswerJson(form, 1, body, prompt_tokens).whole(text.take(), 1, "stop"));
    } catch (const ApiError& error) {
        if (error.status >= 500) std::abort();
        require_json(error.as_json());
    }
}

void read_template(const std::string& text) {
    try {
        if (const std::optional<ChatTemplate> chat = template_of(text))
            chat->render(R"([{"role":"system","content":" \u00e9"},{"role":"user","content":"a\nb"}])", true, "{}");
    } catch (const InputError&) {
        // A refusal is an answer.
    }
}

}  // namespace
}  // namespace rankcast

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer sets the name
extern "C" int LLVMFuzzerTestOneInput(const char* bytes, std::size_t size) {
    const char* reader = std::getenv("RANKCAST_FUZZ_READER");
    const std::string text(bytes, size);
    if (reader != nullptr && std::string_view(reader) == "chat-templates") {
        rankcast::read_template(text);
    } else {
        for (const bool is_chat : {false, true}) rankcast::read_request(text, is_chat);
    }
    return 0;
}
