#pragma once

#include "base/children.hpp"
#include "base/packing.hpp"

namespace rankcast {

/// `run_in_children` for results that have a `serialize` member. Include it from source files only.
template <class Result>
std::vector<Result> map_in_children(std::size_t count, const std::function<Result(std::size_t)>& job,
                                    const std::function<void()>& on_finished = {}) {
    const auto packed_job = [&](std::size_t index) { return packed(job(index)); };
    std::vector<Result> results;
    for (std::string& bytes : run_in_children(count, packed_job, on_finished))
        results.push_back(unpacked<Result>(std::move(bytes)));
    return results;
}

}  // namespace rankcast
