#include "server/openai/answer_json.hpp"

#include <fmt/format.h>

#include <ctime>
#include <nlohmann/json.hpp>
#include <utility>

#include "server/openai/api_error.hpp"

namespace rankcast {
namespace {

constexpr std::string_view last_event = "data: [DONE]\n\n";

std::string as_utf8_json(const nlohmann::json& value) {
    return value.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

nlohmann::json text_or_null(std::string_view text) {
    return text.empty() ? nlohmann::json() : nlohmann::json(text);
}

std::string choices_with(const std::string& member, std::string_view finish_reason) {
    return fmt::format(R"("choices":[{{"index":0,{},"logprobs":null,"finish_reason":{}}}])", member,
                       finish_reason.empty() ? "null" : as_utf8_json(finish_reason));
}

}  // namespace

std::string ApiError::as_json() const {
    const char* type = status == 401   ? "authentication_error"
                       : status == 429 ? "rate_limit_error"
                       : status >= 500 ? "server_error"
                                       : "invalid_request_error";
    return as_utf8_json(
        {{"error",
          {{"message", what()}, {"type", type}, {"param", text_or_null(param)}, {"code", text_or_null(code)}}}});
}

AnswerJson::AnswerJson(const AnswerForm& form, std::uint64_t id, const std::string& model, int prompt_tokens)
    : common_members_(fmt::format(R"("id":"{}-{:016x}","object":"{}","created":{},"model":{})",
                                  form.is_chat ? "chatcmpl" : "cmpl", id,
                                  !form.is_chat  ? "text_completion"
                                  : form.streams ? "chat.completion.chunk"
                                                 : "chat.completion",
                                  std::time(nullptr), as_utf8_json(model))),
      prompt_tokens_(prompt_tokens),
      is_chat_(form.is_chat),
      ends_with_usage_(form.ends_with_usage),
      always_has_usage_(form.always_has_usage) {}

std::string AnswerJson::usage(int tokens) const {
    return fmt::format(R"(,"usage":{{"prompt_tokens":{},"completion_tokens":{},"total_tokens":{}}})",
                       prompt_tokens_, tokens, prompt_tokens_ + tokens);
}

std::string AnswerJson::events(const std::string& text, int tokens, std::string_view finish_reason) {
    const char* role = std::exchange(has_named_role_, true) ? "" : R"("role":"assistant",)";
    const std::string member = is_chat_ ? fmt::format(R"("delta":{{{}"content":{}}})", role, as_utf8_json(text))
                                        : R"("text":)" + as_utf8_json(text);
    std::string events = fmt::format("data: {{{},{}{}}}\n\n", common_members_, choices_with(member, finish_reason),
                                     always_has_usage_ ? usage(tokens) : "");
    if (finish_reason.empty()) return events;
    if (ends_with_usage_)
        events += fmt::format("data: {{{},\"choices\":[]{}}}\n\n", common_members_, usage(tokens));
    return events.append(last_event);
}

std::string AnswerJson::whole(const std::string& text, int tokens, std::string_view finish_reason) const {
    const std::string member = is_chat_ ? R"("message":)" + as_utf8_json({{"role", "assistant"}, {"content", text}})
                                        : R"("text":)" + as_utf8_json(text);
    return fmt::format("{{{},{}{}}}", common_members_, choices_with(member, finish_reason), usage(tokens));
}

std::string error_events(const std::string& error_json) {
    return fmt::format("data: {}\n\n{}", error_json, last_event);
}

std::string model_list_json(const ServedModel& model, std::int64_t created_s) {
    const auto card = [&](const std::string& name) {
        return nlohmann::json{
            {"id", name},         {"object", "model"},      {"created", created_s},
            {"root", model.root}, {"owned_by", "rankcast"}, {"max_model_len", model.longest_request_tokens}};
    };
    nlohmann::json cards = nlohmann::json::array({card(model.name)});
    for (const std::string& name : model.other_names) cards.push_back(card(name));
    return as_utf8_json({{"object", "list"}, {"data", cards}});
}

}  // namespace rankcast
