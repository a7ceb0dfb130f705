#pragma once

#include <cereal/archives/binary.hpp>
#include <cereal/types/map.hpp>
#include <cereal/types/optional.hpp>
#include <cereal/types/string.hpp>
#include <cereal/types/vector.hpp>
#include <sstream>

#include "base/children.hpp"

namespace rankcast {

/// `run_in_children` for results that have a `serialize` member. Include it from source files only.
template <class Result>
std::vector<Result> map_in_children(std::size_t count, const std::function<Result(std::size_t)>& job,
                                    const std::function<void()>& on_finished = {}) {
    const auto packed_job = [&](std::size_t index) {
        std::ostringstream bytes;
        cereal::BinaryOutputArchive{bytes}(job(index));
        return bytes.str();
    };
    std::vector<Result> results;
    for (const std::string& packed : run_in_children(count, packed_job, on_finished)) {
        std::istringstream bytes(packed);
        cereal::BinaryInputArchive{bytes}(results.emplace_back());
    }
    return results;
}

}  // namespace rankcast
