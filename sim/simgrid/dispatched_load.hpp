#pragma once

#include <functional>

#include "sim/simgrid/dispatcher.hpp"

namespace rankcast {

/// Plays a load through a dispatcher, and closes that once all is answered or `gives_up` holds.
class DispatchedLoad final : public RequestSender {
public:
    DispatchedLoad(const Load& load, Recorder& recorder, std::function<bool()> gives_up)
        : client_(Client::for_replicas(load, 1, recorder).front()),
          gives_up_(std::move(gives_up)),
          unfinished_(load.size()),
          sends_after_answers_(load.max_concurrency || load.has_conversations()) {}

    bool is_endless() const override { return false; }

    void send_all(Dispatcher& dispatcher) override {
        while (!client_.has_sent_all() && !dispatcher.is_closed()) {
            const double due_s = client_.next_arrival_s();
            Platform::has_reached(due_s) ? send_due(dispatcher, due_s) : has_free_connection_.wait_until(due_s);
        }
    }

    void receive(Dispatcher& dispatcher, int /*replica*/, std::span<const Delivery> deliveries,
                 const StepTimes& times) override {
        client_.receive(deliveries, times);
        const auto ended = std::ranges::count(deliveries, true, &Delivery::is_last);
        unfinished_ -= ended;
        if (ended == 0 || dispatcher.is_closed()) return;
        if (unfinished_ == 0) return dispatcher.drain();
        if (gives_up_()) return dispatcher.close();
        if (!sends_after_answers_) return;
        send_due(dispatcher, times.last_end_s());
        has_free_connection_.signal();
    }

private:
    void send_due(Dispatcher& dispatcher, double now_s) {
        // Waking a replica lets other actors run, and one of them may come here too.
        std::vector<Request> arrivals;
        client_.take_arrivals(now_s, arrivals);
        for (const Request& request : arrivals) dispatcher.admit(request, now_s);
    }

    Client client_;
    std::function<bool()> gives_up_;
    std::int64_t unfinished_;
    bool sends_after_answers_;
    WakeUp has_free_connection_;
};

}  // namespace rankcast
