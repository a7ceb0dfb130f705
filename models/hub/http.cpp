#include "models/hub/http.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/curl_library.hpp"
#include "base/field.hpp"
#include "base/text.hpp"
#include "models/hub/variables.hpp"

namespace rankcast {
namespace {

const CurlLibrary& curl() {
    if (const CurlLibrary* library = CurlLibrary::open()) return *library;
    throw HubFailure{HubFailure::Kind::unreachable, "it takes libcurl 7.87 or later to ask the Hub",
                     "install the package libcurl4"};
}

/// libcurl's longer message is not used, since it can quote a proxy's password.
[[noreturn]] void fail_to_reach(CURLcode code) {
    const bool is_of_trust = code == CURLE_PEER_FAILED_VERIFICATION || code == CURLE_SSL_CACERT_BADFILE;
    throw HubFailure{HubFailure::Kind::unreachable,
                     fmt::format("{} cannot be reached ({})", hub_variables::endpoint_name(), curl().explain(code)),
                     is_of_trust ? "set SSL_CERT_FILE to the certificates that your network uses"
                                 : "check the network, HTTPS_PROXY and HF_ENDPOINT"};
}

/// An option that is not taken could be one that guards the token.
template <class Value>
void set_option(CURL* handle, CURLoption option, Value value) {
    if (const CURLcode code = curl().set(handle, option, value); code != CURLE_OK) fail_to_reach(code);
}

struct BoundedBody {
    HubAnswer& answer;
    std::size_t most_bytes;

    /// Taking fewer bytes than it is offered ends the transfer.
    static std::size_t take(const char* bytes, std::size_t /*always_one*/, std::size_t count, void* target) {
        const BoundedBody& body = *static_cast<BoundedBody*>(target);
        const std::size_t taken = std::min(count, body.most_bytes - body.answer.body.size());
        body.answer.body.append(bytes, taken);
        body.answer.is_cut = taken < count;
        return taken;
    }
};

}  // namespace

HubConnection::HubConnection() : token_(hub_variables::token()), handle_(curl().init(), curl().cleanup) {
    constexpr long most_redirects = 10;
    const long connect_s = hub_variables::connect_timeout_s();
    const long stall_s = hub_variables::stall_timeout_s();
    CURL* handle = handle_.get();
    set_option(handle, CURLOPT_USERAGENT, "rankcast");
    set_option(handle, CURLOPT_PROTOCOLS_STR,
               hub_variables::endpoint().starts_with("https:") ? "https" : "http,https");
    set_option(handle, CURLOPT_FOLLOWLOCATION, 1L);
    set_option(handle, CURLOPT_MAXREDIRS, most_redirects);
    set_option(handle, CURLOPT_CONNECTTIMEOUT, connect_s);
    set_option(handle, CURLOPT_LOW_SPEED_LIMIT, 1L);
    set_option(handle, CURLOPT_LOW_SPEED_TIME, stall_s);
    set_option(handle, CURLOPT_TIMEOUT, connect_s + 3 * stall_s);
    set_option(handle, CURLOPT_QUICK_EXIT, 1L);  // or it would wait for a name server past the time-out
    set_option(handle, CURLOPT_WRITEFUNCTION, &BoundedBody::take);
    for (const auto& [option, value] : {std::pair(CURLOPT_CAINFO, hub_variables::certificates_file()),
                                        std::pair(CURLOPT_CAPATH, hub_variables::certificates_folder()),
                                        std::pair(CURLOPT_PROXY, hub_variables::proxy())}) {
        if (!value.empty()) set_option(handle, option, value.c_str());
    }
    if (token_.empty()) return;
    // After a redirect, libcurl sends it only to the first scheme, host and port.
    set_option(handle, CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
    set_option(handle, CURLOPT_XOAUTH2_BEARER, token_.c_str());
}

HubAnswer HubConnection::get(const std::string& path, std::int64_t most_bytes) {
    set_option(handle_.get(), CURLOPT_HTTPGET, 1L);
    return ask(path, most_bytes);
}

HubAnswer HubConnection::head(const std::string& path) {
    set_option(handle_.get(), CURLOPT_NOBODY, 1L);
    return ask(path, 0);
}

HubAnswer HubConnection::ask(const std::string& path, std::int64_t most_bytes) {
    HubAnswer answer;
    BoundedBody body{answer, static_cast<std::size_t>(most_bytes)};
    set_option(handle_.get(), CURLOPT_URL, (hub_variables::endpoint() + path).c_str());
    set_option(handle_.get(), CURLOPT_WRITEDATA, &body);
    if (const CURLcode code = curl().perform(handle_.get()); code != CURLE_OK && !answer.is_cut)
        fail_to_reach(code);
    curl().info(handle_.get(), CURLINFO_RESPONSE_CODE, &answer.status);
    // The Hub itself gives the first answer, and a server of files may give the last.
    constexpr int first = 0;
    constexpr int last = -1;
    answer.error_code = header("X-Error-Code", last);
    answer.error_message = header("X-Error-Message", last);
    answer.commit = header("X-Repo-Commit", first);
    if (answer.commit.empty()) answer.commit = header("X-Repo-Commit", last);
    answer.file_bytes = parse_integer(header("X-Linked-Size", first))
                            .value_or(parse_integer(header("Content-Length", last)).value_or(0));
    return answer;
}

/// A server may quote the token back.
std::string HubConnection::header(const char* name, int request) const {
    curl_header* found = nullptr;
    if (curl().header(handle_.get(), name, 0, CURLH_HEADER, request, &found) != CURLHE_OK) return "";
    const bool is_free_text = std::string_view(name) == "X-Error-Message";
    return is_free_text && has_token() ? with_replaced(found->value, token_, "(hidden)") : found->value;
}

}  // namespace rankcast
