#include "server/openai/completion_request.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "base/finding.hpp"
#include "base/text.hpp"
#include "server/openai/api_error.hpp"
#include "server/openai/request_fields.hpp"

namespace rankcast {
namespace {

using Value = RequestFields::Value;

constexpr int most_count = std::numeric_limits<int>::max();
constexpr std::size_t most_stops = 64;
constexpr std::size_t most_stop_bytes = 256;

/// The fields of OpenAI and vLLM that change nothing at these values. With null, no value changes the answer.
const Value& neutral_fields() {
    static const Value fields = Value::parse(R"({
        "user": null, "request_id": null, "session_id": null, "metadata": null, "store": null, "service_tier": null,
        "safety_identifier": null, "prompt_cache_key": null, "parallel_tool_calls": null, "include_reasoning": true,
        "n": 1, "best_of": 1, "echo": false, "suffix": "", "logprobs": false, "top_logprobs": 0, "priority": 0,
        "frequency_penalty": 0, "presence_penalty": 0, "repetition_penalty": 1, "length_penalty": 1, "min_p": 0,
        "min_tokens": 0, "use_beam_search": false, "include_stop_str_in_output": false, "skip_special_tokens": true,
        "spaces_between_special_tokens": true, "continue_final_message": false, "return_token_ids": false,
        "response_format": {"type": "text"}, "tool_choice": "none", "modalities": ["text"]})");
    return fields;
}

std::vector<std::int32_t> read_prompt(RequestFields& fields, const ServedModel& model) {
    const bool adds_special_tokens = fields.flag("add_special_tokens").value_or(true);
    const Value given = fields.take("prompt");
    const bool is_batch = given.is_array() && !given.empty() && !given.front().is_number();
    if (is_batch && given.size() > 1)
        fields.refuse("prompt", "must be one prompt. Send each in a request of its own");
    const Value& prompt = is_batch ? given.front() : given;
    if (prompt.is_string()) return model.encode(prompt.get_ref<const std::string&>(), adds_special_tokens);
    if (!prompt.is_array()) fields.refuse("prompt", "must be a string or a list of token ids");
    return fields.token_ids("prompt", prompt, model.vocabulary);
}

/// vLLM joins the parts of a message with line breaks.
std::string read_content(RequestFields& message, const std::string& place) {
    Value content = message.take("content");
    if (content.is_string()) return std::move(content.get_ref<std::string&>());
    if (!content.is_array()) message.refuse("content", "must be a string or a list of text parts");
    std::vector<std::string> texts;
    for (Value& item : content) {
        RequestFields part(std::move(item), fmt::format("{}.content[{}]", place, texts.size()));
        const bool is_text = part.text("type") == "text";
        const std::optional<std::string> text = part.text("text");
        if (!is_text || !text) part.refuse("type", "must be text, with a text field: rankcast takes no other part");
        texts.push_back(*text);
    }
    return fmt::format("{}", fmt::join(texts, "\n"));
}

/// A template that does not know the role would drop a developer's words. As in vLLM, they join the system's, in
/// one message at the start.
Value with_developer_as_system(const Value& messages) {
    const auto is_developers = [](const Value& message) { return message["role"] == "developer"; };
    if (std::none_of(messages.begin(), messages.end(), is_developers)) return messages;
    std::vector<std::string> instructions;
    Value merged = Value::array({{{"role", "system"}}});
    for (const Value& message : messages) {
        if (!is_developers(message) && message["role"] != "system") {
            merged.push_back(message);
        } else if (!message["content"].get_ref<const std::string&>().empty()) {
            instructions.push_back(message["content"].get<std::string>());
        }
    }
    merged[0]["content"] = fmt::format("{}", fmt::join(instructions, "\n\n"));
    return merged;
}

std::vector<std::int32_t> read_chat_prompt(RequestFields& fields, const ServedModel& model) {
    Value messages = fields.take("messages");
    if (!messages.is_array() || messages.empty())
        fields.refuse("messages", "must be a list of at least one message");
    for (std::size_t index = 0; index < messages.size(); ++index) {
        const std::string place = fmt::format("messages[{}]", index);
        RequestFields message(std::move(messages[index]), place);
        const std::optional<std::string> role = message.text("role");
        if (role != "system" && role != "developer" && role != "user" && role != "assistant")
            message.refuse("role", "must be system, developer, user or assistant");
        messages[index] = {{"role", *role}, {"content", read_content(message, place)}};
        for (const char* key : {"name", "reasoning_content"}) {
            if (const std::optional<std::string> text = message.text(key)) messages[index][key] = *text;
        }
        message.refuse_rest();
    }
    if (model.chat_template && !model.chat_template->quotes("developer"))
        messages = with_developer_as_system(messages);
    const Value variables = fields.take("chat_template_kwargs");
    if (!variables.is_null() && !variables.is_object()) fields.refuse("chat_template_kwargs", "must be an object");
    const std::string prompt =
        model.chat_prompt(messages.dump(), fields.flag("add_generation_prompt").value_or(true),
                          variables.is_null() ? "{}" : variables.dump());
    return model.encode(prompt, fields.flag("add_special_tokens").value_or(false));
}

std::vector<std::string> read_stop_strings(RequestFields& fields) {
    const Value given = fields.take("stop");
    std::vector<std::string> stops;
    // One value iterates as itself, and null as nothing.
    for (const Value& stop : given) {
        const bool is_text = stop.is_string() && !given.is_object();
        if (is_text) stops.push_back(stop.get<std::string>());
        if (!is_text || stops.size() > most_stops || stops.back().empty() || stops.back().size() > most_stop_bytes)
            fields.refuse("stop",
                          fmt::format("must be up to {} strings of 1 to {} bytes", most_stops, most_stop_bytes));
    }
    return stops;
}

AnswerForm read_form(RequestFields& fields, bool is_chat) {
    AnswerForm form{is_chat, fields.flag("stream").value_or(false)};
    form.stop_strings = read_stop_strings(fields);
    if (Value given = fields.take("stream_options"); !given.is_null()) {
        RequestFields options(std::move(given), "stream_options");
        form.ends_with_usage = options.flag("include_usage").value_or(false);
        form.always_has_usage = options.flag("continuous_usage_stats").value_or(false) && form.ends_with_usage;
    }
    return form;
}

Sampling read_sampling(RequestFields& fields, const Sampling& usual) {
    constexpr double least_top_p = 1e-6;
    return {
        static_cast<float>(fields.number("temperature", 0, 100).value_or(usual.temperature)),
        static_cast<int>(std::max<std::int64_t>(0, fields.integer("top_k", -1, most_count).value_or(usual.top_k))),
        static_cast<float>(std::max(least_top_p, fields.number("top_p", 0, 1).value_or(usual.top_p)))};
}

std::vector<int> read_stop_tokens(RequestFields& fields, const ServedModel& model) {
    std::vector<int> tokens = fields.token_ids("stop_token_ids", fields.take("stop_token_ids"), model.vocabulary);
    if (tokens.size() > most_stops)
        fields.refuse("stop_token_ids", fmt::format("must be up to {} ids", most_stops));
    if (!fields.flag("ignore_eos").value_or(false)) append(tokens, model.end_tokens);
    return model.is_simulated ? std::vector<int>() : tokens;
}

void settle_length(std::optional<std::int64_t> asked, const ServedModel& model, CompletionRequest& request) {
    constexpr int usual_completion_tokens = 16;
    constexpr int simulated_chat_tokens = 128;
    const char* field = request.form.is_chat ? "messages" : "prompt";
    const std::vector<std::int32_t>& prompt = request.served.prompt;
    const auto too_long = [&](const std::string& message) {
        return ApiError(400, message, field, "context_length_exceeded");
    };
    if (prompt.empty()) throw ApiError(400, "The prompt has no tokens.", field);
    if (!model.is_simulated && std::ranges::max(prompt) >= model.vocabulary)
        throw ApiError(400, "The prompt has a token that is outside the model's vocabulary.", field);
    const std::int64_t room = model.longest_request_tokens - std::ssize(prompt);
    if (asked.value_or(1) > room) {
        throw too_long(
            fmt::format("This model's maximum context length is {} tokens, and the request has {} in its "
                        "prompt and {} in its answer. Shorten one of them.",
                        model.longest_request_tokens, prompt.size(), asked.value_or(1)));
    }
    if (std::ssize(prompt) > model.longest_prompt_tokens) {
        throw too_long(fmt::format("This server takes prompts of up to {} tokens, and this one has {}.",
                                   model.longest_prompt_tokens, prompt.size()));
    }
    request.form.stops_at_limit =
        !asked && request.form.is_chat && model.is_simulated && room > simulated_chat_tokens;
    const std::int64_t usual = !request.form.is_chat ? usual_completion_tokens
                               : model.is_simulated  ? simulated_chat_tokens
                                                     : room;
    request.served.most_tokens = static_cast<int>(asked.value_or(std::min(usual, room)));
}

}  // namespace

