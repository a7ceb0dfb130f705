#pragma once

#include "base/packing.hpp"
#include "plan/search_control.hpp"

/// Include it from source files only.
namespace rankcast {

template <class Result>
std::vector<Result> SearchControl::map(std::string_view phase, std::size_t count,
                                       const std::function<Result(std::size_t)>& job) {
    std::vector<Result> results;
    for (std::string& bytes : run(phase, count, [&](std::size_t index) { return packed(job(index)); }))
        results.push_back(unpacked<Result>(std::move(bytes)));
    return results;
}

}  // namespace rankcast
