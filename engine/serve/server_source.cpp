#include "engine/serve/server_source.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>
#include <utility>

#include "base/packing.hpp"

namespace rankcast {
namespace {

constexpr const char* orders_variable = "RANKCAST_ORDERS_PIPE";
constexpr const char* news_variable = "RANKCAST_NEWS_PIPE";

int open_offered_pipe(const char* variable, int access) {
    const char* path = std::getenv(variable);
    const int pipe = path == nullptr ? -1 : open(path, access | O_NONBLOCK | O_CLOEXEC);
    if (pipe < 0) throw std::system_error(errno, std::generic_category(), "the pipe to the HTTP server");
    return pipe;
}

}  // namespace

void offer_pipes_to_ranks(const MessagePipes& pipes) {
    // mpirun passes no descriptors on.
    setenv(orders_variable, fmt::format("/proc/{}/fd/{}", getpid(), pipes.incoming()).c_str(), 1);
    setenv(news_variable, fmt::format("/proc/{}/fd/{}", getpid(), pipes.outgoing()).c_str(), 1);
}

bool was_started_by_server() {
    return std::getenv(orders_variable) != nullptr;
}

ServerSource::ServerSource(const Job& job)
    : job_(job),
      pipes_(open_offered_pipe(orders_variable, O_RDONLY), open_offered_pipe(news_variable, O_WRONLY)),
      router_(job.prefill ? Routing::round_robin : job.routing, job.entrances(), true),
      unheard_(job.entrances()),
      heard_(job.entrances()) {}

void ServerSource::begin(std::span<const Scheduler* const> schedulers) {
    schedulers_.assign(schedulers.begin(), schedulers.end());
    for (const PoolJob* pool : job_.pools()) {
        news_.capacities.insert(
            news_.capacities.end(), pool->layout().dp,
            ReplicaCapacity::of(pool->scheduler, pool->limits.context_tokens, pool->role == PoolRole::prefill));
    }
}

void ServerSource::take_orders() {
    while (std::optional<std::string> bytes = pipes_.take()) {
        auto [kind, served] = unpacked<EngineOrder>(std::move(*bytes));
        if (kind == EngineOrder::Kind::start) {
            const Request request = served.scheduled();
            const int replica =
                router_.route(request, [&](int other) { return schedulers_[other]->cached_tokens(request); });
            unheard_[replica].arrivals.push_back(request);
            open_.emplace(request.id, OpenRequest{std::move(served), request, replica});
        } else if (kind == EngineOrder::Kind::close) {
            is_closed_ = true;
            for (Inbox& inbox : unheard_) inbox.closes = true;
        } else if (const auto open = open_.find(served.id); open != open_.end()) {
            unheard_[open->second.replica].aborts.push_back(served.id);
        }
    }
}

bool ServerSource::has_news(int replica, double /*now_s*/) {
    take_orders();
    const Inbox& inbox = unheard_[replica];
    return !inbox.arrivals.empty() || !inbox.aborts.empty() || inbox.closes;
}

Completion ServerSource::hear(int replica, double /*now_s*/) {
    take_orders();
    const Inbox& inbox = heard_[replica] = std::exchange(unheard_[replica], {});
    return {.arrivals = inbox.arrivals, .aborts = inbox.aborts, .closes = is_closed_, .aborts_all = is_closed_};
}

void ServerSource::forget(RequestId request) {
    if (const auto open = open_.extract(request)) router_.finish(open.mapped().replica, open.mapped().request);
}

std::int32_t ServerSource::token_at(RequestId request, int position) const {
    const OpenRequest& open = open_.at(request);
    const int prompt_tokens = open.request.prompt_tokens;
    return position < prompt_tokens ? open.served.prompt[position] : open.answer.at(position - prompt_tokens);
}

Draw ServerSource::next_draw(RequestId request) const {
    const OpenRequest& open = open_.at(request);
    return {open.served.sampling, uniform_at(open.served.draw_key, open.answer.size())};
}

bool ServerSource::ends_answer(RequestId request, std::int32_t token) const {
    const auto open = open_.find(request);
    return open != open_.end() && std::ranges::count(open->second.served.end_tokens, token) > 0;
}

void ServerSource::receive(int replica, std::span<const SampledToken> tokens, double /*now_s*/) {
    for (const SampledToken& sampled : tokens) {
        const RequestId request = sampled.delivery.request;
        open_.at(request).answer.push_back(sampled.token);
        news_.tokens.push_back({request, replica, 1, sampled.token, sampled.delivery.is_last});
        if (sampled.delivery.is_last) forget(request);
    }
}

void ServerSource::report(std::span<const ReplicaGauges> gauges) {
    if (!std::ranges::equal(gauges, gauges_)) {
        gauges_.assign(gauges.begin(), gauges.end());
        news_.gauges = gauges_;
    }
    if (!news_.is_empty()) pipes_.post(packed(std::exchange(news_, {})));
    pipes_.flush();
}

}  // namespace rankcast