CompletionRequest read_completion_request(std::string_view body, bool is_chat, const ServedModel& model) {
    RequestFields fields = RequestFields::parse(body);
    if (const std::string name = fields.text("model").value_or("");
        !name.empty() && name != model.name && std::ranges::count(model.other_names, name) == 0) {
        throw ApiError(404,
                       fmt::format("The model {} does not exist. This server has {}.", in_quotes(name), model.name),
                       "model", "model_not_found");
    }
    CompletionRequest request{.form = read_form(fields, is_chat)};
    ServedRequest& served = request.served;
    served.sampling = read_sampling(fields, model.sampling);
    served.end_tokens = read_stop_tokens(fields, model);
    served.cache_salt = std::hash<std::string>()(fields.text("cache_salt").value_or(""));
    request.seed =
        fields.integer("seed", std::numeric_limits<std::int64_t>::min(), std::numeric_limits<std::int64_t>::max());
    if (request.seed == static_cast<std::uint64_t>(-1)) request.seed.reset();  // vLLM's way to give none
    std::optional<std::int64_t> asked = fields.integer("max_tokens", 1, most_count);
    if (const auto newer = fields.integer("max_completion_tokens", 1, most_count)) asked = newer;
    served.prompt = is_chat ? read_chat_prompt(fields, model) : read_prompt(fields, model);
    fields.drop(neutral_fields());
    fields.drop({{"tool_choice", "auto"}});  // among no tools
    fields.refuse_rest();
    settle_length(asked, model, request);
    return request;
}

}  // namespace rankcast
