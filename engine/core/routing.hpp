#pragma once

#include <array>
#include <functional>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "engine/core/batch.hpp"

namespace rankcast {

enum class Routing { round_robin, least_loaded, cache_aware };
inline constexpr std::array<std::string_view, 3> routing_names{"round-robin", "least-loaded", "cache-aware"};

/// Chooses a replica for each request. A replica's load is the requests that it was given and has not ended.
class Router {
public:
    using CachedTokens = std::function<int(int replica)>;

    /// If the requests never end, it keeps nothing of those that have, and so asks every replica.
    Router(Routing routing, int replicas, bool is_endless = false)
        : routing_(routing), is_endless_(is_endless), loads_(replicas), promised_pieces_(replicas) {}

    /// `cached_tokens` says how much of the request's prompt a replica holds. What it will hold for the requests
    /// that it has yet to end counts too. It is asked only of the replicas that were given such a prompt, and of
    /// the least loaded.
    int route(const Request& request, const CachedTokens& cached_tokens);
    void finish(int replica, const Request& request);

private:
    int least_loaded() const;
    int promised_tokens(int replica, const Request& request) const;
    std::vector<int> possible_holders(const Request& request, double tokens) const;
    void count_pieces(int replica, const Request& request, int change);

    Routing routing_;
    bool is_endless_;
    std::vector<int> loads_;
    std::vector<std::unordered_map<std::uint64_t, int>> promised_pieces_;  ///< the open requests that have each
    // The replicas that were ever given a piece, or a turn of a conversation. No other can have it cached.
    std::unordered_map<std::uint64_t, std::vector<int>> piece_holders_;
    std::unordered_map<RequestId, std::vector<int>> conversation_holders_;
    int next_ = 0;  ///< whose turn it is, which also breaks ties
};

}  // namespace rankcast
