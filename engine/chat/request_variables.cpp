#include "engine/chat/request_variables.hpp"

#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/calls.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

/// In `transformers` these are arguments of `apply_chat_template` and its helpers, so no variable can have their
/// names.
constexpr std::string_view argument_names =
    "messages tools documents add_generation_prompt self conversation conversations chat_template "
    "continue_final_message tokenize sanitize_control_tokens padding truncation max_length return_tensors "
    "return_dict "
    "return_assistant_tokens_mask tokenizer_kwargs";

/// Keeps the order of keys, as Python does. The library's ordered tree takes quadratic time, with no bound.
class ValueReader {
public:
    Value result;

    bool null() { return add(none_value()); }
    bool boolean(bool truth) { return add(boolean_value(truth)); }
    bool number_integer(std::int64_t number) { return add(integer_value(number)); }
    bool number_unsigned(std::uint64_t number) {
        return add(number > INT64_MAX ? Value{Kind::decimal, 1} : integer_value(static_cast<std::int64_t>(number)));
    }
    bool number_float(double number, const std::string& /*spelling*/) {
        return add({Kind::decimal, number != 0 ? 1 : 0});
    }
    bool string(const std::string& text) { return add(text_value(text)); }
    static bool binary(const nlohmann::json::binary_t& /*bytes*/) { return false; }
    bool start_object(std::size_t /*size*/) { return open(Kind::dict); }
    bool start_array(std::size_t /*size*/) { return open(Kind::list); }
    bool end_object() { return end_array(); }
    static bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const std::exception& /*error*/) {
        return false;
    }

    bool key(const std::string& name) {
        open_.back().key = text_value(name);
        return true;
    }

    bool end_array() {
        Value finished = std::move(open_.back().container);
        open_.pop_back();
        return add(std::move(finished));
    }

private:
    struct Unfinished {
        Value container;
        Value key;
    };

    bool open(Kind kind) {
        open_.push_back({empty_container(kind)});
        require_at_most(std::ssize(open_), max_value_levels, "levels in a value");
        return true;
    }

    bool add(Value value) {
        if (open_.empty()) {
            result = std::move(value);
        } else if (open_.back().container.kind == Kind::dict) {
            set_entry(open_.back().container, open_.back().key, std::move(value));
        } else {
            add_item(open_.back().container, std::move(value));
        }
        return true;
    }

    std::vector<Unfinished> open_;
};

Value read_value(std::string_view text, const std::string& field) {
    ValueReader reader;
    if (!nlohmann::json::sax_parse(text, &reader))
        throw InputError(field, "it is not valid JSON", "send JSON in UTF-8");
    return reader.result;
}

/// `transformers` drops null fields, and copies a message's reasoning to the names that templates read.
Value normalised_message(const Value& given) {
    const auto field = [&](std::string_view name) {
        const Value* found = given.kind == Kind::dict ? find_entry(given, text_value(name)) : nullptr;
        return found != nullptr ? *found : none_value();
    };
    if (field("role").kind != Kind::string || field("content").kind != Kind::string)
        throw InputError("messages", "a message lacks its role or its content", "give both as strings");
    Value reasoning = none_value();
    for (const char* name : {"reasoning_content", "thinking", "reasoning"})
        if (reasoning.kind == Kind::none) reasoning = field(name);
    Value message = empty_container(Kind::dict);
    if (reasoning.kind != Kind::none) set_entry(message, text_value("thinking"), reasoning);
    for (std::size_t at = 0; at < given.items().size(); ++at)
        if (given.items()[at].kind != Kind::none) set_entry(message, given.contents->keys[at], given.items()[at]);
    if (reasoning.kind != Kind::none) set_entry(message, text_value("reasoning_content"), reasoning);
    return message;
}

Value read_messages(std::string_view text) try {
    const Value given = read_value(text, "messages");
    if (given.kind != Kind::list || given.items().empty())
        throw InputError("messages", "a list of messages is expected", "send at least one");
    Value messages = empty_container(Kind::list);
    for (const Value& message : given.items()) add_item(messages, normalised_message(message));
    return messages;
} catch (const Stop& stop) {
    throw InputError("messages", stop.problem, "send less");
}

Variables read_variables(std::string_view text) try {
    const Value given = read_value(text, "chat_template_kwargs");
    if (given.kind != Kind::dict)
        throw InputError("chat_template_kwargs", "an object is expected",
                         R"(send one such as {"enable_thinking": false})");
    Variables variables;
    for (std::size_t at = 0; at < given.items().size(); ++at) {
        const std::string& name = given.contents->keys[at].text();
        if (is_among(name, argument_names) || is_among(name, function_names))
            throw InputError("chat_template_kwargs", in_quotes(name) + " cannot be set here", "leave it out");
        variables[name] = given.items()[at];
    }
    return variables;
} catch (const Stop& stop) {
    throw InputError("chat_template_kwargs", stop.problem, "send less");
}

}  // namespace

Variables request_variables(std::string_view messages_json, bool adds_generation_prompt,
                            std::string_view variables_json) {
    Variables variables = read_variables(variables_json);
    variables["messages"] = read_messages(messages_json);
    variables["add_generation_prompt"] = boolean_value(adds_generation_prompt);
    variables["tools"] = variables["documents"] = none_value();
    return variables;
}

}  // namespace rankcast::jinja
