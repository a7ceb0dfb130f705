#include "base/children.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>
#include <cstring>
#include <list>
#include <system_error>

#include "base/cores.hpp"

namespace rankcast {
namespace {

int checked(int result, const char* call) {
    if (result < 0) throw std::system_error(errno, std::generic_category(), call);
    return result;
}

/// Sends the job's result, or its error with a failing status. It never returns into the parent's stack.
[[noreturn]] void run_job(const std::function<std::string()>& job, int output, pid_t parent) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    std::string bytes;
    int status = 0;
    try {
        bytes = job();
    } catch (const std::exception& error) {
        bytes = error.what();
        status = 1;
    }
    std::FILE* pipe = fdopen(output, "w");
    const bool is_sent = std::fwrite(bytes.data(), 1, bytes.size(), pipe) == bytes.size() && std::fclose(pipe) == 0;
    _exit(is_sent ? status : 1);
}

class Child {
public:
    Child(std::size_t index, const std::function<std::string()>& job) : index_(index) {
        std::array<int, 2> ends{};
        checked(pipe(ends.data()), "pipe");
        const pid_t parent = getpid();
        pid_ = checked(fork(), "fork");
        if (pid_ == 0) run_job(job, ends[1], parent);
        close(ends[1]);
        input_ = ends[0];
    }
    Child(const Child&) = delete;
    Child& operator=(const Child&) = delete;

    ~Child() {
        close(input_);
        if (pid_ == 0) return;
        kill(pid_, SIGKILL);
        waitpid(pid_, nullptr, 0);
    }

    int input() const { return input_; }

    /// Takes what is ready. Once the child has ended, it sets this job's result and returns true.
    bool read_into(std::vector<std::optional<std::string>>& results) {
        std::array<char, 65536> chunk{};
        const int size = checked(static_cast<int>(read(input_, chunk.data(), chunk.size())), "read");
        bytes_.append(chunk.data(), size);
        if (size > 0) return false;

        int status = 0;
        waitpid(pid_, &status, 0);
        pid_ = 0;
        if (WIFSIGNALED(status))
            throw std::runtime_error(fmt::format("a simulation died: {}", strsignal(WTERMSIG(status))));
        if (WEXITSTATUS(status) != 0) throw std::runtime_error(bytes_);
        results[index_] = std::move(bytes_);
        return true;
    }

private:
    std::size_t index_;
    std::string bytes_;
    pid_t pid_ = 0;
    int input_ = -1;
};

void block_interrupts() {
    sigset_t interrupt;
    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, nullptr);
}

}  // namespace

std::vector<std::optional<std::string>> run_in_children_until(const std::function<bool()>& should_stop,
                                                              std::size_t count,
                                                              const std::function<std::string(std::size_t)>& job,
                                                              const std::function<void()>& on_finished) {
    constexpr int asking_interval_ms = 50;
    const int cores = static_cast<int>(allowed_cores().size());
    std::vector<std::optional<std::string>> results(count);
    std::list<Child> children;
    for (std::size_t started = 0; started < count || !children.empty();) {
        if (should_stop && should_stop()) break;
        for (; started < count && std::ssize(children) < cores; ++started) {
            children.emplace_back(started, [&] {
                if (should_stop) block_interrupts();
                return job(started);
            });
        }
        std::vector<pollfd> inputs;
        for (const Child& child : children) inputs.push_back({child.input(), POLLIN, 0});
        if (poll(inputs.data(), inputs.size(), should_stop ? asking_interval_ms : -1) < 0 && errno != EINTR)
            checked(-1, "poll");
        auto child = children.begin();
        for (const pollfd& input : inputs) {
            const bool has_ended = input.revents != 0 && child->read_into(results);
            child = has_ended ? children.erase(child) : std::next(child);
            if (has_ended && on_finished) on_finished();
        }
    }
    return results;
}

std::vector<std::string> run_in_children(std::size_t count, const std::function<std::string(std::size_t)>& job,
                                         const std::function<void()>& on_finished) {
    std::vector<std::string> results;
    for (std::optional<std::string>& result : run_in_children_until({}, count, job, on_finished))
        results.push_back(std::move(result).value_or(""));
    return results;
}

}  // namespace rankcast
