#pragma once

#include <string>
#include <vector>

#include "loads/load.hpp"

namespace rankcast {

struct Trace {
    std::vector<LoadRequest> requests;  ///< sorted, with arrivals in seconds; all 0 if the file has none
    bool shares_prefixes = false;
    std::vector<Finding> findings;
};

/// Reads the first `most_requests` of an Azure, Vidur or Mooncake trace, as CSV or JSON Lines.
Trace read_trace(const std::string& path, int most_requests);

}  // namespace rankcast
