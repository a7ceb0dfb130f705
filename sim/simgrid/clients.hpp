#pragma once

#include <stdexcept>
#include <vector>

#include "engine/core/front_end.hpp"
#include "loads/client.hpp"

namespace rankcast {

inline constexpr double never_s = std::numeric_limits<double>::infinity();

/// All that reaches one replica's front end from outside, and all that leaves it.
class Clients {
public:
    virtual ~Clients() = default;

    /// Whether what it will hear depends on other replicas. The front end must then keep to SimGrid's clock.
    virtual bool is_live() const = 0;
    /// When there will next be something to hear, as far as is known.
    virtual double next_news_s() const = 0;
    /// The result holds until the next call.
    virtual Completion hear(double now_s) = 0;
    virtual void receive(std::span<const Delivery> deliveries, const StepTimes& times) = 0;
    virtual void send_kv(const KvRequest& request, double time_s) = 0;
    virtual void load_from_host(const KvRequest& /*request*/, double /*time_s*/) {
        throw std::logic_error("a replica without a host tier asked for its blocks");
    }
};

/// A share of the load that was dealt out beforehand. KV that is asked for is there at once.
class DealtClients final : public Clients {
public:
    explicit DealtClients(Client client) : client_(std::move(client)) {}

    bool is_live() const override { return false; }
    double next_news_s() const override {
        return !asked_.empty() || (client_.has_sent_all() && !has_closed_) ? 0 : client_.next_arrival_s();
    }

    Completion hear(double now_s) override {
        client_.take_arrivals(now_s, arrivals_);
        has_closed_ = client_.has_sent_all();
        transferred_.swap(asked_);
        asked_.clear();
        return {.arrivals = arrivals_, .closes = has_closed_, .transferred = transferred_};
    }

    void receive(std::span<const Delivery> deliveries, const StepTimes& times) override {
        client_.receive(deliveries, times);
        if (client_.pool_role() != PoolRole::prefill) return;
        for (const Delivery& delivery : deliveries) asked_.push_back(delivery.request);
    }

    void send_kv(const KvRequest& request, double /*time_s*/) override { asked_.push_back(request.request); }

private:
    Client client_;
    bool has_closed_ = false;
    std::vector<Request> arrivals_;
    std::vector<RequestId> asked_;
    std::vector<RequestId> transferred_;
};

}  // namespace rankcast
