#include "sim/simgrid/dispatcher.hpp"

#include <utility>

#include "base/units.hpp"
#include "sim/cost/kv_transfer.hpp"

namespace rankcast {

Dispatcher::Dispatcher(Platform& platform, const Deployment& deployment, RequestSender& sender, Intake intake)
    : platform_(platform),
      sender_(sender),
      intake_(intake),
      hand_over_s_(deployment.setup->engine.costs.pool_hand_over_us * seconds_per_us) {
    for (const Deployment* pool : deployment.pools()) {
        const Routing routing = pool->setup->settings[setting::routing];
        const bool has_no_cache = routing == Routing::cache_aware && !pool->setup->caches_prefixes();
        pools_.push_back(
            {pool->layout, {has_no_cache ? Routing::least_loaded : routing, pool->layout.dp, sender.is_endless()}});
        for (int replica = 0; replica < pool->layout.dp; ++replica)
            pools_.back().inboxes.emplace_back(*this, pool != &deployment, replica);
    }
    platform.add_helper(deployment.replicas.front().gpus.front(), [this] { sender_.send_all(*this); });
    if (!deployment.prefill) return;
    for (Inbox& reader : pools_.back().inboxes) {
        for (int holder = 0; holder < deployment.prefill->layout.dp; ++holder)
            platform.add_routes(
                deployment.setup->cluster.as_wired(),
                reader.kv_routes.emplace_back(kv_transfer_cost(deployment, reader.replica, holder)).traffic());
        platform.add_helper(deployment.replicas[reader.replica].gpus.front(), [this, &reader] { read_kv(reader); });
    }
}

void Dispatcher::connect(int pool, int replica, const FrontEndHost& host, WakeUp& wake_up) {
    pools_[pool].inboxes[replica].host = &host;
    pools_[pool].inboxes[replica].wake_up = &wake_up;
}

std::set<Link> Dispatcher::kv_links(int first, int count) const {
    std::set<Link> links;
    for (const Inbox& reader : pools_.back().inboxes) {
        if (reader.replica >= first && reader.replica < first + count) continue;
        for (const TrafficCost& route : reader.kv_routes) {
            for (const auto& [link, share] : route.traffic().shares) links.insert(link);
        }
    }
    return links;
}

std::vector<const FrontEndHost*> Dispatcher::hosts() const {
    std::vector<const FrontEndHost*> hosts;
    for (auto pool = pools_.rbegin(); pool != pools_.rend(); ++pool) {
        for (const Inbox& inbox : pool->inboxes) hosts.push_back(inbox.host);
    }
    return hosts;
}

void Dispatcher::admit(const Request& request, double now_s) {
    Request first_part = request;
    if (pools_.size() > 1) {
        first_part.pool_role = PoolRole::prefill;
        first_part.output_tokens = 1;
    }
    route(pools_.front(), open_[request.id] = {request}, first_part, now_s);
}

void Dispatcher::abort(RequestId request) {
    const auto open = open_.extract(request);
    if (!open) return;
    leave_replica(open.mapped());
    for (Inbox* inbox : {open.mapped().inbox, open.mapped().kv_holder}) {
        if (inbox == nullptr) continue;
        std::erase_if(inbox->queued, [&](const auto& queued) { return queued.second.id == request; });
        inbox->aborts.push_back(request);
        inbox->wake_up->signal();
    }
}

void Dispatcher::leave_replica(const OpenRequest& open) {
    PoolOfInboxes& pool = open.inbox->prefills ? pools_.front() : pools_.back();
    pool.router.finish(pool.layout.turn_of(open.inbox->replica), open.request);
}

void Dispatcher::route(PoolOfInboxes& pool, OpenRequest& open, const Request& request, double now_s) {
    const auto in_turn = [&](int turn) -> Inbox& { return pool.inboxes[pool.layout.replica_in_turn(turn)]; };
    Inbox& inbox =
        in_turn(pool.router.route(request, [&](int turn) { return in_turn(turn).host->cached_tokens(request); }));
    open.kv_holder = std::exchange(open.inbox, &inbox);
    if (request.pool_role == PoolRole::decode && pools_.size() > 1) {
        inbox.queued.emplace_back(now_s + hand_over_s_, request);
    } else {
        inbox.tokeniser_free_at_s =
            std::max(now_s, inbox.tokeniser_free_at_s) + intake_.token_s * request.prompt_tokens;
        inbox.queued.emplace_back(inbox.tokeniser_free_at_s + intake_.request_s, request);
    }
    if (inbox.queued.size() == 1) inbox.wake_up->signal();
}

/// A replica reads one request's KV at a time, over all its ranks' links at once.
void Dispatcher::read_kv(Inbox& reader) {
    for (double busy_s = 0;;) {
        reader.has_kv_request.wait();
        const auto [asked_s, request, holding_replica] = reader.kv_requests.front();
        reader.kv_requests.pop_front();
        Inbox& holder = pools_.front().inboxes[holding_replica];
        const TrafficCost& route = reader.kv_routes[holder.replica];
        const std::vector<Flow>& flows = route.traffic().flows;
        const Transfer transfer = route.one_way(request.blocks, request.blocks * flows.front().share);
        const double start_s = std::max(Platform::now_s(), asked_s);
        platform_.note_kv_transfer(route.traffic(), true);
        Platform::sleep_until(start_s + transfer.latency_s);
        if (request.blocks > 0) platform_.play(route, flows, transfer.wire_s);
        platform_.note_kv_transfer(route.traffic(), false);

        busy_s += Platform::now_s() - start_s;
        account_.longest_busy_s = std::max(account_.longest_busy_s, busy_s);
        account_.waited_s += Platform::now_s() - asked_s;
        ++account_.transfers;
        for (const Flow& flow : flows) account_.bytes += flow.share * request.blocks;
        for (const auto& [link, share] : route.traffic().shares)
            account_.bytes_by_link[link] += transfer.wire_s * route.demand_bytes_per_s(link);
        for (Inbox* end : {&holder, &reader}) {
            end->transferred.push_back(request.request);
            end->wake_up->signal();
        }
    }
}

void Dispatcher::close() {
    is_closed_ = true;
    for (PoolOfInboxes& pool : pools_) {
        for (Inbox& inbox : pool.inboxes) inbox.wake_up->signal();
    }
}

double Dispatcher::Inbox::next_news_s() const {
    if (!transferred.empty() || !aborts.empty() || (dispatcher.is_closed_ && !has_closed)) return Platform::now_s();
    return queued.empty() || has_closed ? never_s : queued.front().first;
}

Completion Dispatcher::Inbox::hear(double now_s) {
    heard_arrivals.clear();
    for (; !queued.empty() && queued.front().first <= now_s; queued.pop_front())
        heard_arrivals.push_back(queued.front().second);
    heard_transfers.swap(transferred);
    transferred.clear();
    heard_aborts = std::exchange(aborts, {});
    has_closed = dispatcher.is_closed_;
    return {.arrivals = heard_arrivals,
            .aborts = heard_aborts,
            .closes = has_closed,
            .aborts_all = has_closed,
            .transferred = heard_transfers};
}

void Dispatcher::Inbox::receive(std::span<const Delivery> deliveries, const StepTimes& times) {
    for (const Delivery& delivery : deliveries) {
        const auto open = delivery.is_last ? dispatcher.open_.find(delivery.request) : dispatcher.open_.end();
        if (open == dispatcher.open_.end()) continue;
        dispatcher.leave_replica(open->second);
        if (!prefills) {
            dispatcher.open_.erase(open);
            continue;
        }
        Request rest = open->second.request;
        rest.pool_role = PoolRole::decode;
        dispatcher.route(dispatcher.pools_.back(), open->second, rest, times.last_end_s());
    }
    if (!prefills) dispatcher.sender_.receive(dispatcher, replica, deliveries, times);
}

void Dispatcher::Inbox::send_kv(const KvRequest& request, double time_s) {
    const auto open = dispatcher.open_.find(request.request);
    if (open == dispatcher.open_.end()) return;
    kv_requests.push_back({time_s, request, open->second.kv_holder->replica});
    has_kv_request.signal();
}

}  // namespace rankcast
