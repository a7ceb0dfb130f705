#pragma once

#include <optional>
#include <string>
#include <vector>

#include "loads/arrival_times.hpp"
#include "loads/logged_conversations.hpp"
#include "loads/request_log.hpp"
#include "loads/request_log_columns.hpp"

namespace rankcast {

/// Turns cells of text into requests, whichever container they came from.
class RequestLogRows {
public:
    /// The `separator` of cells tells how numbers are written. JSON's is a comma.
    RequestLogRows(std::string file, const LoadSpec& spec, char separator)
        : file_(std::move(file)),
          most_requests_(spec.count),
          hash_block_tokens_(spec.hash_block_tokens),
          separator_(separator),
          times_(separator) {}

    /// False once it has enough.
    bool add(const std::vector<std::string>& cells, const RequestLogColumns& columns, int line,
             const std::vector<std::uint64_t>& hash_ids);

    /// Counts a request that failed.
    void leave_out() { ++empty_requests_; }

    /// The requests, in order of arrival.
    RequestLog finish();

private:
    std::string place(int line) const;
    int add_prefix(const std::vector<std::uint64_t>& hash_ids, int prompt_tokens, int line);
    int tokens(const std::vector<std::string>& cells, const RequestLogColumns::Column& column, int line) const;

    std::string file_;
    std::optional<int> most_requests_;
    std::optional<int> hash_block_tokens_;
    char separator_;
    ArrivalTimes times_;
    Field time_;  ///< of the current row; kept, so that a row allocates nothing
    std::vector<LoadRequest> requests_;
    std::vector<Prefix> prefixes_;
    LoggedConversations conversations_;
    int empty_requests_ = 0;
    std::optional<RequestLogColumns> first_columns_;
    bool has_plain_milliseconds_ = true;
};

/// The warning for requests that failed: a log shows them with no output, or no prompt.
Finding left_out_requests(std::int64_t count);

void sort_by_arrival(std::vector<LoadRequest>& requests);

[[noreturn]] void refuse_long_log(const std::string& place);

}  // namespace rankcast
