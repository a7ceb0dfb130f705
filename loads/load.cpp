#include "loads/load.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <boost/random/exponential_distribution.hpp>
#include <boost/random/mersenne_twister.hpp>
#include <boost/random/uniform_int_distribution.hpp>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/mixing.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "loads/request_log.hpp"

namespace rankcast {
namespace {

// Boost's distributions give the same numbers on every platform; the standard library's need not.
using Random = boost::random::mt19937_64;

std::vector<LoadRequest> draw_lengths(const LoadSpec& spec) {
    constexpr int default_count = 1000;
    Random random(spec.seed);
    const auto draw = [&](LengthRange range) {
        return boost::random::uniform_int_distribution(range.lowest, range.highest)(random);
    };
    std::vector<LoadRequest> requests(spec.count.value_or(default_count));
    int turns = 0;
    for (std::size_t index = 0; index < requests.size(); ++index) {
        LoadRequest& request = requests[index];
        if (index > 0 && requests[index - 1].turn + 1 < turns) {
            request.held_turns = request.turn = requests[index - 1].turn + 1;
            request.think_s = static_cast<float>(draw(spec.think_time_ms) / ms_per_second);
        } else {
            turns = draw(spec.turns);
        }
        const int earlier_tokens = request.turn > 0 ? requests[index - 1].total_tokens() : spec.prefix_tokens;
        if (earlier_tokens > limits::tokens) {
            throw InputError(
                "--turns",
                fmt::format("a conversation is past the limit of {} tokens", with_commas(limits::tokens)),
                "give fewer turns, or shorter ones");
        }
        request.prompt_tokens = earlier_tokens + draw(spec.input_tokens);
        request.output_tokens = draw(spec.output_tokens);
        if (spec.prefix_tokens > 0) request.prefix = 0;
    }
    return requests;
}

void draw_poisson_arrivals(std::vector<LoadRequest>& requests, std::uint64_t seed) {
    Random random(~seed);  // apart from the lengths' stream, so that changing one leaves the other
    double time = 0;
    for (LoadRequest& request : requests) {
        if (request.turn == 0 && &request != requests.data())
            time += boost::random::exponential_distribution()(random);
        request.arrival = time;
    }
}

double mean_turns(const std::vector<LoadRequest>& requests) {
    return static_cast<double>(requests.size()) /
           static_cast<double>(std::ranges::count(requests, 0, &LoadRequest::turn));
}

/// Makes the first arrival 0 and the mean gap exactly 1, as `vllm bench serve` does to steady its throughput
/// figures. Returns the rate before.
double normalise_arrivals(std::vector<LoadRequest>& requests) {
    const double first = requests.front().arrival;
    const double span = requests.back().arrival - first;
    const double rate = (static_cast<double>(requests.size()) - mean_turns(requests)) / span;
    for (LoadRequest& request : requests) request.arrival = span > 0 ? (request.arrival - first) * rate : 0;
    return span > 0 ? rate : all_at_once;
}

LengthRange read_range(const Field& field, int lowest, int highest) {
    const std::vector<std::string> ends = split(field.text, ':');
    const LengthRange range{field.part(ends.front()).integer(lowest, highest),
                            field.part(ends.back()).integer(lowest, highest)};
    if (ends.size() > 2 || range.lowest > range.highest) {
        field.refuse(in_quotes(field.text) + " is not a range", "write N, or LO:HI with the lower number first");
    }
    return range;
}

Load with_requests(Load load, std::vector<LoadRequest> requests) {
    load.requests = std::make_shared<const std::vector<LoadRequest>>(std::move(requests));
    return load;
}

}  // namespace

int Load::longest_request_tokens() const {
    int longest = 0;
    for (const LoadRequest& request : *requests) longest = std::max(longest, request.total_tokens());
    return longest;
}

int Load::longest_prompt_tokens() const {
    int longest = 0;
    for (const LoadRequest& request : *requests) longest = std::max(longest, request.prompt_tokens);
    return longest;
}

double Load::mean_prompt_tokens() const {
    double total = 0;
    for (const LoadRequest& request : *requests) total += request.prompt_tokens;
    return total / size();
}

double Load::mean_output_tokens() const {
    double total = 0;
    for (const LoadRequest& request : *requests) total += request.output_tokens;
    return total / size();
}

bool Load::has_one_length() const {
    const auto lengths = [](const LoadRequest& request) {
        return std::pair(request.prompt_tokens, request.output_tokens);
    };
    return std::ranges::adjacent_find(*requests, std::not_equal_to(), lengths) == requests->end();
}

bool Load::has_conversations() const {
    return std::ranges::any_of(*requests, [](const LoadRequest& request) { return request.turn > 0; });
}

Request Load::request(RequestId id) const {
    const LoadRequest& given = (*requests)[id];
    const bool is_held = has_next_turn(id) && (*requests)[id + 1].held_turns > 0;
    return {id,
            given.prompt_tokens,
            pool_role == PoolRole::prefill ? 1 : given.output_tokens,
            pool_role,
            given.prefix_salt,
            given.prefix < 0 ? nullptr : &(*prefixes)[given.prefix],
            given.held_turns > 0 || is_held ? std::optional(id - given.held_turns) : std::nullopt,
            is_held && (*requests)[id + 1].prompt_tokens < given.total_tokens()};
}

Load Load::first(int count) const {
    return size() <= count ? *this : with_requests(*this, {requests->begin(), requests->begin() + count});
}

Load Load::thinned_to(int count) const {
    if (size() <= count) return *this;
    std::vector<LoadRequest> kept(count);
    for (int index = 0; index < count; ++index) kept[index] = (*requests)[std::int64_t{index} * size() / count];
    for (LoadRequest& request : kept) request.held_turns = request.turn = 0;
    return with_requests(*this, std::move(kept));
}

Load Load::repeated_to(int count) const {
    if (size() >= count) return *this;
    std::vector<LoadRequest> repeated;
    // A load that is itself repeated has used the salts up to that of its last request.
    const int salt_step = prefixes && prefixes->size() > 1 ? requests->back().prefix_salt + 1 : 0;
    int salt = 0;
    for (double start = 0; std::ssize(repeated) < count; start += size() / accepted_share, salt += salt_step) {
        for (LoadRequest request : *requests) {
            request.arrival += start;
            request.prefix_salt = static_cast<std::uint16_t>(request.prefix_salt + salt);
            repeated.push_back(request);
        }
    }
    if (is_poisson) {
        draw_poisson_arrivals(repeated, repeated.size());
        normalise_arrivals(repeated);
        for (LoadRequest& request : repeated) request.arrival /= accepted_share;
    }
    return with_requests(*this, std::move(repeated));
}

Load Load::within(int tokens, PoolRole pool) const {
    if (longest_request_tokens() <= tokens) return *this;
    std::vector<LoadRequest> kept;
    int kept_turns = 0;
    int turns_in_a_row = 0;
    for (LoadRequest request : *requests) {
        if (request.turn == 0) kept_turns = 0;
        if ((pool == PoolRole::prefill ? request.prompt_tokens + 1 : request.total_tokens()) > tokens) {
            turns_in_a_row = 0;
            continue;
        }
        request.turn = kept_turns++;
        request.held_turns = std::min<int>(request.held_turns, turns_in_a_row++);
        kept.push_back(request);
    }
    Load accepted = with_requests(*this, std::move(kept));
    accepted.accepted_share *= static_cast<double>(accepted.size()) / size();
    return accepted;
}

LengthRange read_length_range(const Field& field) {
    return read_range(field, 1, limits::tokens);
}

LengthRange read_turn_range(const Field& field) {
    return read_range(field, 1, std::numeric_limits<decltype(LoadRequest::turn)>::max());
}

LengthRange read_pause_range(const Field& field) {
    constexpr int day_ms = 86'400'000;
    return read_range(field, 0, day_ms);
}

Prefix prefix_of(std::span<const std::uint64_t> ids, int piece_tokens, int prompt_tokens) {
    Prefix prefix{static_cast<int>(std::min<std::int64_t>(prompt_tokens, std::ssize(ids) * piece_tokens)),
                  piece_tokens};
    prefix.hashes.reserve(ids.size());
    std::uint64_t hash = 0;
    for (const std::uint64_t id : ids) prefix.hashes.push_back(hash = random_at(random_at(hash, 0), id));
    return prefix;
}

Load make_load(const LoadSpec& spec, std::vector<Finding>& findings) {
    RequestLog log;
    if (spec.log_path) {
        log = read_request_log(*spec.log_path, spec);
        append(findings, log.findings);
        if (spec.count > std::ssize(log.requests)) {
            findings.push_back({"short-trace", Severity::warning,
                                fmt::format("The request log has only {}, fewer than --num-prompts",
                                            counted(std::ssize(log.requests), "request")),
                                "lower --num-prompts, or give a longer request log"});
        }
    } else {
        log.requests = draw_lengths(spec);
        if (spec.prefix_tokens > 0) log.prefixes = {{spec.prefix_tokens, spec.prefix_tokens, {0}}};
    }
    const double own_rate = normalise_arrivals(log.requests);
    if (own_rate == all_at_once) {
        draw_poisson_arrivals(log.requests, spec.seed);
        normalise_arrivals(log.requests);
    }
    const double rate =
        spec.requests_per_s.value_or(log.requests_per_s.value_or(own_rate)) * mean_turns(log.requests);
    return with_requests(
        {nullptr, rate, spec.max_concurrency ? spec.max_concurrency : log.max_concurrency,
         log.prefixes.empty() ? nullptr : std::make_shared<const std::vector<Prefix>>(std::move(log.prefixes)),
         own_rate == all_at_once},
        std::move(log.requests));
}

}  // namespace rankcast
