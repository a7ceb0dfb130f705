#pragma once

#include <functional>
#include <map>
#include <random>
#include <span>
#include <string>
#include <vector>

#include "loads/load.hpp"
#include "validate/endpoint/completion_stream.hpp"
#include "validate/endpoint/server_metrics.hpp"

namespace rankcast {

/// What became of a load.
struct SentLoad {
    struct Failures {
        int count = 0;
        std::string servers_words;  ///< for the first
    };

    std::vector<CompletionStream::Answer> answers;  ///< by request; empty for those with no answer
    std::map<std::string, Failures> failures;       ///< by kind
    double duration_s = 0;
    int most_in_flight = 0;
    bool was_stopped = false;

    bool is_whole() const { return failures.empty() && !was_stopped; }
    /// Those before the first request with no answer.
    std::span<const CompletionStream::Answer> leading_answers() const;
    ServedTokens tokens() const;
};

/// Sends loads to /v1/completions. Every prompt is drawn afresh, also from one run to the next, so that the prefix
/// cache has nothing to offer.
class LoadSender {
public:
    static constexpr int most_connections = 1000;  ///< of the 1,024 files that a process may usually open

    LoadSender(EndpointConnection& connection, std::string model, int vocabulary)
        : connection_(connection), model_(std::move(model)), vocabulary_(vocabulary) {}

    /// For a server that takes no token ids. A prompt is then a common word for each token.
    void send_text() { sends_text_ = true; }

    /// After a failure it starts no more requests. `should_stop` also ends those in flight.
    SentLoad send(const Load& load, const std::function<bool()>& should_stop);

private:
    std::string body_of(const LoadRequest& request);

    EndpointConnection& connection_;
    std::string model_;
    int vocabulary_;
    bool sends_text_ = false;
    std::mt19937_64 random_{std::random_device()()};
};

}  // namespace rankcast
