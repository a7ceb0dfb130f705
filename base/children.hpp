#pragma once

#include <functional>
#include <string>
#include <vector>

namespace rankcast {

/// Runs `job(0)` to `job(count - 1)`, each in a forked copy of this process and as many at once as there are
/// cores, and returns the bytes that each returned. `on_finished` is called after each. If a job throws or
/// dies, the others are killed and this throws `std::runtime_error`.
std::vector<std::string> run_in_children(std::size_t count, const std::function<std::string(std::size_t)>& job,
                                         const std::function<void()>& on_finished);

}  // namespace rankcast
