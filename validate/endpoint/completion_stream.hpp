#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "validate/endpoint/connection.hpp"

namespace rankcast {

/// Reads the events of one streamed completion, and times them as `vllm bench serve` does: from the first chunk
/// with a choice to the last.
class CompletionStream {
public:
    struct Answer {
        int prompt_tokens = 0;
        int output_tokens = 0;
        double ttft_s = 0;
        double e2el_s = 0;
    };

    struct Failure {
        std::string kind;  ///< the same for all that failed alike
        std::string servers_words;
    };

    explicit CompletionStream(double sent_s) : sent_s_(sent_s) {}

    /// False once the rest is not worth reading.
    bool take(std::string_view bytes, double now_s);

    std::optional<Failure> failure(const HttpOutcome& outcome) const;
    /// If there is no failure.
    const Answer& answer() const { return answer_; }

private:
    void take_event(std::string_view data, double now_s);

    double sent_s_;
    std::string unended_line_;
    Answer answer_;
    bool has_choice_ = false;
    bool is_done_ = false;
    std::optional<Failure> failure_;
};

}  // namespace rankcast
