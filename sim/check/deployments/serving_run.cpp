#include "sim/check/deployments/serving_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/text.hpp"
#include "sim/check/explorer/wait_graph.hpp"

namespace rankcast {
namespace {

/// The first needs two chunks, so one batch samples nothing. Beside the second it outgrows the cache, so one is
/// preempted or held back. The third is over with its prefill.
constexpr std::array<Request, 3> requests{{{0, 2 * block_tokens - 1, 3}, {1, block_tokens, 2}, {2, 4, 1}}};
constexpr int token_budget = 24;
constexpr int kv_blocks = 4;
constexpr RequestId may_end_early_id = 0;

struct ClientMessage {
    enum class Kind { request, abort, close };

    Kind kind;
    RequestId request;
};
using Kind = ClientMessage::Kind;
constexpr std::array<ClientMessage, 5> client_messages{
    {{Kind::request, 0}, {Kind::request, 1}, {Kind::abort, 1}, {Kind::request, 2}, {Kind::close, 0}}};

SchedulerConfig shrunk(const SchedulerConfig& given) {
    return {std::min(given.max_sequences, 2),
            token_budget,
            kv_blocks,
            given.admission,
            given.chunked_prefill,
            given.prefill_first};
}

std::string describe_batch(const BatchHeader& header) {
    if (header.kind == BatchHeader::Kind::stop) return "no batch, to stop";
    const char* phase = header.is_decode_only() ? "decode" : header.decodes > 0 ? "mixed" : "prefill";
    return fmt::format("a {} batch of {}", phase, counted(header.tokens, "token"));
}

}  // namespace

ServingRun::ServingRun(ReplicaStates& states, const SchedulerConfig& given, std::vector<std::string>* journal)
    : states_(&states),
      journal_(journal),
      front_end_(shrunk(given), states.assignment().layout.pp),
      replies_(states.assignment().driven_ranks.size()) {
    advance();
}

std::string ServingRun::describe_scenario() {
    return fmt::format(
        "Start-up, then {} requests of up to {} tokens (chunked prefill, decode, streaming, a full cache, an "
        "abort, an "
        "early end, idling), then stop; with every timing of the client and the ranks.",
        requests.size(), requests[0].prompt_tokens + requests[0].output_tokens);
}

void ServingRun::advance() {
    while (workers().motion() == ReplicaWorkers::Motion::at_rest) {
        const FrontEndOp op = front_end_.op();
        if (op == FrontEndOp::start) {
            call_workers({Call::Kind::loop});
        } else if (op == FrontEndOp::submit) {
            call_workers({Call::Kind::step, front_end_.newest().header});
        } else if (op == FrontEndOp::stop) {
            call_workers({Call::Kind::stop});
        } else if (op == FrontEndOp::await_oldest && options() == 1) {
            // The poll that follows is always a state, so a front end that goes round without end is seen to.
            finish_oldest(false);
        } else {
            return;
        }
    }
}

int ServingRun::options() const {
    if (workers().motion() != ReplicaWorkers::Motion::at_rest) return 0;
    const int unheard = static_cast<int>(client_messages.size()) - messages_heard_;
    switch (front_end_.op()) {
        case FrontEndOp::await_oldest:
            return std::count(replies_.begin(), replies_.end(), 0) > 0 ? 0 : may_end_early() ? 2 : 1;
        case FrontEndOp::poll_arrivals:
            return unheard + 1;
        case FrontEndOp::await_arrival:
            return unheard;
        default:
            return 0;
    }
}

void ServingRun::take(int option) {
    if (front_end_.op() == FrontEndOp::await_oldest) {
        finish_oldest(option == 1);
    } else {
        hear_client(front_end_.op() == FrontEndOp::await_arrival ? option + 1 : option);
    }
    advance();
}

void ServingRun::call_workers(const Call& call) {
    const ReplicaStates::Outcome& outcome = states_->after(workers_state_, call);
    ++events_;
    if (journal_ != nullptr) tell_of_call(call, outcome);
    workers_state_ = outcome.state;
    for (const ReplicaWorkers::Reply& reply : outcome.replies) {
        if (reply.driver < 0) continue;
        ++replies_[reply.driver];
        if (reply.driver + 1 == std::ssize(replies_)) last_drivers_tokens_.push_back(reply.has_tokens);
    }
    complete({});
}

void ServingRun::tell_of_call(const Call& call, const ReplicaStates::Outcome& outcome) {
    std::vector<int> called = states_->callees(call.kind);
    std::sort(called.begin(), called.end());
    std::string event =
        call.kind != Call::Kind::loop
            ? fmt::format("the front end calls {} with {}", name_ranks(called), describe_batch(call.header))
        : called.empty() ? "the ranks start"
                         : "the ranks start, and the front end starts the loop of " + name_ranks(called);
    std::vector<int> answered;
    answered.reserve(outcome.replies.size());
    for (const ReplicaWorkers::Reply& reply : outcome.replies) answered.push_back(reply.rank);
    std::sort(answered.begin(), answered.end());
    answered.erase(std::unique(answered.begin(), answered.end()), answered.end());
    if (!answered.empty()) event += "; answered by " + name_ranks(answered);

    std::vector<int> left;
    const std::vector<Worker>& after = (*states_)[outcome.state].workers();
    for (int rank = 0; rank < std::ssize(after); ++rank) {
        if (after[rank].op().kind == OpKind::done && workers().workers()[rank].op().kind != OpKind::done)
            left.push_back(rank);
    }
    if (!left.empty())
        event += fmt::format("; {} {} as told to stop", name_ranks(left), left.size() == 1 ? "leaves" : "leave");
    journal_->push_back(event);
}

bool ServingRun::may_end_early() const {
    const std::vector<BatchEntry>& entries = front_end_.oldest().entries;
    return std::any_of(entries.begin(), entries.end(), [&](const BatchEntry& entry) {
        const Scheduler::Sequence& sequence = front_end_.scheduler().sequence(entry.slot);
        return entry.samples && sequence.request.id == may_end_early_id && sequence.generated_tokens == 1;
    });
}

void ServingRun::finish_oldest(bool ends_early) {
    for (int& unread : replies_) --unread;
    const bool has_tokens = last_drivers_tokens_.front();
    last_drivers_tokens_.erase(last_drivers_tokens_.begin());
    if (ends_early) tell(fmt::format("request {} samples its end token", may_end_early_id + 1));
    complete({.has_tokens = has_tokens, .stopped = std::span(&may_end_early_id, ends_early ? 1 : 0)});
}

void ServingRun::hear_client(int messages) {
    std::vector<Request> arrivals;
    std::vector<RequestId> aborts;
    bool closes = false;
    for (const ClientMessage& message : std::span(client_messages).subspan(messages_heard_, messages)) {
        if (message.kind == Kind::request) arrivals.push_back(requests[message.request]);
        if (message.kind == Kind::abort) {
            aborts.push_back(message.request);
            settled_requests_ |= 1U << message.request;
        }
        closes |= message.kind == Kind::close;
        ++events_;
        if (journal_ == nullptr) continue;
        tell(closes ? "the client closes"
                    : fmt::format("request {} {}", message.request + 1,
                                  message.kind == Kind::abort ? "is aborted" : "arrives"));
    }
    messages_heard_ += messages;
    complete({.arrivals = arrivals, .aborts = aborts, .closes = closes});
}

void ServingRun::complete(const Completion& completion) {
    Events events;
    front_end_.complete(completion, events);
    for (const Delivery& delivery : events.deliveries) {
        if (delivery.is_last) settled_requests_ |= 1U << delivery.request;
    }
}

void ServingRun::tell(const std::string& event) {
    if (journal_ != nullptr) journal_->push_back(event);
}

Ending ServingRun::ending() const {
    if (workers().motion() != ReplicaWorkers::Motion::at_rest) return Ending::spins;
    if (options() > 0) return Ending::open;
    if (front_end_.op() == FrontEndOp::crashed) return Ending::crashed;
    if (front_end_.op() == FrontEndOp::done && settled_requests_ + 1 == 1U << requests.size() &&
        workers().have_all_ended())
        return Ending::finished;
    return workers().matcher().mismatched_calls().empty() ? Ending::stuck : Ending::mismatched;
}

Fingerprint ServingRun::fingerprint() const {
    Fingerprint fingerprint;
    fingerprint.add(states_->number_of(front_end_), workers_state_, messages_heard_, settled_requests_);
    for (const int unread : replies_) fingerprint.add(unread);
    for (const bool has_tokens : last_drivers_tokens_) fingerprint.add(has_tokens);
    return fingerprint;
}

std::vector<int> ServingRun::unanswered_ranks() const {
    std::vector<int> ranks;
    for (std::size_t driver = 0; driver < replies_.size() && front_end_.op() == FrontEndOp::await_oldest;
         ++driver) {
        if (replies_[driver] == 0) ranks.push_back(states_->assignment().driven_ranks[driver]);
    }
    std::sort(ranks.begin(), ranks.end());
    return ranks;
}

}  // namespace rankcast
