#include "engine/chat/chat_template.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/interpreter.hpp"
#include "engine/chat/request_variables.hpp"
#include "engine/chat/template_files.hpp"

namespace rankcast {

using jinja::Stop;

struct ChatTemplate::Parsed {
    jinja::TemplateSource source;
    jinja::Node root;

    std::string run(std::string_view messages_json, bool adds_generation_prompt,
                    std::string_view variables_json) const {
        jinja::renew_step_budget();
        jinja::Variables variables =
            jinja::request_variables(messages_json, adds_generation_prompt, variables_json);
        variables.insert(source.special_tokens.begin(), source.special_tokens.end());
        return jinja::run_template(root, std::move(variables));
    }

    /// Most constructs are refused only when reached. This finds those that any chat reaches before a client does.
    void try_simplest_chat() const {
        try {
            run(R"([{"role": "user", "content": "Hello"}])", true, "{}");
        } catch (const Stop& stop) {
            if (stop.cause == Stop::Cause::unsupported) throw;
        }
    }
};

namespace {

/// A long quotation may have been cut within a character, and a server will put the message into JSON.
std::string with_whole_characters(const std::string& text) {
    using nlohmann::json;
    return json::parse(json(text).dump(-1, ' ', false, json::error_handler_t::ignore));
}

[[noreturn]] void report_stop(const Stop& stop, const std::string& place) {
    const char* fix = "change the messages, or save another template as chat_template.jinja in the model's folder";
    if (stop.cause == Stop::Cause::raised) fix = "change the messages as it says";
    if (stop.cause == Stop::Cause::unsupported)
        fix = "save a template that does without it as chat_template.jinja in the model's folder";
    throw InputError(place, with_whole_characters(stop.problem), fix);
}

}  // namespace

std::optional<ChatTemplate> ChatTemplate::load(const std::string& model_folder) {
    const auto parsed = std::make_shared<Parsed>();
    try {
        jinja::renew_step_budget();
        auto source = jinja::find_template(model_folder);
        if (!source) return std::nullopt;
        parsed->source = std::move(*source);
        parsed->root = jinja::parse_template(parsed->source.text);
        parsed->try_simplest_chat();
    } catch (const Stop& stop) {
        report_stop(stop,
                    stop.line > 0 ? parsed->source.place_before_line + std::to_string(stop.line) : model_folder);
    }
    return ChatTemplate(parsed);
}

bool ChatTemplate::quotes(const std::string& word) const {
    const std::string& text = parsed_->source.text;
    return text.find('"' + word + '"') != std::string::npos || text.find('\'' + word + '\'') != std::string::npos;
}

std::string ChatTemplate::render(std::string_view messages_json, bool adds_generation_prompt,
                                 std::string_view variables_json) const {
    try {
        return parsed_->run(messages_json, adds_generation_prompt, variables_json);
    } catch (const Stop& stop) {
        report_stop(stop, parsed_->source.place_before_line + std::to_string(stop.line));
    }
}

}  // namespace rankcast
