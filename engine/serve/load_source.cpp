#include "engine/serve/load_source.hpp"

#include <algorithm>

namespace rankcast {

LoadSource::LoadSource(const Job& job) : job_(job), recorder_(job.load, job.options.targets), transcripts_(job) {
    for (Client& client : Client::for_replicas(job.load, job.entrances(), recorder_))
        shares_.push_back({std::move(client)});
}

bool LoadSource::has_news(int replica, double now_s) {
    // One that has closed asks only because a coupled replica still expects work.
    const Share& share = shares_[replica];
    return share.client.has_sent_all() ? !share.has_closed : share.client.next_arrival_s() <= now_s;
}

Completion LoadSource::hear(int replica, double now_s) {
    Share& share = shares_[replica];
    share.client.take_arrivals(now_s, share.arrivals);
    share.has_closed = share.client.has_sent_all();
    return {.arrivals = share.arrivals, .closes = share.has_closed};
}

bool LoadSource::ends_answer(RequestId /*request*/, std::int32_t token) const {
    return std::ranges::count(job_.end_tokens, token) > 0;
}

void LoadSource::receive(int replica, std::span<const SampledToken> tokens, double now_s) {
    std::vector<Delivery> deliveries;
    for (const auto& [delivery, token, logits] : tokens) {
        transcripts_.add(delivery.request, token, logits, delivery.is_last);
        deliveries.push_back(delivery);
    }
    shares_[job_.prefill ? 0 : replica].client.receive(deliveries, {now_s});
}

void LoadSource::finish(RunResult& result) {
    result.metrics = recorder_.summary(job_.options.percentiles);
    result.findings = missed_targets(*result.metrics, job_.options.targets, "under this load");
    if (!result.findings.empty()) result.verdict = Verdict::misses_targets;
    transcripts_.finish(result);
}

}  // namespace rankcast
