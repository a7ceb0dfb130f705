#include "sim/simgrid/dispatcher.hpp"

#include <utility>

#include "base/units.hpp"
#include "sim/cost/kv_transfer.hpp"

namespace rankcast {

Dispatcher::Dispatcher(Platform& platform, const Deployment& deployment, RequestSender& sender, Intake intake)
    : platform_(platform),
      sender_(sender),
      intake_(intake),
      reads_between_steps_(deployment.pools().front()->setup->engine.kernels.contains("kv-between-steps")),
      hand_over_s_(deployment.setup->engine.costs.pool_hand_over_us * seconds_per_us) {
    for (const Deployment* pool : deployment.pools()) {
        const Routing routing = pool->setup->settings[setting::routing];
        const bool has_no_cache = routing == Routing::cache_aware && !pool->setup->caches_prefixes();
        pools_.push_back({{has_no_cache ? Routing::least_loaded : routing, pool->layout, sender.is_endless()}});
        for (int replica = 0; replica < pool->layout.dp; ++replica)
            pools_.back().inboxes.emplace_back(*this, pool != &deployment, replica);
    }
    platform.add_helper(deployment.replicas.front().gpus.front(), [this] { sender_.send_all(*this); });
    if (!deployment.prefill) return;
    hand_over_.emplace(deployment.setup->settings[setting::kv_release]);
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
    for (size_t left = pools_.size(); left > 0; --left) {
        for (const Inbox& inbox : pools_[left - 1].inboxes) hosts.push_back(inbox.host);
    }
    return hosts;
}

void Dispatcher::admit(const Request& request, double now_s) {
    PoolOfInboxes& pool = pools_.front();
    if (!hand_over_) return pool.inboxes[pool.route(request)].tokenise(request, now_s);
    carry_out(hand_over_->begin(request, [&](const Request& part) { return pool.route(part); }), now_s);
}

void Dispatcher::abort(RequestId request) {
    for (PoolOfInboxes& pool : pools_) {
        const std::optional<int> replica = pool.router.take_back(request);
        if (replica && !hand_over_) pool.inboxes[*replica].abort(request);
    }
    if (hand_over_) carry_out(hand_over_->abort(request), Platform::now_s());
}

int Dispatcher::PoolOfInboxes::route(const Request& request) {
    return router.assign(request, [&](int replica) { return inboxes[replica].host->cached_tokens(request); });
}

void Dispatcher::carry_out(const HandOver::Orders& orders, double now_s) {
    for (const HandOverOrder& order : orders) {
        Inbox& inbox =
            order.is_for_holder() ? pools_.front().inboxes[order.holder] : pools_.back().inboxes[order.reader];
        switch (order.op) {
            case HandOverOp::prefill:
                inbox.tokenise(order.request, now_s);
                break;
            case HandOverOp::reserve:
                inbox.queue(order.request, now_s + hand_over_s_);
                break;
            case HandOverOp::read:
                if (reads_between_steps_) {
                    Inbox& holder = pools_.front().inboxes[order.holder];
                    holder.reads_after_step.push_back({now_s, order});
                    holder.wake_up->signal();
                } else {
                    begin_read({now_s, order});
                }
                break;
            case HandOverOp::release:
            case HandOverOp::decode:
                inbox.transferred.push_back(order.request.id);
                inbox.wake_up->signal();
                break;
            case HandOverOp::abort_holder:
            case HandOverOp::abort_reader:
                inbox.abort(order.request.id);
                break;
        }
    }
}

void Dispatcher::begin_read(const KvRead& read) {
    Inbox& reader = pools_.back().inboxes[read.order.reader];
    reader.kv_requests.push_back(read);
    reader.has_kv_request.signal();
}

/// A replica reads one request's KV at a time, over all its ranks' links at once.
void Dispatcher::read_kv(Inbox& reader) {
    for (double busy_s = 0;;) {
        reader.has_kv_request.wait();
        const auto [asked_s, read] = reader.kv_requests.front();
        reader.kv_requests.pop_front();
        const TrafficCost& route = reader.kv_routes[read.holder];
        const std::vector<Flow>& flows = route.traffic().flows;
        const Transfer transfer = route.one_way(read.blocks, read.blocks * flows.front().share);
        const double start_s = std::max(Platform::now_s(), asked_s);
        platform_.note_kv_transfer(route.traffic(), true);
        Platform::sleep_until(start_s + transfer.latency_s);
        if (read.blocks > 0) platform_.play(route, flows, transfer.wire_s);
        platform_.note_kv_transfer(route.traffic(), false);

        busy_s += Platform::now_s() - start_s;
        account_.longest_busy_s = std::max(account_.longest_busy_s, busy_s);
        account_.waited_s += Platform::now_s() - asked_s;
        ++account_.transfers;
        for (const Flow& flow : flows) account_.bytes += flow.share * read.blocks;
        for (const auto& [link, share] : route.traffic().shares)
            account_.bytes_by_link[link] += transfer.wire_s * route.demand_bytes_per_s(link);
        carry_out(hand_over_->finish_read(read.request.id), Platform::now_s());
    }
}

void Dispatcher::close() {
    aborts_all_ = true;
    drain();
}

void Dispatcher::drain() {
    is_closed_ = true;
    for (PoolOfInboxes& pool : pools_) {
        for (Inbox& inbox : pool.inboxes) inbox.wake_up->signal();
    }
}

void Dispatcher::Inbox::tokenise(const Request& request, double now_s) {
    const Intake& intake = dispatcher.intake_;
    tokeniser_free_at_s = std::max(now_s, tokeniser_free_at_s) + intake.token_s * request.prompt_tokens;
    queue(request, tokeniser_free_at_s + intake.request_s);
}

void Dispatcher::Inbox::queue(const Request& request, double due_s) {
    queued.emplace_back(due_s, request);
    if (queued.size() == 1) wake_up->signal();
}

void Dispatcher::Inbox::abort(RequestId request) {
    std::erase_if(queued, [&](const auto& waiting) { return waiting.second.id == request; });
    aborts.push_back(request);
    wake_up->signal();
}

double Dispatcher::Inbox::next_news_s() const {
    if (!transferred.empty() || !aborts.empty() || (dispatcher.is_closed_ && !has_closed)) return Platform::now_s();
    return std::min(queued.empty() || has_closed ? never_s : queued.front().first, next_read_s());
}

/// A holder has begun its next step by the time that it hears of a read which its last step led to.
double Dispatcher::Inbox::next_read_s() const {
    return reads_after_step.empty() ? never_s : reads_after_step.front().asked_s + seconds_per_us;
}

Completion Dispatcher::Inbox::hear(double now_s) {
    for (; next_read_s() <= now_s; reads_after_step.pop_front()) dispatcher.begin_read(reads_after_step.front());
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
            .aborts_all = dispatcher.aborts_all_,
            .transferred = heard_transfers};
}

void Dispatcher::Inbox::receive(std::span<const Delivery> deliveries, const StepTimes& times) {
    PoolRouter& router = (prefills ? dispatcher.pools_.front() : dispatcher.pools_.back()).router;
    const auto choose_reader = [&](const Request& part) { return dispatcher.pools_.back().route(part); };
    std::optional<HandOver>& hand_over = dispatcher.hand_over_;
    for (const Delivery& delivery : deliveries) {
        if (!delivery.is_last || !router.take_back(delivery.request) || !hand_over) continue;
        if (prefills) {
            dispatcher.carry_out(hand_over->finish_prefill(delivery.request, choose_reader), times.last_end_s());
        } else {
            hand_over->finish_decode(delivery.request);
        }
    }
    if (!prefills) dispatcher.sender_.receive(dispatcher, replica, deliveries, times);
}

void Dispatcher::Inbox::send_kv(const KvRequest& request, double time_s) {
    if (dispatcher.hand_over_) dispatcher.carry_out(dispatcher.hand_over_->note_room(request), time_s);
}

}  // namespace rankcast
