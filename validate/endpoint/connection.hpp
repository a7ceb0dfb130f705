#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>

#include "base/field.hpp"

namespace rankcast {

/// How an exchange with the server ended.
struct HttpOutcome {
    long status = 0;    ///< 0 if there was no answer
    std::string fault;  ///< of the connection, if it did not carry the whole answer
    bool has_timed_out = false;
    std::string body;  ///< its start, if nobody took it as it came
};

/// Exchanges with one server, many at a time. It follows no redirect and uses no proxy, so that nothing, and least
/// of all the key in OPENAI_API_KEY, goes anywhere else.
class EndpointConnection {
public:
    /// Takes the body of an answer with status 200, as it comes. False breaks the exchange off.
    using TakeBytes = std::function<bool(std::string_view bytes)>;
    using Finish = std::function<void(const HttpOutcome& outcome)>;

    /// `url` is the server's root, with or without /v1 or /v1/completions.
    explicit EndpointConnection(const Field& url);
    ~EndpointConnection();

    const std::string& root() const { return root_; }

    HttpOutcome get(const std::string& path);
    void start_post(const std::string& path, const std::string& json, TakeBytes take, Finish finish);
    /// Moves the exchanges on, and waits for at most `most_s` if none has ended.
    void advance(double most_s);
    int open_exchanges() const { return static_cast<int>(exchanges_.size()); }
    void abandon_exchanges();

    /// A server may quote the key back.
    std::string fit_to_print(const std::string& servers_text) const;

private:
    struct Exchange;

    Exchange& start(const std::string& path, TakeBytes take, Finish finish);

    std::string root_;
    std::string key_;
    std::shared_ptr<void> multi_;
    std::shared_ptr<void> headers_;
    std::map<void*, std::unique_ptr<Exchange>> exchanges_;  ///< by libcurl's handle
};

}  // namespace rankcast
