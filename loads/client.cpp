#include "loads/client.hpp"

#include <algorithm>

namespace rankcast {

std::vector<Client> Client::for_replicas(const Load& load, int replicas, Recorder& recorder, Intake intake) {
    std::vector<Client> clients(replicas, Client(load, recorder, intake));
    const int connections = load.max_concurrency.value_or(load.size());
    int conversation = 0;
    for (int request = 0; request < load.size(); ++request) {
        if ((*load.requests)[request].turn > 0) continue;
        Client& client = clients[conversation % connections % replicas];
        client.requests_.push_back(request);
        if (load.max_concurrency && conversation < connections) client.connections_free_at_s_.push_back(0);
        ++conversation;
    }
    return clients;
}

inline Client::Sending Client::next_sending() const {
    Sending next{std::numeric_limits<double>::infinity(), 0};
    if (sent_ < requests_.size() && (!load_.max_concurrency || !connections_free_at_s_.empty())) {
        const double free_s = load_.max_concurrency ? connections_free_at_s_.front() : 0;
        next = {std::max(load_.arrival_s(requests_[sent_]), free_s), requests_[sent_]};
    }
    return later_turns_.empty() ? next : std::min(next, later_turns_.top());
}

double Client::tokenised_s(const Sending& sending) const {
    return std::max(sending.first, tokeniser_free_at_s_) +
           intake_.token_s * (*load_.requests)[sending.second].prompt_tokens;
}

double Client::next_arrival_s() const {
    return tokenised_s(next_sending()) + intake_.request_s;
}

void Client::take_arrivals(double now_s, std::vector<Request>& arrivals) {
    arrivals.clear();
    for (Sending sending = next_sending(); tokenised_s(sending) + intake_.request_s <= now_s;
         sending = next_sending()) {
        const auto [sent_s, id] = sending;
        tokeniser_free_at_s_ = tokenised_s(sending);
        arrivals.push_back(load_.request(id));
        recorder_->start(id, sent_s);
        unfinished_conversations_ += load_.has_next_turn(id) ? 1 : 0;
        if ((*load_.requests)[id].turn > 0) {
            later_turns_.pop();
            --unfinished_conversations_;
            continue;
        }
        ++sent_;
        if (load_.max_concurrency) connections_free_at_s_.pop_front();
    }
}

void Client::receive(std::span<const Delivery> deliveries, const StepTimes& times) {
    recorder_->deliver(deliveries, times);
    if (!load_.max_concurrency && unfinished_conversations_ == 0) return;
    for (const Delivery& delivery : deliveries) {
        if (!delivery.is_last) continue;
        if (const RequestId next = delivery.request + 1; load_.has_next_turn(delivery.request)) {
            const LoadRequest& turn = (*load_.requests)[next];
            const double pause_start_s =
                turn.is_pause_from_start ? recorder_->start_s(delivery.request) : times.last_end_s();
            later_turns_.emplace(std::max(times.last_end_s(), pause_start_s + turn.think_s), next);
        } else if (load_.max_concurrency) {
            connections_free_at_s_.push_back(times.last_end_s());
        }
    }
}

}  // namespace rankcast
