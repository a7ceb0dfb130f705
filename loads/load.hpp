#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/field.hpp"
#include "base/finding.hpp"
#include "loads/request.hpp"

namespace rankcast {

inline constexpr double all_at_once = std::numeric_limits<double>::infinity();

struct LoadRequest {
    double arrival = 0;  ///< in mean gaps between requests, so that one list serves every rate
    int prompt_tokens = 0;
    int output_tokens = 0;
    int prefix = -1;  ///< its place in the load's prefixes, if it has one
    std::uint16_t prefix_salt = 0;
    /// Its place in its conversation, whose turns follow each other in the load and all have the first's `arrival`.
    std::uint16_t turn = 0;
    /// How many of the turns before it its prompt starts with. The last one's answer too, if it is long enough.
    std::uint16_t held_turns = 0;
    /// The pause is from the end of the answer before it, unless a log gave it: then it is from that turn's start.
    bool is_pause_from_start = false;
    float think_s = 0;

    int total_tokens() const { return prompt_tokens + output_tokens; }
};

/// Requests in order of arrival, and the pace at which they are sent. Copies share the requests.
struct Load {
    std::shared_ptr<const std::vector<LoadRequest>> requests;
    double requests_per_s = all_at_once;
    std::optional<int> max_concurrency;
    std::shared_ptr<const std::vector<Prefix>> prefixes;  ///< null if there are none
    bool is_poisson = false;
    /// Of the requests sent, which is what `requests_per_s` counts. The engine refused the rest.
    double accepted_share = 1;
    PoolRole pool_role = PoolRole::whole;  ///< another is for timing one pool of replicas alone

    int size() const { return static_cast<int>(requests->size()); }
    double arrival_s(int index) const { return (*requests)[index].arrival / requests_per_s; }
    int longest_request_tokens() const;
    int longest_prompt_tokens() const;
    double mean_prompt_tokens() const;
    double mean_output_tokens() const;
    bool has_next_turn(RequestId id) const { return id + 1 < size() && (*requests)[id + 1].turn > 0; }
    bool has_one_length() const;
    bool has_conversations() const;
    /// Whether any request starts with tokens of another.
    bool shares_tokens() const { return prefixes != nullptr || has_conversations(); }
    /// As a replica is given it.
    Request request(RequestId id) const;

    /// The same requests in an open loop.
    Load at_rate(double rate) const {
        return {requests, rate, std::nullopt, prefixes, is_poisson, accepted_share, pool_role};
    }
    Load one_at_a_time() const {
        return {requests, all_at_once, 1, prefixes, is_poisson, accepted_share, pool_role};
    }
    /// Played over and over, until there are at least `count` requests. Poisson gaps are drawn afresh. A prefix
    /// that all requests have stays the same; others are new in each round, or every later round would be cached
    /// whole.
    Load repeated_to(int count) const;
    /// At most `count` requests, from its start.
    Load first(int count) const;
    /// At most `count` requests, evenly spread over the load, each by itself.
    Load thinned_to(int count) const;
    /// Without the requests that are longer than `tokens` in that pool. A prefill pool gives each only one new
    /// token.
    Load within(int tokens, PoolRole pool = PoolRole::whole) const;
};

struct LengthRange {
    int lowest = 1;
    int highest = 1;
};

/// Reads `N` or `LO:HI`.
LengthRange read_length_range(const Field& field);
LengthRange read_turn_range(const Field& field);
LengthRange read_pause_range(const Field& field);

/// Each of `ids` names `piece_tokens` of the prompt, and the last what is left of it.
Prefix prefix_of(std::span<const std::uint64_t> ids, int piece_tokens, int prompt_tokens);

struct LoadSpec {
    std::optional<std::string> log_path;
    std::optional<Field> log_columns;  ///< as given with --columns
    LengthRange input_tokens{1024, 1024};
    LengthRange output_tokens{128, 128};
    int prefix_tokens = 0;
    std::optional<int> count;              ///< by default all of a request log, or 1,000
    std::optional<double> requests_per_s;  ///< by default a request log's own pace, or all at once
    std::optional<int> max_concurrency;
    std::uint64_t seed = 0;
    std::optional<int> hash_block_tokens;  ///< that each of a request log's `hash_ids` stands for
    /// In conversations, `requests_per_s` and `max_concurrency` count conversations.
    LengthRange turns;
    LengthRange think_time_ms{0, 0};
};

/// Warnings about the request log are appended to `findings`.
Load make_load(const LoadSpec& spec, std::vector<Finding>& findings);

}  // namespace rankcast
