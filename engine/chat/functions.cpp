#include <algorithm>
#include <array>
#include <ctime>

#include "base/text.hpp"
#include "engine/chat/bounds.hpp"
#include "engine/chat/calls.hpp"
#include "engine/chat/printing.hpp"
#include "engine/chat/python_text.hpp"

namespace rankcast::jinja {

namespace {

Value range_of(const Arguments& arguments) {
    const auto given = arguments.bind("range", {"", "", ""}, 1);
    const std::int64_t stop = whole_number_of(given[1] ? *given[1] : *given[0]);
    const std::int64_t step = given[2] ? whole_number_of(*given[2]) : 1;
    if (step == 0) fail("a range's step is zero");
    Value range = empty_container(Kind::view);
    for (std::int64_t at = given[1] ? whole_number_of(*given[0]) : 0; step > 0 ? at < stop : at > stop;) {
        add_item(range, integer_value(at));
        require_at_most(std::ssize(range.items()), max_range_items, "items in a range");
        if (__builtin_add_overflow(at, step, &at)) break;
    }
    return range;
}

Value local_time_as(std::string_view format) {
    const std::time_t now = std::time(nullptr);
    std::tm local{};
    localtime_r(&now, &local);
    std::string text;
    while (!format.empty()) {
        const std::string piece(format.substr(0, format.starts_with("%-") ? 3 : format.starts_with('%') ? 2 : 1));
        format.remove_prefix(piece.size());
        // Python has its own rules for the others, such as %f and %z.
        if (piece[0] == '\0' ||
            (piece[0] == '%' && !is_among(piece, "%Y %y %m %B %b %d %-d %A %a %H %I %M %S %p %%")))
            refuse(in_quotes(piece) + " in `strftime_now`");
        std::array<char, 32> field{};
        append_bounded(text, {field.data(), std::strftime(field.data(), field.size(), piece.c_str(), &local)});
    }
    return text_value(text);
}

}  // namespace

std::vector<std::optional<Value>> Arguments::bind(const std::string& callee,
                                                  const std::vector<std::string_view>& parameters,
                                                  std::size_t required) const {
    if (positional.size() > parameters.size())
        refuse(in_quotes(callee) + " with " + counted(std::ssize(positional), "argument"));
    spend_steps(parameters.size() * (1 + named.size()));
    std::vector<std::optional<Value>> bound(positional.begin(), positional.end());
    bound.resize(parameters.size());
    for (const auto& [name, value] : named) {
        const std::size_t at = std::ranges::find(parameters, name.text()) - parameters.begin();
        if (at == bound.size() || bound[at])
            refuse(in_quotes(callee) + " with the argument " + in_quotes(name.text()));
        bound[at] = value;
    }
    for (std::size_t at = 0; at < required; ++at)
        if (!bound[at]) fail(in_quotes(callee) + " lacks an argument");
    return bound;
}

Value call_function(const std::string& name, const Arguments& arguments) {
    if (name == "range") return range_of(arguments);
    if (name == "strftime_now") return local_time_as(string_of(*arguments.bind(name, {"format"}, 1)[0]));
    if (name == "raise_exception") {
        constexpr int shown_characters = 400;
        std::string message = printed(*arguments.bind(name, {"message"}, 1)[0]).text();
        message.resize(message.size() - after_characters(message, shown_characters).size());
        throw Stop{Stop::Cause::raised, "the chat template rejects these messages: " + printable(message)};
    }
    if (name != "namespace" && name != "dict") refuse("the function " + in_quotes(name));
    if (!arguments.positional.empty()) refuse(in_quotes(name) + " with an argument that has no name");
    Value made = empty_container(name == "dict" ? Kind::dict : Kind::name_space);
    for (const auto& [key, value] : arguments.named) {
        if (key.text().starts_with('_')) refuse(in_quotes(name) + " with the argument " + in_quotes(key.text()));
        set_entry(made, key, value);
    }
    return made;
}

}  // namespace rankcast::jinja
