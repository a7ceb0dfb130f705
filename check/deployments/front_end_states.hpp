#pragma once

#include <deque>
#include <map>

#include "check/explorer/fingerprint.hpp"
#include "engine/core/front_end.hpp"

namespace rankcast {

/// The states that front ends have been seen in.
class FrontEndStates {
public:
    /// The same number for front ends that are equal.
    int number_of(const FrontEnd& front_end);
    const FrontEnd& operator[](int number) const { return front_ends_[number]; }

private:
    std::deque<FrontEnd> front_ends_;
    std::multimap<Fingerprint, int> numbers_;
};

}  // namespace rankcast
