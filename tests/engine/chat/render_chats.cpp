// Each line of input is a JSON list: a model's folder, the messages as JSON text, whether to add a generation
// prompt, and the variables as JSON text. Each line of output is `{"text": ...}` or `{"refusal": ...}`.

#include <iostream>
#include <nlohmann/json.hpp>

#include "base/error.hpp"
#include "engine/chat/chat_template.hpp"

int main() {
    using nlohmann::json;
    std::ios::sync_with_stdio(false);
    for (std::string line; std::getline(std::cin, line);) {
        const json request = json::parse(line);
        json answer;
        try {
            const auto chat = rankcast::ChatTemplate::load(request[0]).value();
            answer["text"] = chat.render(request[1].get<std::string>(), request[2], request[3].get<std::string>());
        } catch (const rankcast::InputError& error) {
            answer["refusal"] = error.what();
        }
        std::cout << answer << '\n';
    }
    return 0;
}
