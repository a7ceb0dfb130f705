#pragma once

#include "engine/serve/request_source.hpp"
#include "engine/serve/transcripts.hpp"
#include "loads/client.hpp"

namespace rankcast {

/// Plays a job's load by the clock, and measures it.
class LoadSource final : public RequestSource {
public:
    explicit LoadSource(const Job& job);

    bool has_news(int replica, double now_s) override;
    Completion hear(int replica, double now_s) override;
    std::int32_t token_at(RequestId request, int position) const override {
        return transcripts_.token_at(request, position);
    }
    Draw next_draw(RequestId request) const override {
        return {job_.options.sampling, transcripts_.next_uniform(request)};
    }
    bool ends_answer(RequestId request, std::int32_t token) const override;
    void receive(int replica, std::span<const SampledToken> tokens, double now_s) override;
    void finish(RunResult& result) override;

private:
    struct Share {
        Client client;
        std::vector<Request> arrivals;
        bool has_closed = false;  ///< its front end knows that no request will follow
    };

    const Job& job_;
    Recorder recorder_;
    Transcripts transcripts_;
    std::vector<Share> shares_;
};

}  // namespace rankcast
