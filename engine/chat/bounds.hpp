#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace rankcast::jinja {

inline constexpr std::int64_t max_steps = 16'000'000;
inline constexpr std::size_t bytes_per_step = 32;  ///< so the limit on steps also bounds memory
inline constexpr std::size_t max_text_bytes = 32 << 20;
inline constexpr std::size_t max_name_bytes = 128;
inline constexpr std::size_t max_dict_keys = 256;
inline constexpr std::int64_t max_range_items = 100'000;  ///< as in Jinja's sandbox
inline constexpr int max_value_levels = 64;
inline constexpr int max_syntax_levels = 64;
inline constexpr int max_evaluation_levels = 256;

/// Why a template gives no text. `ChatTemplate` turns it into an InputError.
struct Stop {
    enum class Cause { unsupported, mistake, raised, past_bound };
    Cause cause;
    std::string problem;
    int line = 0;  ///< 0 until a catcher knows it
};

/// Jinja may well give text here, but we cannot be sure to give the same.
[[noreturn]] void refuse(const std::string& construct);
/// Jinja would fail here too.
[[noreturn]] void fail(const std::string& problem);
void require_at_most(std::int64_t amount, std::int64_t limit, std::string_view what);

/// Each thread has one budget, since nearly every function spends from it, and a render never leaves its thread.
void renew_step_budget();
void spend_steps(std::size_t steps);
void spend_on_bytes(std::size_t bytes);
void append_bounded(std::string& text, std::string_view more);

/// Counts one level of recursion for as long as it lives.
class Descent {
public:
    Descent(int& levels, int limit) : levels_(levels) {
        require_at_most(levels + 1, limit, "levels of nesting");
        ++levels_;
    }
    Descent(const Descent&) = delete;
    Descent& operator=(const Descent&) = delete;
    ~Descent() { --levels_; }

private:
    int& levels_;
};

}  // namespace rankcast::jinja
