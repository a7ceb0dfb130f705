#include "engine/chat/lexer.hpp"

#include <algorithm>
#include <charconv>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

constexpr std::string_view decimal_digits = "0123456789";
constexpr std::string_view name_letters = "0123456789_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";

class Lexer {
public:
    explicit Lexer(std::string_view source) : rest_(source) {}

    std::vector<Token> read_all() try {
        while (!rest_.empty()) {
            read_text();
            if (rest_.empty()) break;
            const std::string opening(take(2));
            if (!skip("-")) skip("+");
            opening == "{#" ? skip_comment() : read_tag(opening);
        }
        add(Token::Type::end, "the end");
        return std::move(tokens_);
    } catch (Stop& stop) {
        stop.line = line_;
        throw;
    }

private:
    std::string_view take(std::size_t bytes) {
        const std::string_view taken = rest_.substr(0, bytes);
        rest_.remove_prefix(taken.size());
        line_ += static_cast<int>(std::ranges::count(taken, '\n'));
        if (!taken.empty()) starts_line_ = taken.back() == '\n';
        return taken;
    }

    bool skip(std::string_view text) { return rest_.starts_with(text) && !take(text.size()).empty(); }
    void skip_space() { take(rest_.size() - without_leading_space(rest_).size()); }
    void add(Token::Type type, std::string_view text) { tokens_.push_back({type, std::string(text), line_}); }

    void read_text() {
        std::size_t end = 0;
        while (end < rest_.size() && !(rest_[end] == '{' && is_among(rest_.substr(end, 2), "{{ {% {#"))) ++end;
        std::string_view text = rest_.substr(0, end);
        const std::string_view opening = rest_.substr(end, 3);
        if (opening.ends_with('-')) {
            text = without_trailing_space(text);
        } else if (!opening.empty() && !opening.ends_with('+') && !opening.starts_with("{{")) {
            const std::size_t last_line = text.rfind('\n') + 1;
            if ((last_line > 0 || starts_line_) && without_leading_space(text.substr(last_line)).empty())
                text = text.substr(0, last_line);
        }
        if (!text.empty()) add(Token::Type::text, text);
        take(end);
    }

    void skip_comment() {
        const std::size_t end = rest_.find("#}");
        if (end == std::string_view::npos) fail("a comment is not closed");
        const std::string_view comment = take(end + 2);
        if (comment.ends_with("-#}")) return skip_space();
        if (!comment.ends_with("+#}")) skip("\n");
    }

    bool skip_closing(const std::string& closing) {
        if (skip("-" + closing)) {
            skip_space();
            return true;
        }
        if (!skip(closing)) return closing == "%}" && skip("+%}");
        if (closing == "%}") skip("\n");
        return true;
    }

    void read_tag(const std::string& opening) {
        const std::string closing = opening == "{{" ? "}}" : "%}";
        add(Token::Type::symbol, opening);
        int open_brackets = 0;
        for (skip_space(); open_brackets > 0 || !skip_closing(closing); skip_space()) {
            if (rest_.empty()) fail(in_quotes(opening) + " is not closed");
            const std::string_view first = leading_character(rest_);
            if (first == "'" || first == "\"") {
                read_string();
            } else if (name_letters.find(first) != std::string_view::npos) {
                read_word();
            } else {
                open_brackets += is_among(first, "( [ {") ? 1 : is_among(first, ") ] }") ? -1 : 0;
                add(Token::Type::symbol,
                    take(is_among(rest_.substr(0, 2), "== != <= >= // **") ? 2 : first.size()));
            }
        }
        add(Token::Type::symbol, closing);
    }

    void read_word() {
        const std::string_view word = take(rest_.find_first_not_of(name_letters));
        require_at_most(word.size(), max_name_bytes, "letters in a name");
        if (decimal_digits.find(word[0]) == std::string_view::npos) return add(Token::Type::name, word);
        if (word.find_first_not_of(decimal_digits) != std::string_view::npos || word.size() > 18 ||
            (word.size() > 1 && word[0] == '0'))
            refuse("the number " + in_quotes(word));
        if (!rest_.starts_with('.') || rest_.substr(0, 2).find_first_of(decimal_digits) != 1)
            return add(Token::Type::integer, word);
        add(Token::Type::decimal, std::string(word).append(take(rest_.find_first_not_of(decimal_digits, 1))));
    }

    void read_string() {
        const std::string_view quote = take(1);
        std::string text;
        while (!skip(quote)) {
            if (rest_.empty()) fail("a string is not closed");
            text += skip("\\") ? read_escape() : std::string(take(1));
        }
        add(Token::Type::string, text);
    }

    std::string read_escape() {
        const std::string letter(take(leading_character(rest_).size()));
        if (letter == "\n") return "";
        if (const std::size_t at = std::string_view("\\'\"abfnrtv").find(letter); at != std::string_view::npos)
            return {"\\'\"\a\b\f\n\r\t\v"[at]};
        if (!is_ascii(letter) || is_among(letter, "N 0 1 2 3 4 5 6 7"))
            refuse("the escape " + in_quotes("\\" + letter));
        if (!is_among(letter, "x u U")) return "\\" + letter;
        const std::string_view digits = take(letter == "x" ? 2 : letter == "u" ? 4 : 8);
        std::uint32_t code_point = 0;
        const char* end = digits.data() + digits.size();
        if (std::from_chars(digits.data(), end, code_point, 16).ptr != end || code_point > 0x10FFFF ||
            (code_point >= 0xD800 && code_point <= 0xDFFF))
            refuse("the escape " + in_quotes("\\" + letter) + " for what is not a character");
        return utf8_of(code_point);
    }

    std::string_view rest_;
    int line_ = 1;
    bool starts_line_ = true;
    std::vector<Token> tokens_;
};

}  // namespace

std::vector<Token> tokens_of(std::string_view source) {
    std::string lines = with_replaced(with_replaced(source, "\r\n", "\n"), "\r", "\n");
    if (lines.ends_with('\n')) lines.pop_back();
    return Lexer(lines).read_all();
}

}  // namespace rankcast::jinja
