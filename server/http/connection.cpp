#include "server/http/connection.hpp"

#include <fmt/format.h>

#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/write.hpp>
#include <sstream>
#include <utility>

namespace rankcast {
namespace {

namespace http = boost::beast::http;

constexpr std::size_t read_bytes = 4096;
constexpr std::size_t most_pipelined_bytes = 64 << 10;
constexpr int discard_s = 5;

}  // namespace

HttpConnection::HttpConnection(boost::asio::ip::tcp::socket socket, std::shared_ptr<HttpSite> site)
    : socket_(std::move(socket)), site_(std::move(site)) {
    site_->connections.insert(this);
}

HttpConnection::~HttpConnection() {
    site_->connections.erase(this);
    site_->held_body_bytes -= counted_body_bytes_;
}

void HttpConnection::start() {
    Error ignored;
    // NOLINTNEXTLINE(bugprone-unused-return-value): it only repeats `ignored`
    socket_.set_option(boost::asio::ip::tcp::no_delay(true), ignored);
    const int most = site_->limits.connections;
    if (std::ssize(site_->connections) <= most) return read_head();
    refuse(429, fmt::format("The server has its limit of {} connections. Try again later.", most));
}

void HttpConnection::count_second() {
    if (seconds_left_ && --*seconds_left_ < 0) close();
}

void HttpConnection::read_head() {
    is_answer_whole_ = omits_body_ = false;
    seconds_left_ = site_->limits.patience_s;
    input_.shrink_to_fit();
    parser_.emplace();
    parser_->header_limit(site_->limits.header_bytes);
    parser_->body_limit(site_->limits.body_bytes);
    http::async_read_header(socket_, input_, *parser_, [self = shared_from_this()](Error error, std::size_t) {
        if (!self->has_failed(error)) self->take_head();
    });
}

bool HttpConnection::has_failed(Error error) {
    if (!error) return false;
    const bool is_of_syntax = error.category() == make_error_code(http::error::bad_method).category();
    if (error == http::error::body_limit) {
        refuse(413, fmt::format("The body is past the limit of {} bytes.", site_->limits.body_bytes));
    } else if (error == http::error::header_limit) {
        refuse(431, fmt::format("The headers are past the limit of {} bytes.", site_->limits.header_bytes));
    } else if (is_of_syntax && error != http::error::end_of_stream && error != http::error::partial_message) {
        refuse(400, fmt::format("This is not an HTTP request: {}.", error.message()));
    } else {
        close();
    }
    return true;
}

void HttpConnection::take_head() {
    const auto& head = parser_->get();
    version_ = head.version();
    keeps_alive_ = head.keep_alive() && version_ >= 11;
    omits_body_ = head.method() == http::verb::head;
    const auto target = head.target();
    request_ = {omits_body_ ? "GET" : std::string(head.method_string()),
                std::string(target.substr(0, target.find('?'))), std::string(head[http::field::authorization]),
                std::string(head[http::field::origin])};
    if (const std::optional<HttpReply> refusal = site_->handler->refusal_of(request_)) return refuse(*refusal);
    if (boost::beast::iequals(head[http::field::expect], "100-continue"))
        send("HTTP/1.1 100 Continue\r\n\r\n", false);
    // Beast reads as much at once as the buffer has room for.
    if (!parser_->is_done()) input_.reserve(most_pipelined_bytes);
    read_body();
}

void HttpConnection::read_body() {
    const std::size_t new_bytes = parser_->get().body().size() - counted_body_bytes_;
    counted_body_bytes_ += new_bytes;
    if ((site_->held_body_bytes += new_bytes) > site_->limits.all_bodies_bytes && new_bytes > 0)
        return refuse(429, "The server is reading too many long requests. Try again later.");
    if (parser_->is_done()) return take_body();
    // A chunk's own header has no other limit.
    input_.max_size(std::max(input_.capacity(), 2 * most_pipelined_bytes));
    http::async_read_some(socket_, input_, *parser_, [self = shared_from_this()](Error error, std::size_t) {
        if (!self->has_failed(error)) self->read_body();
    });
}

void HttpConnection::take_body() {
    const auto give_back = [site = site_, bytes = std::exchange(counted_body_bytes_, 0)](const std::string* body) {
        site->held_body_bytes -= bytes;
        std::default_delete<const std::string>()(body);
    };
    HttpRequest request = std::move(request_);
    request.body = {new std::string(std::move(parser_->get().body())), give_back};
    parser_.reset();
    input_.shrink_to_fit();
    seconds_left_.reset();
    watch_client();
    site_->handler->answer(request, shared_from_this());
}

void HttpConnection::refuse(const HttpReply& refusal) {
    // What is left of the request cannot be told from the start of the next.
    keeps_alive_ &= parser_ && parser_->is_done();
    parser_.reset();
    site_->held_body_bytes -= std::exchange(counted_body_bytes_, 0);
    reply(refusal);
}

/// A client that leaves shows only as the end of what it sends.
void HttpConnection::watch_client() {
    is_watching_ = input_.size() < most_pipelined_bytes;
    if (!is_watching_) return;
    socket_.async_read_some(input_.prepare(read_bytes),
                            [self = shared_from_this()](Error error, std::size_t bytes) {
                                self->is_watching_ = false;
                                self->input_.commit(bytes);
                                if (self->is_answer_whole_) {
                                    if (!self->is_writing()) self->end_exchange();
                                } else if (error) {
                                    self->close();
                                } else {
                                    self->watch_client();
                                }
                            });
}

std::string HttpConnection::head_of(int status, std::string_view content_type,
                                    std::optional<std::size_t> length) const {
    http::response<http::empty_body> head(static_cast<http::status>(status), version_);
    head.set(http::field::content_type, std::string(content_type));
    head.set(http::field::cache_control, "no-cache");
    head.keep_alive(keeps_alive_);
    if (length) head.content_length(*length);
    if (!length && version_ >= 11) head.chunked(true);
    if (status == 429 || status == 503) head.set(http::field::retry_after, "1");
    std::ostringstream text;
    text << head.base();
    return std::move(text).str();
}

void HttpConnection::reply(const HttpReply& reply) {
    send(head_of(reply.status, reply.content_type, reply.body.size()) + (omits_body_ ? "" : reply.body), true);
}

void HttpConnection::begin_stream(std::string_view content_type) {
    send(head_of(200, content_type, std::nullopt), false);
}

void HttpConnection::stream(std::string_view bytes, bool is_last) {
    if (version_ < 11) return send(bytes, is_last);
    send(fmt::format("{:x}\r\n{}\r\n{}", bytes.size(), bytes, is_last ? "0\r\n\r\n" : ""), is_last);
}

void HttpConnection::send(std::string_view bytes, bool is_last) {
    if (is_last) on_written = on_lost = nullptr;
    if (is_lost()) return;
    is_answer_whole_ = is_last;
    waiting_ += bytes;
    if (!is_writing()) write_waiting();
}

void HttpConnection::write_waiting() {
    writing_.swap(waiting_);
    if (!parser_) seconds_left_ = site_->limits.patience_s;
    boost::asio::async_write(socket_, boost::asio::buffer(writing_),
                             [self = shared_from_this()](Error error, std::size_t) {
                                 self->writing_.clear();
                                 if (error) return self->close();
                                 if (!self->waiting_.empty()) return self->write_waiting();
                                 if (!self->parser_) self->seconds_left_.reset();
                                 if (self->is_answer_whole_) return self->end_exchange();
                                 if (const std::function<void()> then = self->on_written) then();
                             });
}

void HttpConnection::end_exchange() {
    Error ignored;
    // The watch then comes back here.
    if (is_watching_) return static_cast<void>(socket_.cancel(ignored));
    if (is_lost()) return;
    writing_.shrink_to_fit();
    waiting_.shrink_to_fit();
    if (keeps_alive_) return read_head();
    // NOLINTNEXTLINE(bugprone-unused-return-value): it only repeats `ignored`
    socket_.shutdown(boost::asio::ip::tcp::socket::shutdown_send, ignored);
    seconds_left_ = discard_s;
    discard_input();
}

/// To close with input unread would reset the connection, and the client could lose the reply.
void HttpConnection::discard_input() {
    input_.clear();
    socket_.async_read_some(input_.prepare(read_bytes), [self = shared_from_this()](Error error, std::size_t) {
        error ? self->close() : self->discard_input();
    });
}

void HttpConnection::close() {
    Error ignored;
    // NOLINTNEXTLINE(bugprone-unused-return-value): it only repeats `ignored`
    socket_.close(ignored);
    seconds_left_.reset();
    on_written = nullptr;
    if (const std::function<void()> then = std::exchange(on_lost, nullptr)) then();
}

}  // namespace rankcast
