#include "validate/endpoint/server_metrics.hpp"

#include <charconv>
#include <cmath>
#include <string>

#include "base/text.hpp"

namespace rankcast {
namespace {

std::optional<double> count_starting(std::string_view text) {
    double count = 0;
    const bool is_read = std::from_chars(text.data(), text.data() + text.size(), count).ec == std::errc();
    return is_read && std::isfinite(count) && count >= 0 ? std::optional(count) : std::nullopt;
}

}  // namespace

ServerMetrics ServerMetrics::read(std::string_view prometheus_text) {
    constexpr std::string_view size_label = "kv_cache_size_tokens=\"";
    ServerMetrics metrics;
    for (const std::string& whole_line : split(std::string(prometheus_text), '\n')) {
        const std::string_view line = whole_line;
        const std::string_view name = line.substr(0, line.find_first_of("{ "));
        const std::size_t labels_end = line.rfind('}');
        const std::optional<double> value = count_starting(
            trimmed(line.substr(labels_end == std::string_view::npos ? name.size() : labels_end + 1)));
        const bool is_generated =
            name == "vllm:generation_tokens_total" || name == "sglang:generation_tokens_total";
        if (value && (is_generated || name == "vllm:prompt_tokens_total" || name == "sglang:prompt_tokens_total")) {
            ServedTokens& counts = metrics.tokens ? *metrics.tokens : metrics.tokens.emplace();
            (is_generated ? counts.generated : counts.prompt) += *value;
        }
        if (name == "sglang:max_total_num_tokens" && value > 0) metrics.kv_cache_tokens = value;
        if (const std::size_t label = line.find(size_label);
            name == "vllm:cache_config_info" && label != std::string_view::npos)
            metrics.kv_cache_tokens = count_starting(line.substr(label + size_label.size()));
    }
    return metrics;
}

}  // namespace rankcast
