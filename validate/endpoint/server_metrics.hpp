#pragma once

#include <optional>
#include <string_view>

namespace rankcast {

struct ServedTokens {
    double prompt = 0;
    double generated = 0;
};

/// What vLLM's or SGLang's /metrics shows, if anything.
struct ServerMetrics {
    std::optional<ServedTokens> tokens;     ///< for all its clients, since it started
    std::optional<double> kv_cache_tokens;  ///< of one replica, as its start-up log counts them

    static ServerMetrics read(std::string_view prometheus_text);
};

}  // namespace rankcast
