#include "engine/comm/rank_processes.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <iterator>
#include <vector>

#include "base/field.hpp"
#include "engine/comm/mpi_world.hpp"

namespace rankcast {
namespace {

std::vector<pid_t> children_of(pid_t parent) {
    std::ifstream list(fmt::format("/proc/{0}/task/{0}/children", parent));
    return {std::istream_iterator<pid_t>(list), {}};
}

/// Nothing until mpirun's fork has become the program.
std::optional<int> rank_of(pid_t process) {
    constexpr std::string_view name = "OMPI_COMM_WORLD_RANK=";
    std::ifstream variables(fmt::format("/proc/{}/environ", process));
    for (std::string variable; std::getline(variables, variable, '\0');) {
        if (variable.starts_with(name)) return parse_integer(variable.substr(name.size()));
    }
    return std::nullopt;
}

/// As ps shows it; Z also for a process that has gone.
char state_of(pid_t process) {
    std::string line;
    std::getline(std::ifstream(fmt::format("/proc/{}/stat", process)), line);
    const std::size_t name_end = line.rfind(") ");
    return name_end == std::string::npos ? 'Z' : line[name_end + 2];
}

}  // namespace

bool RankProcesses::are_lost(int ranks, double patience_s) {
    const double now_s = steady_s();
    for (const pid_t child : std::ssize(watched_) < ranks ? children_of(mpirun_) : std::vector<pid_t>()) {
        if (const std::optional<int> rank = rank_of(child)) watched_.try_emplace(child, Watched{*rank, now_s});
    }
    int ended = 0;
    for (auto& [process, watched] : watched_) {
        const char state = state_of(process);
        if (state != 'T') watched.last_running_s = now_s;
        if (state == 'Z' && ++ended == 1 && !fault_) fault_ = {watched.rank, false};
        if (now_s - watched.last_running_s <= patience_s) continue;
        fault_ = {watched.rank, true};
        return true;
    }
    return ended == ranks;
}

void RankProcesses::kill_all() const {
    // Orphans become this process's children, so this goes on until a pass finds none.
    for (bool found = true; found;) {
        found = false;
        for (const pid_t child : children_of(getpid())) {
            if (child != mpirun_ && getsid(child) != mpirun_) continue;
            kill(child, SIGKILL);
            waitpid(child, nullptr, 0);
            found = true;
        }
    }
}

}  // namespace rankcast
