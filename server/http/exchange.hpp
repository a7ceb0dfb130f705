#pragma once

#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

namespace rankcast {

struct HttpRequest {
    std::string method;  ///< GET for HEAD too
    std::string path;    ///< without the query
    std::string authorization;
    std::string origin;
    /// It counts against `HttpLimits::all_bodies_bytes` until the last copy has gone, on any thread.
    std::shared_ptr<const std::string> body;
};

struct HttpReply {
    int status = 200;
    std::string body;
    std::string_view content_type = "application/json";
};

/// The way back to the client of one request. It takes one reply or one stream, and must not be used after that.
class HttpExchange {
public:
    virtual ~HttpExchange() = default;

    virtual void reply(const HttpReply& reply) = 0;
    virtual void begin_stream(std::string_view content_type) = 0;
    virtual void stream(std::string_view bytes, bool is_last) = 0;

    /// Whether earlier bytes are still on their way to the socket. More would wait in memory.
    virtual bool is_writing() const = 0;
    virtual bool is_lost() const = 0;

    /// Neither is called once the answer is whole, nor from within a call above.
    std::function<void()> on_written;
    std::function<void()> on_lost;
};

class HttpHandler {
public:
    virtual ~HttpHandler() = default;

    /// Before the body is read.
    virtual std::optional<HttpReply> refusal_of(const HttpRequest& head) = 0;
    virtual void answer(const HttpRequest& request, const std::shared_ptr<HttpExchange>& exchange) = 0;
    /// For a request that is not HTTP, or is past a limit.
    virtual HttpReply error_reply(int status, const std::string& message) = 0;
};

struct HttpLimits {
    std::size_t body_bytes = 0;
    int connections = 0;
    std::size_t all_bodies_bytes = std::size_t{256} << 20;
    unsigned header_bytes = 16 << 10;
    /// For a request to arrive whole, and for a client to take what was last written.
    int patience_s = 60;
};

}  // namespace rankcast
