#pragma once

#include <memory>

#include "engine/core/pool_router.hpp"
#include "engine/serve/kv_reads.hpp"
#include "engine/serve/request_source.hpp"

namespace rankcast {

/// Stands between the clients and two pools, and carries out the orders of their `HandOver`.
class PoolProxy final : public RequestSource {
public:
    /// `clients` has one entrance.
    PoolProxy(const Job& job, std::unique_ptr<RequestSource> clients, KvReads& reads);

    void begin(std::span<const Scheduler* const> schedulers) override;
    bool has_news(int replica, double now_s) override;
    Completion hear(int replica, double now_s) override;
    void forget(RequestId request) override { clients_->forget(request); }
    void ask_for_kv(const KvRequest& room) override { carry_out(hand_over_.note_room(room)); }
    void finish_read(RequestId request) { carry_out(hand_over_.finish_read(request)); }

    std::int32_t token_at(RequestId request, int position) const override {
        return clients_->token_at(request, position);
    }
    Draw next_draw(RequestId request) const override { return clients_->next_draw(request); }
    bool ends_answer(RequestId request, std::int32_t token) const override {
        return clients_->ends_answer(request, token);
    }
    void receive(int replica, std::span<const SampledToken> tokens, double now_s) override;
    void report(std::span<const ReplicaGauges> gauges) override { clients_->report(gauges); }
    void finish(RunResult& result) override { clients_->finish(result); }

private:
    void hear_clients(double now_s);
    int route(const PoolJob& pool, PoolRouter& router, const Request& request) const;
    void carry_out(const HandOver::Orders& orders);

    const Job& job_;
    std::unique_ptr<RequestSource> clients_;
    KvReads& reads_;
    HandOver hand_over_;
    PoolRouter to_holders_;
    PoolRouter to_readers_;
    std::vector<const Scheduler*> schedulers_;  ///< by replica of both pools, as are the next two
    std::vector<ReplicaNews> unheard_;
    std::vector<ReplicaNews> heard_;
    bool has_all_requests_ = false;
    bool aborts_all_ = false;
    bool is_closed_ = false;
};

}  // namespace rankcast
