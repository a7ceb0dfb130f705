#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace rankcast {

/// Runs `job(0)` to `job(count - 1)`, each in a forked copy of this process and as many at once as there are
/// cores, and returns the bytes that each returned. `on_finished` is called after each. If a job throws or
/// dies, the others are killed and this throws `std::runtime_error`.
std::vector<std::string> run_in_children(std::size_t count, const std::function<std::string(std::size_t)>& job,
                                         const std::function<void()>& on_finished);

/// The same, but it asks `should_stop` several times a second, and then kills the jobs that are running. Those, and
/// the ones that never started, have no result. Ctrl-C does not reach the jobs.
std::vector<std::optional<std::string>> run_in_children_until(const std::function<bool()>& should_stop,
                                                              std::size_t count,
                                                              const std::function<std::string(std::size_t)>& job,
                                                              const std::function<void()>& on_finished);

}  // namespace rankcast
