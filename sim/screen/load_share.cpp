#include "sim/screen/load_share.hpp"

#include <algorithm>
#include <unordered_map>

namespace rankcast {
namespace {

/// Calls `visit` with each request and its replica, as `Client::for_replicas` deals them.
template <class Visit>
void deal(const Load& load, int replicas, const Visit& visit) {
    const int connections = load.max_concurrency.value_or(load.size());
    for (RequestId id = 0; id < load.size(); ++id) visit(id, id % connections % replicas);
}

/// A cache that forgets a piece of a prompt once it has taken in as many tokens as it holds.
class RecentPieces {
public:
    explicit RecentPieces(std::int64_t capacity_tokens) : capacity_tokens_(capacity_tokens) {}

    /// Returns how much of its prompt was there.
    int take_in(const Request& request) {
        int cached_tokens = 0;
        bool has_missed = false;
        for (std::size_t piece = 0; request.prefix != nullptr && piece < request.prefix->hashes.size(); ++piece) {
            const auto [used, is_new] = used_at_tokens_.try_emplace(request.piece_key(piece));
            has_missed |= is_new || taken_tokens_ - used->second > capacity_tokens_;
            if (!has_missed)
                cached_tokens = std::min(cached_tokens + request.prefix->piece_tokens, request.prefix->tokens);
            used->second = taken_tokens_;
        }
        taken_tokens_ += request.total_tokens() - cached_tokens;
        return cached_tokens;
    }

private:
    std::int64_t capacity_tokens_;
    std::int64_t taken_tokens_ = 0;
    std::unordered_map<std::uint64_t, std::int64_t> used_at_tokens_;
};

}  // namespace

Load dealt_to_first(const Load& load, int kept, int replicas) {
    if (kept == replicas) return load;
    std::vector<LoadRequest> requests;
    const bool mixes_lengths = !load.shares_tokens();
    deal(load, replicas, [&](RequestId id, int replica) {
        if (replica >= kept) return;
        LoadRequest& request = requests.emplace_back((*load.requests)[id]);
        if (!mixes_lengths) return;
        const LoadRequest& neighbour = (*load.requests)[(id + id / replicas % replicas) % load.size()];
        request.prompt_tokens = neighbour.prompt_tokens;
        request.output_tokens = neighbour.output_tokens;
    });
    Load share = load;
    share.requests = std::make_shared<const std::vector<LoadRequest>>(std::move(requests));
    if (const std::optional<int> connections = load.max_concurrency)
        share.max_concurrency = *connections / replicas * kept + std::min(*connections % replicas, kept);
    return share;
}

LoadShare LoadShare::resized_to(int count) const {
    if (count <= load.size()) return {load.first(count), cached_tokens};
    const double round = load.requests->back().arrival * (1 + 1.0 / load.size());
    LoadShare longer = *this;
    std::vector<LoadRequest> requests = *load.requests;
    for (int index = 0; std::ssize(requests) < count; ++index) {
        requests.push_back(LoadRequest(requests[index]));
        requests.back().arrival += round;
        if (!cached_tokens.empty()) longer.cached_tokens.push_back(cached_tokens[index % load.size()]);
    }
    longer.load.requests = std::make_shared<const std::vector<LoadRequest>>(std::move(requests));
    return longer;
}

LoadShare LoadShare::of(const Deployment& deployment, const Load& load) {
    const int replicas = deployment.layout.dp;
    const int kept = deployment.layout.dp_group_replicas();
    // A router that looks into the caches makes one cache of them all.
    const bool shares_caches = deployment.setup->settings[setting::routing] == Routing::cache_aware;
    LoadShare share{dealt_to_first(load, kept, replicas)};
    if (!load.prefixes || !deployment.setup->caches_prefixes()) return share;

    const std::int64_t capacity_tokens = deployment.tightest_replica().kv_cache_tokens();
    std::vector caches(shares_caches ? 1 : kept, RecentPieces(capacity_tokens * (shares_caches ? replicas : 1)));
    deal(load, replicas, [&](RequestId id, int replica) {
        if (!shares_caches && replica >= kept) return;
        const int cached_tokens = caches[shares_caches ? 0 : replica].take_in(load.request(id));
        if (replica < kept) share.cached_tokens.push_back(cached_tokens);
    });
    return share;
}

}  // namespace rankcast
