#include "engine/core/routing.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace rankcast {
namespace {

/// A smaller gain is not worth an uneven load, and a system prompt that all share would draw all to one replica.
constexpr double least_cached_share = 0.25;

bool is_overloaded(int load, int least_load) {
    constexpr int slack_requests = 8;
    return 2 * load > 3 * least_load && load > least_load + slack_requests;
}

}  // namespace

int Router::least_loaded() const {
    const auto replicas = static_cast<int>(loads_.size());
    int least = next_;
    for (int turn = 1; turn < replicas; ++turn) {
        if (const int replica = (next_ + turn) % replicas; loads_[replica] < loads_[least]) least = replica;
    }
    return least;
}

int Router::promised_tokens(int replica, const Request& request) const {
    if (request.prefix == nullptr) return 0;
    std::size_t pieces = 0;
    for (; pieces < request.prefix->hashes.size(); ++pieces) {
        const auto promised = promised_pieces_[replica].find(request.piece_key(pieces));
        if (promised == promised_pieces_[replica].end() || promised->second == 0) break;
    }
    return std::min(request.prefix->tokens, static_cast<int>(pieces) * request.prefix->piece_tokens);
}

void Router::count_pieces(int replica, const Request& request, int change) {
    if (routing_ != Routing::cache_aware || request.prefix == nullptr) return;
    for (std::size_t piece = 0; piece < request.prefix->hashes.size(); ++piece) {
        const std::uint64_t key = request.piece_key(piece);
        const auto [promised, is_new] = promised_pieces_[replica].try_emplace(key, 0);
        promised->second += change;
        if (is_new && !is_endless_) piece_holders_[key].push_back(replica);
        if (is_endless_ && promised->second == 0) promised_pieces_[replica].erase(promised);
    }
}

/// In order, the replicas that may have at least the request's first `tokens`.
std::vector<int> Router::possible_holders(const Request& request, double tokens) const {
    std::vector<int> holders(is_endless_ ? loads_.size() : 0);
    std::iota(holders.begin(), holders.end(), 0);
    const auto add = [&](const auto& by_key, auto key) {
        if (const auto entry = by_key.find(key); entry != by_key.end())
            holders.insert(holders.end(), entry->second.begin(), entry->second.end());
    };
    if (const int last = static_cast<int>(std::ceil(tokens)) - 1; last < request.prefix_tokens())
        add(piece_holders_, request.piece_key(last / request.prefix->piece_tokens));
    if (request.conversation) add(conversation_holders_, *request.conversation);
    std::ranges::sort(holders);
    holders.erase(std::unique(holders.begin(), holders.end()), holders.end());
    return holders;
}

void Router::finish(int replica, const Request& request) {
    --loads_[replica];
    count_pieces(replica, request, -1);
}

int Router::route(const Request& request, const CachedTokens& cached_tokens) {
    const auto replicas = static_cast<int>(loads_.size());
    int chosen = routing_ == Routing::round_robin ? next_ : least_loaded();
    if (routing_ == Routing::cache_aware && (request.prefix != nullptr || request.conversation)) {
        const int least_load = loads_[chosen];
        const auto shared_tokens = [&](int replica) {
            return std::max(cached_tokens(replica), promised_tokens(replica, request));
        };
        double to_beat = shared_tokens(chosen) + least_cached_share * request.prompt_tokens;
        for (const int replica : possible_holders(request, to_beat)) {
            const int cached = is_overloaded(loads_[replica], least_load) ? 0 : shared_tokens(replica);
            if (cached < to_beat || (cached == to_beat && loads_[replica] >= loads_[chosen])) continue;
            chosen = replica;
            to_beat = cached;
        }
        if (request.conversation) {
            std::vector<int>& holders = conversation_holders_[*request.conversation];
            if (std::ranges::count(holders, chosen) == 0) holders.push_back(chosen);
        }
    }
    next_ = (chosen + 1) % replicas;
    ++loads_[chosen];
    count_pieces(chosen, request, 1);
    return chosen;
}

}  // namespace rankcast
