#pragma once

#include <memory>
#include <string>

#include "base/field.hpp"
#include "server/http/event_loop.hpp"
#include "server/http/exchange.hpp"

namespace rankcast {

/// An IP address, from one or from a host's name. Throws `InputError`.
std::string resolved_address(const Field& host);
bool is_loopback(const std::string& address);

class HttpServer {
public:
    /// Throws `InputError` if it cannot listen there. It may lower the limit on connections to that on open files.
    HttpServer(EventLoop& loop, const std::string& address, int port, HttpLimits limits, HttpHandler& handler);
    ~HttpServer();

    std::string url() const;
    bool is_writing() const;

private:
    struct State;
    std::unique_ptr<State> state_;
};

}  // namespace rankcast
