#pragma once

#include <deque>
#include <vector>

#include "loads/recorder.hpp"

namespace rankcast {

/// The benchmark client of one replica: it says when each of that replica's requests is sent.
class Client {
public:
    /// Deals the load round-robin. In a closed loop it deals the connections, and each keeps to its replica.
    static std::vector<Client> for_replicas(const Load& load, int replicas, Recorder& recorder);

    bool has_sent_all() const { return sent_ == requests_.size(); }

    /// Infinite if all are sent, or if the next must wait for another to end.
    double next_arrival_s() const;

    /// Replaces `arrivals` with the requests sent by `now_s`, and starts their clocks.
    void take_arrivals(double now_s, std::vector<Request>& arrivals);

    void receive(std::span<const Delivery> deliveries, const StepTimes& times);

private:
    Client(Load load, Recorder& recorder) : load_(std::move(load)), recorder_(&recorder) {}

    Load load_;
    Recorder* recorder_;
    std::vector<RequestId> requests_;
    std::size_t sent_ = 0;
    std::deque<double> connections_free_at_s_;
};

}  // namespace rankcast
