#pragma once

#include <vector>

#include "base/field.hpp"

namespace rankcast {

/// The release numbers of a version as pip prints it, which compare as versions do. A release candidate behaves as
/// its release does.
std::vector<int> release_numbers(const Field& version);

}  // namespace rankcast
