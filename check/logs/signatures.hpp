#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace rankcast {

enum class LoggingEngine { any, vllm, sglang, trtllm };
inline constexpr std::array<std::string_view, 4> logging_engine_names{"any", "vllm", "sglang", "trtllm"};

/// What a line means for the job. docs/extending.md describes each.
enum class LineRole { cause, timeout, symptom, warning, stall, stop, death, effect, stage, harmless, handled };
inline constexpr std::array<std::string_view, 11> line_role_names{
    "cause", "timeout", "symptom", "warning", "stall", "stop", "death", "effect", "stage", "harmless", "handled"};

/// Lines that mean the same, from the files in `signatures`.
struct Signature {
    std::string id;
    LineRole role = LineRole::cause;
    std::string message;  ///< of a stage, what the engine does in it
    std::array<std::string, logging_engine_names.size()> fixes;
    std::string source;         ///< URLs, parted by spaces
    int stage = -1;             ///< of a stage, its place in a start-up
    std::optional<int> during;  ///< the only stage in which it applies
    int least_lines = 1;        ///< before a stall is one
    bool is_own_fault = false;  ///< of the rank that reports it, as opposed to its host, its peers or the network

    const std::string& fix_for(LoggingEngine engine) const;
};

struct SignatureMatch {
    const Signature* signature = nullptr;
    std::size_t letters = 0;
    std::optional<std::int64_t> rank;  ///< that the line speaks of, which need not be its writer
};

const std::vector<Signature>& log_signatures();
const Signature& signature_named(std::string_view id);

/// From left to right. A harmless match is the last, since what follows it may be a user's prompt.
std::vector<SignatureMatch> signatures_in(std::string_view line);

}  // namespace rankcast
