#include "loads/logged_conversations.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/written_numbers.hpp"

namespace rankcast {

void LoggedConversations::add(const std::string& id, const std::string& place) {
    constexpr int most_turns = std::numeric_limits<decltype(LoadRequest::turn)>::max();
    const auto next = static_cast<int>(turn_counts_.size());
    const int number =
        is_missing_number(id) ? next : numbers_.try_emplace(std::string(trimmed(id)), next).first->second;
    if (number == next) turn_counts_.push_back(0);
    if (++turn_counts_[number] > most_turns) {
        throw InputError(place,
                         fmt::format("the conversation {} is past the limit of {} turns", in_quotes(id),
                                     with_commas(most_turns)),
                         "name a column with an id for each conversation");
    }
    conversation_of_.push_back(number);
}

std::vector<LoadRequest> LoggedConversations::arranged(const std::vector<LoadRequest>& requests) const {
    std::vector<int> rows(requests.size());
    std::iota(rows.begin(), rows.end(), 0);
    std::ranges::stable_sort(rows, {}, [&](int row) { return requests[row].arrival; });

    std::vector<int> first_places(turn_counts_.size(), -1);
    std::vector<int> placed_turns(turn_counts_.size());
    std::vector<double> last_arrivals_s(turn_counts_.size());
    std::vector<LoadRequest> turns(requests.size());
    int next_place = 0;
    for (const int row : rows) {
        const int conversation = conversation_of_[row];
        if (first_places[conversation] < 0)
            first_places[conversation] = std::exchange(next_place, next_place + turn_counts_[conversation]);
        const int turn = placed_turns[conversation]++;
        const int place = first_places[conversation] + turn;
        LoadRequest& request = turns[place] = requests[row];
        const double gap_s = request.arrival - std::exchange(last_arrivals_s[conversation], request.arrival);
        if (turn == 0) continue;
        const LoadRequest& before = turns[place - 1];
        request.turn = turn;
        request.arrival = before.arrival;
        request.is_pause_from_start = true;
        request.think_s = static_cast<float>(gap_s);
        // Hashes say exactly what is shared. A prompt that has not grown was cut or summarised.
        if (request.prefix < 0 && before.prefix < 0 && request.prompt_tokens > before.prompt_tokens)
            request.held_turns = before.held_turns + 1;
    }
    return turns;
}

}  // namespace rankcast
