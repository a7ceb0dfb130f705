#pragma once

#include <deque>

#include "sim/simgrid/clients.hpp"

namespace rankcast {

/// Adds the ends of a replica's loads from host memory to what it hears. It loads one request at a time, beside its
/// steps.
class HostLoads final : public Clients {
public:
    HostLoads(Clients& clients, double block_s) : clients_(clients), block_s_(block_s) {}

    bool is_live() const override { return clients_.is_live(); }
    double next_news_s() const override {
        return std::min(clients_.next_news_s(), loads_.empty() ? never_s : loads_.front().end_s);
    }

    Completion hear(double now_s) override {
        Completion news = clients_.hear(now_s);
        transferred_.assign(news.transferred.begin(), news.transferred.end());
        for (; !loads_.empty() && loads_.front().end_s <= now_s; loads_.pop_front())
            transferred_.push_back(loads_.front().request);
        news.transferred = transferred_;
        return news;
    }

    void receive(std::span<const Delivery> deliveries, const StepTimes& times) override {
        clients_.receive(deliveries, times);
    }
    void send_kv(const KvRequest& request, double time_s) override { clients_.send_kv(request, time_s); }

    void load_from_host(const KvRequest& request, double time_s) override {
        const double start_s = loads_.empty() ? time_s : std::max(time_s, loads_.back().end_s);
        loads_.push_back({request.request, start_s + request.blocks * block_s_});
    }

private:
    struct Load {
        RequestId request;
        double end_s;
    };

    Clients& clients_;
    double block_s_;
    std::deque<Load> loads_;
    std::vector<RequestId> transferred_;
};

}  // namespace rankcast
