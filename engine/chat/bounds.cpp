#include "engine/chat/bounds.hpp"

#include "base/text.hpp"

namespace rankcast::jinja {

namespace {

thread_local std::int64_t steps_spent = 0;

}  // namespace

void refuse(const std::string& construct) {
    throw Stop{Stop::Cause::unsupported, "rankcast cannot follow the chat template's use of " + construct};
}

void fail(const std::string& problem) {
    throw Stop{Stop::Cause::mistake, "the chat template fails: " + problem};
}

void require_at_most(std::int64_t amount, std::int64_t limit, std::string_view what) {
    if (amount <= limit) return;
    throw Stop{Stop::Cause::past_bound, "chat is limited to " + with_commas(limit) + " " + std::string(what)};
}

void renew_step_budget() {
    steps_spent = 0;
}

void spend_steps(std::size_t steps) {
    steps_spent += static_cast<std::int64_t>(steps);
    require_at_most(steps_spent, max_steps, "steps of its template");
}

void spend_on_bytes(std::size_t bytes) {
    spend_steps(1 + bytes / bytes_per_step);
}

void append_bounded(std::string& text, std::string_view more) {
    require_at_most(text.size() + more.size(), max_text_bytes, "bytes of text");
    spend_on_bytes(more.size());
    text += more;
}

}  // namespace rankcast::jinja
