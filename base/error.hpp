#pragma once

#include <stdexcept>
#include <string>

namespace rankcast {

/// The user's input is wrong (exit status 2). Our own bugs are `std::logic_error`.
class InputError : public std::runtime_error {
public:
    /// `place` is a flag or `file:line`; `problem` and `fix` are clauses with no closing full stop.
    InputError(const std::string& place, const std::string& problem, const std::string& fix)
        : std::runtime_error(place + ": " + problem + "\n  fix: " + fix) {}
};

}  // namespace rankcast
