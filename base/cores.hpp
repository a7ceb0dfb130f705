#pragma once

#include <vector>

namespace rankcast {

/// The cores that this process may run on, ascending. There is at least one.
std::vector<int> allowed_cores();

}  // namespace rankcast
