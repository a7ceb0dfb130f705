#include "engine/serve/pool_proxy.hpp"

#include <utility>

namespace rankcast {

PoolProxy::PoolProxy(const Job& job, std::unique_ptr<RequestSource> clients, KvReads& reads)
    : job_(job),
      clients_(std::move(clients)),
      reads_(reads),
      hand_over_(job.options.kv_release),
      to_holders_(job.prefill->routing, job.prefill->layout(), job.serves_clients),
      to_readers_(job.routing, job.layout(), job.serves_clients),
      unheard_(job.replicas()),
      heard_(job.replicas()) {}

void PoolProxy::begin(std::span<const Scheduler* const> schedulers) {
    schedulers_.assign(schedulers.begin(), schedulers.end());
    clients_->begin(schedulers);
}

int PoolProxy::route(const PoolJob& pool, PoolRouter& router, const Request& request) const {
    return router.assign(
        request, [&](int replica) { return schedulers_[pool.first_replica + replica]->cached_tokens(request); });
}

void PoolProxy::hear_clients(double now_s) {
    if (clients_->has_news(0, now_s)) {
        const Completion news = clients_->hear(0, now_s);
        const auto choose_holder = [&](const Request& part) { return route(*job_.prefill, to_holders_, part); };
        for (const Request& request : news.arrivals) carry_out(hand_over_.begin(request, choose_holder));
        for (const RequestId request : news.aborts) {
            to_holders_.take_back(request);
            to_readers_.take_back(request);
            carry_out(hand_over_.abort(request));
        }
        if (news.aborts_all) carry_out(hand_over_.abort_all());
        aborts_all_ |= news.aborts_all;
        has_all_requests_ |= news.closes;
    }
    // Until then, one pool may yet give the other a request or a move.
    if (!has_all_requests_ || !hand_over_.open_requests().empty() || std::exchange(is_closed_, true)) return;
    for (ReplicaNews& news : unheard_) news.closes = true;
}

bool PoolProxy::has_news(int replica, double now_s) {
    hear_clients(now_s);
    return !unheard_[replica].is_empty();
}

Completion PoolProxy::hear(int replica, double now_s) {
    hear_clients(now_s);
    heard_[replica] = std::exchange(unheard_[replica], {});
    Completion news = heard_[replica].completion();
    news.aborts_all = news.closes && aborts_all_;
    return news;
}

void PoolProxy::receive(int replica, std::span<const SampledToken> tokens, double now_s) {
    // A prefill replica's token goes to nobody: the decode replica samples the first again.
    const bool prefills = replica >= job_.prefill->first_replica;
    if (!prefills) clients_->receive(replica, tokens, now_s);
    for (const SampledToken& sampled : tokens) {
        const RequestId request = sampled.delivery.request;
        if (!sampled.delivery.is_last || !(prefills ? to_holders_ : to_readers_).take_back(request)) continue;
        if (prefills) {
            carry_out(hand_over_.finish_prefill(
                request, [&](const Request& part) { return route(job_, to_readers_, part); }));
        } else {
            hand_over_.finish_decode(request);
        }
    }
}

void PoolProxy::carry_out(const HandOver::Orders& orders) {
    for (const HandOverOrder& order : orders) {
        const int holder = job_.prefill->first_replica + order.holder;
        if (order.op == HandOverOp::read) {
            reads_.add(order, schedulers_[holder]->sequence_in_transfer(order.request.id),
                       schedulers_[order.reader]->sequence_in_transfer(order.request.id));
        } else {
            unheard_[order.is_for_holder() ? holder : order.reader].add(order);
        }
    }
}

}  // namespace rankcast
