#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "base/mixing.hpp"

namespace rankcast {

/// The caller's name for a request. The core only hands it back.
using RequestId = std::int32_t;

/// The start of a prompt that other prompts may share, in pieces of equal length. Each hash covers its piece and
/// all that come before it.
struct Prefix {
    int tokens = 0;
    int piece_tokens = 0;
    std::vector<std::uint64_t> hashes;
};

/// What a replica does for a request. After `prefill` it keeps the KV until told that it was read; for `decode` it
/// asks for that KV, and goes on from the prompt's last token.
enum class PoolRole : std::uint8_t { whole, prefill, decode };

struct Request {
    RequestId id = 0;
    int prompt_tokens = 0;
    int output_tokens = 0;  ///< at most: an end-of-sequence token stops it sooner
    PoolRole pool_role = PoolRole::whole;
    std::uint16_t prefix_salt = 0;   ///< prefixes match only under the same salt
    const Prefix* prefix = nullptr;  ///< the caller keeps it alive, or `prefix_owner` does
    /// The first turn of its conversation, if it is in one. Each turn's prompt starts with the turn before and its
    /// answer, so they all have one prefix.
    std::optional<RequestId> conversation;
    bool next_turn_lacks_answer = false;  ///< as when a model's reasoning is left out of its history
    /// A server cannot tell when the last replica has let go of a prefix, so its requests own theirs.
    std::shared_ptr<const Prefix> prefix_owner;

    int total_tokens() const { return prompt_tokens + output_tokens; }
    int prefix_tokens() const { return prefix == nullptr ? 0 : prefix->tokens; }
    std::uint64_t piece_key(std::size_t piece) const { return random_at(prefix->hashes[piece], prefix_salt); }
    bool operator==(const Request&) const = default;
};

/// New tokens for a request: one for each step that the batch ran, and the drafts that were accepted.
struct Delivery {
    RequestId request = 0;
    bool is_first = false;
    bool is_last = false;
    int accepted_drafts = 0;
};

}  // namespace rankcast
