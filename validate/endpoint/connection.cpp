#include "validate/endpoint/connection.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>

#include "base/curl_library.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

namespace rankcast {
namespace {

const CurlLibrary& libcurl() {
    if (const CurlLibrary* library = CurlLibrary::open()) return *library;
    throw InputError("--endpoint", "it takes libcurl 7.87 or later to reach a server",
                     "install the package libcurl4");
}

/// An option that is not taken could be one that guards the key.
template <class Value>
void set_curl_option(CURL* handle, CURLoption option, Value value) {
    if (const CURLcode code = libcurl().set(handle, option, value); code != CURLE_OK)
        throw InputError("--endpoint", libcurl().explain(code), "install a newer libcurl4");
}

/// The message does not quote it, since it may hold a password.
std::string root_of(const Field& url) {
    std::string root(trimmed(url.text));
    if ((!root.starts_with("http://") && !root.starts_with("https://")) ||
        root.find_first_of("@?# ") != std::string::npos)
        url.refuse("this is not the plain URL of a server",
                   "write it as in http://localhost:8000, and put any key in OPENAI_API_KEY");
    for (const std::string_view end : {"/", "/completions", "/chat", "/v1"}) {
        if (root.ends_with(end)) root.resize(root.size() - end.size());
    }
    return root;
}

std::string api_key() {
    const char* given = std::getenv("OPENAI_API_KEY");
    std::string key(trimmed(given != nullptr ? given : ""));
    if (std::ranges::any_of(key, [](unsigned char letter) { return letter < ' '; }))
        throw InputError("OPENAI_API_KEY", "it has a line break or another control character",
                         "set it to the key alone");
    return key;
}

}  // namespace

struct EndpointConnection::Exchange {
    std::shared_ptr<void> handle{libcurl().init(), libcurl().cleanup};
    TakeBytes take;
    Finish finish;
    HttpOutcome outcome;

    /// Taking fewer bytes than it is offered ends the transfer.
    static std::size_t receive(const char* bytes, std::size_t /*always_one*/, std::size_t count, void* target) {
        constexpr std::size_t most_body_bytes = 16 * mebibyte;
        Exchange& exchange = *static_cast<Exchange*>(target);
        libcurl().info(exchange.handle.get(), CURLINFO_RESPONSE_CODE, &exchange.outcome.status);
        if (exchange.take && exchange.outcome.status == 200) return exchange.take({bytes, count}) ? count : 0;
        if (exchange.outcome.body.size() + count > most_body_bytes) return 0;
        exchange.outcome.body.append(bytes, count);
        return count;
    }
};

EndpointConnection::EndpointConnection(const Field& url)
    : root_(root_of(url)), key_(api_key()), multi_(libcurl().multi_init(), libcurl().multi_cleanup) {
    curl_slist* headers = libcurl().append_line(nullptr, "Content-Type: application/json");
    // To wait for leave to send a long prompt would add to its TTFT.
    headers = libcurl().append_line(headers, "Expect:");
    if (!key_.empty()) headers = libcurl().append_line(headers, ("Authorization: Bearer " + key_).c_str());
    headers_.reset(headers, libcurl().free_lines);
}

EndpointConnection::~EndpointConnection() {
    abandon_exchanges();
}

EndpointConnection::Exchange& EndpointConnection::start(const std::string& path, TakeBytes take, Finish finish) {
    constexpr long connect_s = 10;
    constexpr long silent_s = 120;
    auto exchange = std::make_unique<Exchange>(Exchange{.take = std::move(take), .finish = std::move(finish)});
    CURL* handle = exchange->handle.get();
    set_curl_option(handle, CURLOPT_URL, (root_ + path).c_str());
    set_curl_option(handle, CURLOPT_PROTOCOLS_STR, "http,https");
    set_curl_option(handle, CURLOPT_PROXY, "");
    // As in `vllm bench serve`, each request in flight has a connection of its own.
    set_curl_option(handle, CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    set_curl_option(handle, CURLOPT_USERAGENT, "rankcast");
    set_curl_option(handle, CURLOPT_HTTPHEADER, headers_.get());
    set_curl_option(handle, CURLOPT_CONNECTTIMEOUT, connect_s);
    set_curl_option(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    set_curl_option(handle, CURLOPT_LOW_SPEED_TIME, silent_s);
    set_curl_option(handle, CURLOPT_WRITEFUNCTION, &Exchange::receive);
    set_curl_option(handle, CURLOPT_WRITEDATA, exchange.get());
    if (const char* certificates = std::getenv("SSL_CERT_FILE"))
        set_curl_option(handle, CURLOPT_CAINFO, certificates);
    libcurl().multi_add(multi_.get(), handle);
    return *(exchanges_[handle] = std::move(exchange));
}

HttpOutcome EndpointConnection::get(const std::string& path) {
    constexpr long most_s = 20;
    HttpOutcome result;
    const Exchange& exchange = start(path, nullptr, [&](const HttpOutcome& outcome) { result = outcome; });
    set_curl_option(exchange.handle.get(), CURLOPT_TIMEOUT, most_s);
    while (open_exchanges() > 0) advance(1);
    return result;
}

void EndpointConnection::start_post(const std::string& path, const std::string& json, TakeBytes take,
                                    Finish finish) {
    set_curl_option(start(path, std::move(take), std::move(finish)).handle.get(), CURLOPT_COPYPOSTFIELDS,
                    json.c_str());
}

void EndpointConnection::advance(double most_s) {
    int count = 0;
    libcurl().multi_perform(multi_.get(), &count);
    bool has_any_ended = false;
    while (const CURLMsg* message = libcurl().multi_read(multi_.get(), &count)) {
        const CURLcode code = message->data.result;
        const std::unique_ptr<Exchange> exchange = std::move(exchanges_.extract(message->easy_handle).mapped());
        libcurl().info(exchange->handle.get(), CURLINFO_RESPONSE_CODE, &exchange->outcome.status);
        libcurl().multi_remove(multi_.get(), exchange->handle.get());
        if (code != CURLE_OK) exchange->outcome.fault = libcurl().explain(code);
        exchange->outcome.has_timed_out = code == CURLE_OPERATION_TIMEDOUT;
        exchange->finish(exchange->outcome);
        has_any_ended = true;
    }
    if (!has_any_ended)
        libcurl().multi_poll(multi_.get(), nullptr, 0, static_cast<int>(most_s * ms_per_second), nullptr);
}

void EndpointConnection::abandon_exchanges() {
    for (const auto& [handle, exchange] : exchanges_) CurlLibrary::open()->multi_remove(multi_.get(), handle);
    exchanges_.clear();
}

std::string EndpointConnection::fit_to_print(const std::string& servers_text) const {
    constexpr std::size_t most_bytes = 300;
    return printable(
        (key_.empty() ? servers_text : with_replaced(servers_text, key_, "(hidden)")).substr(0, most_bytes));
}

}  // namespace rankcast
