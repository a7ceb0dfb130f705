#include "engine/chat/printing.hpp"

#include <fmt/format.h>

#include "engine/chat/bounds.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

/// Writes a value as JSON or as Python's `repr`, which differ in little but their words and escapes.
struct LiteralWriter {
    bool is_json = false;
    std::optional<std::string> indent;
    std::string text;

    void write(const Value& value, int level) {
        if (value.kind > Kind::dict || (is_json && value.kind == Kind::undefined))
            reject_operand(is_json ? "`tojson`" : "printing", value);
        if (value.contents) return write_container(value, level);
        if (value.kind == Kind::string) return write_string(value.text());
        if (value.kind == Kind::integer) return add(std::to_string(value.number));
        if (value.kind == Kind::undefined) return add("Undefined");
        if (value.kind == Kind::none) return add(is_json ? "null" : "None");
        add(value.number != 0 ? (is_json ? "true" : "True") : (is_json ? "false" : "False"));
    }

private:
    void add(std::string_view more) { append_bounded(text, more); }

    void start_line(int level) {
        if (!indent) return;
        add("\n");
        for (; level > 0; --level) add(*indent);
    }

    void write_container(const Value& value, int level) {
        const bool is_dict = value.kind == Kind::dict;
        const bool is_tuple = value.kind == Kind::tuple && !is_json;
        add(is_dict ? "{" : is_tuple ? "(" : "[");
        for (std::size_t at = 0; at < value.items().size(); ++at) {
            if (at > 0) add(indent ? "," : ", ");
            start_line(level + 1);
            if (is_dict) {
                write(is_json ? printed(value.contents->keys[at]) : value.contents->keys[at], level + 1);
                add(": ");
            }
            write(value.items()[at], level + 1);
        }
        if (!value.items().empty()) start_line(level);
        add(is_dict ? "}" : !is_tuple ? "]" : value.items().size() == 1 ? ",)" : ")");
    }

    void write_string(const std::string& string) {
        // Which of the others Python escapes depends on its version of Unicode.
        if (!is_json && !is_ascii(string)) refuse("a printed list or dict with text that is not ASCII");
        const bool has_only_single_quotes =
            string.find('\'') != std::string::npos && string.find('"') == std::string::npos;
        const char quote = is_json || has_only_single_quotes ? '"' : '\'';
        const std::string_view lettered = is_json ? "\n\r\t\b\f" : "\n\r\t";
        std::string literal{quote};
        for (const char byte : string) {
            const int code = static_cast<unsigned char>(byte);
            if (byte == quote || byte == '\\') {
                literal += {'\\', byte};
            } else if (code >= 0x20 && (is_json || code != 0x7F)) {
                literal += byte;
            } else if (const std::size_t at = lettered.find(byte); at != std::string_view::npos) {
                literal += {'\\', "nrtbf"[at]};
            } else {
                literal += fmt::format("\\{}{:02x}", is_json ? "u00" : "x", code);
            }
        }
        add(literal + quote);
    }
};

}  // namespace

Value printed(const Value& value) {
    if (value.kind == Kind::string) return value;
    LiteralWriter writer;
    if (value.kind != Kind::undefined) writer.write(value, 0);
    return text_value(writer.text);
}

Value as_json(const Value& value, const std::optional<std::string>& indent) {
    LiteralWriter writer{true, indent};
    writer.write(value, 0);
    return text_value(writer.text);
}

}  // namespace rankcast::jinja
