#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "loads/load.hpp"

namespace rankcast {

/// Gathers a request log's rows into conversations, by the ids in one column.
class LoggedConversations {
public:
    /// For each request, in the file's order. One with no id is a conversation by itself.
    void add(const std::string& id, const std::string& place);
    bool is_empty() const { return conversation_of_.empty(); }

    /// `requests` are in the file's order, with arrivals in seconds. The result is in `Load`'s order.
    std::vector<LoadRequest> arranged(const std::vector<LoadRequest>& requests) const;

private:
    std::unordered_map<std::string, int> numbers_;
    std::vector<int> turn_counts_;
    std::vector<int> conversation_of_;
};

}  // namespace rankcast
