#include "server/http/http_server.hpp"

#include <fmt/format.h>
#include <sys/resource.h>

#include <algorithm>
#include <boost/asio/io_context.hpp>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "server/http/connection.hpp"

namespace rankcast {
namespace {

using boost::asio::ip::tcp;

int affordable_connections(int wanted) {
    constexpr rlim_t spare_files = 64;  // for our own, and to refuse further connections in words
    rlimit files{};
    getrlimit(RLIMIT_NOFILE, &files);
    files.rlim_cur = std::clamp(wanted + spare_files, files.rlim_cur, files.rlim_max);
    setrlimit(RLIMIT_NOFILE, &files);
    return static_cast<int>(std::min<rlim_t>(wanted, files.rlim_cur - std::min(spare_files, files.rlim_cur / 2)));
}

}  // namespace

std::string resolved_address(const Field& host) {
    boost::asio::io_context context;
    boost::system::error_code error;
    const auto found = tcp::resolver(context).resolve(host.text, "0", tcp::resolver::numeric_service, error);
    if (error || host.text.empty())
        host.refuse(in_quotes(host.text) + " is no address or host name", "give one such as 127.0.0.1");
    // `localhost` is both, and a client that knows only IPv4 is commoner than one that knows only IPv6.
    const auto ipv4 = std::find_if(found.begin(), found.end(),
                                   [](const auto& entry) { return entry.endpoint().address().is_v4(); });
    return (ipv4 == found.end() ? found.begin() : ipv4)->endpoint().address().to_string();
}

bool is_loopback(const std::string& address) {
    boost::system::error_code error;
    const auto parsed = boost::asio::ip::make_address(address, error);
    return !error && parsed.is_loopback();
}

struct HttpServer::State {
    void accept() {
        acceptor.async_accept([this](boost::system::error_code error, tcp::socket socket) {
            constexpr double pause_s = 0.05;  // for a file to be closed, if that is what it lacks
            if (error) return loop.after(pause_s, [this] { accept(); });
            std::make_shared<HttpConnection>(std::move(socket), site)->start();
            accept();
        });
    }

    /// One clock for all, since a timer for each write would cost about as much as the write.
    void count_seconds() {
        std::vector<std::shared_ptr<HttpConnection>> connections;
        for (HttpConnection* connection : site->connections) connections.push_back(connection->shared_from_this());
        for (const auto& connection : connections) connection->count_second();
        loop.after(1, [this] { count_seconds(); });
    }

    EventLoop& loop;
    tcp::acceptor acceptor{loop.context()};
    std::shared_ptr<HttpSite> site = std::make_shared<HttpSite>();
};

HttpServer::HttpServer(EventLoop& loop, const std::string& address, int port, HttpLimits limits,
                       HttpHandler& handler)
    : state_(new State{loop}) {
    limits.connections = affordable_connections(limits.connections);
    state_->site->limits = limits;
    state_->site->handler = &handler;
    try {
        state_->acceptor = {loop.context(),
                            {boost::asio::ip::make_address(address), static_cast<std::uint16_t>(port)}};
    } catch (const boost::system::system_error& error) {
        throw InputError(error.code() == boost::system::errc::address_not_available ? "--host" : "--port",
                         fmt::format("cannot listen on port {} of {}: {}", port, address, error.code().message()),
                         "give a free port, on an address of this machine");
    }
    // Each takes one connection in a turn of the loop, and with many streams to write a turn is long.
    constexpr int accepts_at_once = 256;
    for (int accept = 0; accept < accepts_at_once; ++accept) state_->accept();
    state_->count_seconds();
}

HttpServer::~HttpServer() = default;

std::string HttpServer::url() const {
    const tcp::endpoint own = state_->acceptor.local_endpoint();
    const std::string address = own.address().to_string();
    return fmt::format("http://{}:{}", own.address().is_v6() ? "[" + address + "]" : address, own.port());
}

bool HttpServer::is_writing() const {
    return std::ranges::any_of(state_->site->connections, &HttpConnection::is_writing);
}

}  // namespace rankcast
