#include "check/deployments/pools_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace rankcast {
namespace {

int the_only_replica(const Request& /*request*/) {
    return 0;
}

/// Goes on until the front end must wait. It hears `news` when it next looks for any.
void run_until_it_waits(FrontEnd& front_end, ReplicaNews& news, Events& events) {
    using enum FrontEndOp;
    while (true) {
        const FrontEndOp op = front_end.op();
        if (op == poll_arrivals || (op == await_arrival && !news.is_empty())) {
            front_end.complete(std::exchange(news, {}).completion(), events);
        } else if (op == start || op == submit || op == stop) {
            front_end.complete({}, events);
        } else {
            return;
        }
    }
}

bool can_move(const FrontEnd& front_end, const ReplicaNews& news) {
    return front_end.op() == FrontEndOp::await_oldest ||
           (front_end.op() == FrontEndOp::await_arrival && !news.is_empty());
}

void add_news(Fingerprint& fingerprint, const ReplicaNews& news) {
    fingerprint.add(news.arrivals.size(), news.transferred.size(), news.aborts.size(), news.closes);
    for (const Request& request : news.arrivals) fingerprint.add(request.id);
    for (const RequestId id : news.transferred) fingerprint.add(id);
    for (const RequestId id : news.aborts) fingerprint.add(id);
}

}  // namespace

PoolsRun::PoolsRun(FrontEndStates& states, const PoolsScenario& scenario, std::vector<std::string>* journal)
    : states_(&states),
      scenario_(&scenario),
      journal_(journal),
      hand_over_(scenario.release),
      holder_{started(scenario.prefill)},
      reader_{started(scenario.decode)} {
    list_moves();
}

int PoolsRun::started(const SchedulerConfig& config) const {
    FrontEnd front_end(config);
    ReplicaNews none;
    Events events;
    run_until_it_waits(front_end, none, events);
    return states_->number_of(front_end);
}

void PoolsRun::list_moves() {
    moves_.clear();
    if (messages_sent_ < std::ssize(scenario_->messages)) {
        moves_.push_back(Move::client);
        // A client may wait for ever, so its abort must not be the way out of a hang.
        if (scenario_->messages[messages_sent_].kind == ClientMessage::Kind::abort)
            moves_.push_back(Move::no_abort);
    }
    if (!holder_is_dead_ && can_move(holder(), holder_.unheard)) moves_.push_back(Move::holder);
    if (can_move(reader(), reader_.unheard)) moves_.push_back(Move::reader);
    if (!reads_.empty()) moves_.push_back(Move::read);
    // Nor must a death. And one does not matter while the replica has nothing of anyone's.
    if (!moves_.empty() && !holder_is_dead_ && holder().scheduler().has_requests()) moves_.push_back(Move::death);
}

void PoolsRun::take(int option) {
    ++events_;
    switch (moves_[option]) {
        case Move::client:
            send_next_message();
            break;
        case Move::no_abort:
            ++messages_sent_;
            break;
        case Move::holder:
            advance_holder();
            break;
        case Move::reader:
            advance_reader();
            break;
        case Move::read:
            finish_read();
            break;
        case Move::death:
            tell("the prefill replica dies");
            holder_is_dead_ = true;
            carry_out(hand_over_.lose_holder(0));
            break;
    }
    const bool is_over = messages_sent_ == std::ssize(scenario_->messages) && hand_over_.open_requests().empty();
    if (is_over && !std::exchange(is_closed_, true)) {
        tell("no request is left, and both replicas are told to stop");
        holder_.unheard.closes = reader_.unheard.closes = true;
    }
    list_moves();
}

void PoolsRun::send_next_message() {
    const ClientMessage& message = scenario_->messages[messages_sent_++];
    if (message.kind == ClientMessage::Kind::abort) {
        if (hand_over_.open_requests().contains(message.request)) tell("request {} is aborted", message.request);
        carry_out(hand_over_.abort(message.request));
    } else if (holder_is_dead_) {
        tell("request {} is refused", message.request);
    } else {
        tell("request {} arrives", message.request);
        carry_out(hand_over_.begin(scenario_->requests[message.request], the_only_replica));
    }
}

Events PoolsRun::advance(Side& side) {
    FrontEnd front_end = (*states_)[side.state];
    Events events;
    if (front_end.op() == FrontEndOp::await_oldest) front_end.complete({}, events);
    run_until_it_waits(front_end, side.unheard, events);
    side.state = states_->number_of(front_end);
    return events;
}

void PoolsRun::advance_holder() {
    for (const Delivery& delivery : advance(holder_).deliveries) {
        tell("the prefill replica computes request {}, and keeps its KV cache", delivery.request);
        carry_out(hand_over_.finish_prefill(delivery.request, the_only_replica));
    }
}

void PoolsRun::advance_reader() {
    const auto is_full = [&] { return reader().scheduler().admission_limit() == AdmissionLimit::kv_cache; };
    const bool was_full = journal_ != nullptr && is_full();
    const Events events = advance(reader_);
    for (const Delivery& delivery : events.deliveries) {
        if (!delivery.is_last) continue;
        tell("request {} gets its last token", delivery.request);
        hand_over_.finish_decode(delivery.request);
    }
    for (const KvRequest& room : events.kv_requests) {
        tell("the decode replica reserves room for request {}", room.request);
        carry_out(hand_over_.note_room(room));
    }
    if (journal_ != nullptr && !was_full && is_full()) tell("the decode replica has no room for the next request");
}

void PoolsRun::finish_read() {
    const RequestId request = reads_.front();
    reads_.erase(reads_.begin());
    tell(holder_is_dead_ ? "the read of request {}'s KV cache fails" : "the KV cache of request {} is read",
         request);
    carry_out(hand_over_.finish_read(request));
}

void PoolsRun::carry_out(const HandOver::Orders& orders) {
    for (const HandOverOrder& order : orders) {
        if (order.op == HandOverOp::read) {
            reads_.push_back(order.request.id);
        } else {
            (order.is_for_holder() ? holder_ : reader_).unheard.add(order);
        }
    }
}

void PoolsRun::tell(const char* event, RequestId request) const {
    if (journal_ != nullptr) journal_->push_back(fmt::format(fmt::runtime(event), request + 1));
}

Ending PoolsRun::ending() const {
    if (!moves_.empty()) return Ending::open;
    const bool have_ended =
        reader().op() == FrontEndOp::done && (holder_is_dead_ || holder().op() == FrontEndOp::done);
    return have_ended ? Ending::finished : Ending::stuck;
}

Fingerprint PoolsRun::fingerprint() const {
    Fingerprint fingerprint;
    fingerprint.add(messages_sent_, holder_is_dead_ ? -1 : holder_.state, reader_.state, reads_.size());
    if (!holder_is_dead_) add_news(fingerprint, holder_.unheard);
    add_news(fingerprint, reader_.unheard);
    for (const RequestId id : reads_) fingerprint.add(id);
    for (const auto& [id, open] : hand_over_.open_requests()) fingerprint.add(id, open.status, open.is_aborted);
    return fingerprint;
}

}  // namespace rankcast
