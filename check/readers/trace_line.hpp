#pragma once

#include <simdjson.h>

#include <array>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "check/traces/recording.hpp"

/// Private to this folder's source files, so that others need not compile the JSON library.
namespace rankcast {

enum class TraceKey {
    rank,
    op,
    comm,
    count,
    dtype,
    stream,
    peer,
    root,
    seq,
    name,
    to,
    graph,
    event,
    world,
    version,
    stopped,
    ranks,
    lazy,
    completed,
    host,
    at,
    helpers,
    thread,
    reduction,
    peers,
    what,
    layer,
    kernels_before,
};

/// The values of one line of a trace at a time. Each conversion throws `InputError`.
class TraceLine {
public:
    explicit TraceLine(const Origins& origins) : origins_(origins) {}

    void parse(std::string_view text, int origin);

    int origin() const { return origin_; }
    /// A null counts as absent.
    bool has(TraceKey key) const { return (present_ & bit(key)) != 0; }
    void require(TraceKey key) const;

    std::int64_t integer(TraceKey key, std::int64_t lowest, std::int64_t highest) const;
    std::vector<int> integers(TraceKey key, int lowest, int highest) const;
    bool boolean(TraceKey key) const;
    /// A string, or an integer's digits.
    std::string name(TraceKey key) const;
    /// A list of those, or one.
    std::vector<std::string> names(TraceKey key) const;

    [[noreturn]] void refuse(const std::string& problem, const std::string& fix) const;

    /// One for each key that means nothing, since it may be a misspelling.
    std::vector<Finding> warnings() const;

private:
    static constexpr std::size_t key_count = static_cast<std::size_t>(TraceKey::kernels_before) + 1;
    static constexpr std::uint32_t bit(TraceKey key) { return 1U << static_cast<int>(key); }

    simdjson::dom::element value(TraceKey key) const;
    std::int64_t integer_in(simdjson::dom::element element, TraceKey key, std::int64_t lowest,
                            std::int64_t highest) const;
    std::string name_in_value(simdjson::dom::element element, TraceKey key) const;

    const Origins& origins_;
    simdjson::dom::parser parser_;
    std::array<simdjson::dom::element, key_count> values_;
    std::uint32_t present_ = 0;
    int origin_ = 0;
    std::map<std::string, int, std::less<>> ignored_keys_;  ///< with the first origin of each
};

/// The place of `word` in `names`, whatever its case or punctuation.
std::optional<std::size_t> find_word(std::span<const std::string_view> names, std::string_view word);

}  // namespace rankcast
