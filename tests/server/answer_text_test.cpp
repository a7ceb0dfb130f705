#include "server/openai/answer_text.hpp"

#include <catch2/catch.hpp>
#include <random>

namespace rankcast {

TEST_CASE("however its tokens divide it, an answer is the text before its stop string") {
    std::mt19937 random(1);
    const auto drawn = [&](std::size_t letters) {
        const std::array<std::string, 3> alphabet{"a", "b", "\u00e9"};
        std::string text;
        for (; letters > 0; --letters) text += alphabet.at(random() % alphabet.size());
        return text;
    };
    for (int round = 0; round < 3000; ++round) {
        const std::string whole = drawn(30);
        const std::string stop = drawn(1 + random() % 5);
        AnswerText answer({stop, "z"});
        std::string sent;
        for (std::size_t start = 0, bytes = 0; start < whole.size(); start += bytes) {
            answer.add(whole.substr(start, bytes = 1 + random() % 4));
            sent += answer.take();
        }
        answer.finish();
        CAPTURE(whole, stop);
        REQUIRE(sent + answer.take() == whole.substr(0, whole.find(stop)));
        REQUIRE(answer.has_met_stop_string() == (whole.find(stop) != std::string::npos));
    }
}

TEST_CASE("only what could start a stop string is held back") {
    AnswerText answer({"\n\nUser:"});
    answer.add("Yes.\n");
    CHECK(answer.take() == "Yes.");
    answer.add("No.");
    CHECK(answer.take() == "\nNo.");
}

}  // namespace rankcast
