#include "base/version.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

namespace rankcast {

std::vector<int> release_numbers(const Field& version) {
    std::string_view text = trimmed(version.text);
    if (text.starts_with('v')) text.remove_prefix(1);
    text = text.substr(0, text.find_first_not_of("0123456789."));
    if (text.ends_with('.')) text.remove_suffix(1);
    std::vector<int> numbers;
    for (const std::string& part : split(text, '.')) {
        const auto number = parse_integer(part);
        if (!number || *number > limits::tokens) {
            version.refuse(in_quotes(version.text) + " is not a version", "write it as pip does: 0.10.2, 1.1.0rc2");
        }
        numbers.push_back(static_cast<int>(*number));
    }
    while (!numbers.empty() && numbers.back() == 0) numbers.pop_back();
    return numbers;
}

}  // namespace rankcast
