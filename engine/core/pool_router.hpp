#pragma once

#include <optional>
#include <unordered_map>

#include "engine/core/assignment.hpp"
#include "engine/core/routing.hpp"

namespace rankcast {

/// Routes requests to the replicas of one layout, and remembers which has each.
class PoolRouter {
public:
    PoolRouter(Routing routing, const Layout& layout, bool is_endless)
        : layout_(layout), router_(routing, layout.dp, is_endless) {}

    int assign(const Request& request, const Router::CachedTokens& cached_tokens) {
        const int turn =
            router_.route(request, [&](int other) { return cached_tokens(layout_.replica_in_turn(other)); });
        assigned_[request.id] = {request, turn};
        return layout_.replica_in_turn(turn);
    }

    /// The replica that had the request, if one still did.
    std::optional<int> take_back(RequestId id) {
        const auto entry = assigned_.extract(id);
        if (!entry) return std::nullopt;
        router_.finish(entry.mapped().turn, entry.mapped().request);
        return layout_.replica_in_turn(entry.mapped().turn);
    }

private:
    struct Assigned {
        Request request;
        int turn = 0;  ///< by which `router_` numbers the replicas
    };

    Layout layout_;
    Router router_;
    std::unordered_map<RequestId, Assigned> assigned_;
};

}  // namespace rankcast
