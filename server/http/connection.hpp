#pragma once

#include <atomic>
#include <boost/asio/ip/tcp.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/string_body.hpp>
#include <set>

#include "server/http/exchange.hpp"

namespace rankcast {

class HttpConnection;

/// What a server's connections have in common.
struct HttpSite {
    HttpLimits limits;
    HttpHandler* handler = nullptr;
    std::set<HttpConnection*> connections;
    std::atomic<std::size_t> held_body_bytes = 0;
};

/// Reads one client's requests in turn, and writes their answers. It never blocks.
class HttpConnection final : public HttpExchange, public std::enable_shared_from_this<HttpConnection> {
public:
    HttpConnection(boost::asio::ip::tcp::socket socket, std::shared_ptr<HttpSite> site);
    ~HttpConnection() override;

    void start();
    /// Call it once a second. It closes a connection whose client has let its time pass.
    void count_second();

    void reply(const HttpReply& reply) override;
    void begin_stream(std::string_view content_type) override;
    void stream(std::string_view bytes, bool is_last) override;
    bool is_writing() const override { return !writing_.empty(); }
    bool is_lost() const override { return !socket_.is_open(); }

private:
    using Error = boost::system::error_code;

    void read_head();
    void take_head();
    void read_body();
    void take_body();
    bool has_failed(Error error);
    void refuse(const HttpReply& refusal);
    void refuse(int status, const std::string& message) { refuse(site_->handler->error_reply(status, message)); }
    void watch_client();
    std::string head_of(int status, std::string_view content_type, std::optional<std::size_t> length) const;
    void send(std::string_view bytes, bool is_last);
    void write_waiting();
    void end_exchange();
    void discard_input();
    void close();

    boost::asio::ip::tcp::socket socket_;
    std::shared_ptr<HttpSite> site_;
    boost::beast::flat_buffer input_;
    std::optional<boost::beast::http::request_parser<boost::beast::http::string_body>> parser_;
    HttpRequest request_;
    std::size_t counted_body_bytes_ = 0;
    unsigned version_ = 11;
    bool keeps_alive_ = false;
    bool omits_body_ = false;
    bool is_watching_ = false;
    bool is_answer_whole_ = false;
    std::string writing_;
    std::string waiting_;
    std::optional<int> seconds_left_;
};

}  // namespace rankcast
