#pragma once

#include <deque>
#include <set>
#include <vector>

#include "deployment/deployment.hpp"
#include "engine/core/hand_over.hpp"
#include "engine/core/pool_router.hpp"
#include "sim/simgrid/accounts.hpp"
#include "sim/simgrid/clients.hpp"
#include "sim/simgrid/front_end_host.hpp"
#include "sim/simgrid/platform.hpp"

namespace rankcast {

class Dispatcher;

/// Where a dispatcher's requests come from: a load, or the clients of a server.
class RequestSender {
public:
    virtual ~RequestSender() = default;

    virtual bool is_endless() const = 0;
    /// The body of an actor of its own.
    virtual void send_all(Dispatcher& dispatcher) = 0;
    /// Some may be for requests that it has just aborted.
    virtual void receive(Dispatcher& dispatcher, int replica, std::span<const Delivery> deliveries,
                         const StepTimes& times) = 0;
};

/// The proxy in front of the replicas, for when a request's way cannot be settled beforehand. It routes by the
/// replicas' present state. Between two pools it carries out the orders of a `HandOver`, and moves KV as flows.
class Dispatcher {
public:
    Dispatcher(Platform& platform, const Deployment& deployment, RequestSender& sender, Intake intake);

    // For the sender.
    void admit(const Request& request, double now_s);
    /// One that has ended is ignored.
    void abort(RequestId request);
    /// Aborts whatever is left, and lets the replicas stop.
    void close();
    /// Every request has ended. Each replica stops once it has let go of them all.
    void drain();
    bool is_closed() const { return is_closed_; }
    /// The replicas that decode come first.
    std::vector<const FrontEndHost*> hosts() const;

    /// `pool` counts as in `Deployment::pools`.
    Clients& clients_of(int pool, int replica) { return pools_[pool].inboxes[replica]; }
    /// Must be called for every replica before the run. `wake_up` is signalled whenever the replica has news.
    void connect(int pool, int replica, const FrontEndHost& host, WakeUp& wake_up);

    /// Of all the decode replicas but `count` from `first`.
    std::set<Link> kv_links(int first = 0, int count = 0) const;
    const KvTransferAccount& account() const { return account_; }

private:
    struct KvRead {
        double asked_s = 0;
        HandOverOrder order;
    };

    struct Inbox final : Clients {
        Inbox(Dispatcher& owner, bool is_prefill, int number)
            : dispatcher(owner), prefills(is_prefill), replica(number) {}

        bool is_live() const override { return true; }
        double next_news_s() const override;
        Completion hear(double now_s) override;
        void receive(std::span<const Delivery> deliveries, const StepTimes& times) override;
        void send_kv(const KvRequest& request, double time_s) override;

        double next_read_s() const;
        void tokenise(const Request& request, double now_s);
        void queue(const Request& request, double due_s);
        void abort(RequestId request);

        Dispatcher& dispatcher;
        bool prefills;
        int replica;
        const FrontEndHost* host = nullptr;
        WakeUp* wake_up = nullptr;
        double tokeniser_free_at_s = 0;
        std::deque<std::pair<double, Request>> queued;
        std::vector<RequestId> transferred;
        std::vector<RequestId> aborts;
        bool has_closed = false;
        std::vector<Request> heard_arrivals;
        std::vector<RequestId> heard_transfers;
        std::vector<RequestId> heard_aborts;

        std::vector<TrafficCost> kv_routes;  ///< of a decode replica, by prefill replica
        std::deque<KvRead> kv_requests;
        std::deque<KvRead> reads_after_step;  ///< of a prefill replica, if it gives its KV only between steps
        WakeUp has_kv_request;
    };

    struct PoolOfInboxes {
        PoolRouter router;
        std::deque<Inbox> inboxes;

        int route(const Request& request);
    };

    void carry_out(const HandOver::Orders& orders, double now_s);
    void begin_read(const KvRead& read);
    void read_kv(Inbox& reader);

    Platform& platform_;
    RequestSender& sender_;
    Intake intake_;
    bool reads_between_steps_;
    double hand_over_s_;
    std::deque<PoolOfInboxes> pools_;
    std::optional<HandOver> hand_over_;  ///< with two pools
    bool is_closed_ = false;
    bool aborts_all_ = false;
    KvTransferAccount account_;
};

}  // namespace rankcast
