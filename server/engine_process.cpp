#include "server/engine_process.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <system_error>
#include <utility>

#include "base/packing.hpp"

namespace rankcast {
namespace {

struct PipeEnds {
    PipeEnds() {
        std::array<int, 2> ends{};
        if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::system_error(errno, std::generic_category(), "pipe");
        reading = ends[0];
        writing = ends[1];
    }

    int reading = -1;
    int writing = -1;
};

RunResult engine_failure(const std::string& id, const std::string& message) {
    return {Verdict::fails, {{id, Severity::error, message, "see any message above, and start the server again"}}};
}

RunResult result_of(const EngineProcess::Body& body, MessagePipes& server) {
    try {
        return body(server);
    } catch (const std::exception& error) {
        return engine_failure("engine-failed", fmt::format("The engine failed: {}", error.what()));
    }
}

}  // namespace

EngineProcess::EngineProcess(const Body& body) {
    const PipeEnds orders;
    const PipeEnds news;
    const std::string result_path = result_.path();
    const pid_t server = getpid();
    child_ = fork();
    if (child_ < 0) throw std::system_error(errno, std::generic_category(), "fork");
    const bool is_child = child_ == 0;
    close(is_child ? orders.writing : orders.reading);
    close(is_child ? news.reading : news.writing);
    pipes_.emplace(is_child ? orders.reading : news.reading, is_child ? news.writing : orders.writing);
    if (!is_child) {
        std::signal(SIGPIPE, SIG_IGN);
        return;
    }
    // In a session of its own, a Ctrl-C reaches only the server, which lets open requests end first.
    setsid();
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() == server) MemoryFile::write(result_path, packed(result_of(body, *pipes_)));
    _exit(0);
}

EngineProcess::~EngineProcess() {
    kill();
    if (child_ > 0) waitpid(child_, nullptr, 0);
}

void EngineProcess::kill() const {
    if (child_ > 0) ::kill(child_, SIGKILL);
}

void EngineProcess::listen(EventLoop& loop, std::function<void(const EngineNews&)> on_news,
                           std::function<void(const RunResult&)> on_end) {
    loop_ = &loop;
    on_news_ = std::move(on_news);
    on_end_ = std::move(on_end);
    loop.when_readable(pipes_->incoming(), [this] { read_news(); });
}

void EngineProcess::read_news() {
    // An engine that is never silent must not keep the sockets waiting.
    constexpr int most_in_turn = 64;
    for (int taken = 0; taken < most_in_turn; ++taken) {
        if (std::optional<std::string> bytes = pipes_->take()) {
            on_news_(unpacked<EngineNews>(std::move(*bytes)));
        } else if (!pipes_->has_ended()) {
            return loop_->when_readable(pipes_->incoming(), [this] { read_news(); });
        } else {
            waitpid(std::exchange(child_, 0), nullptr, 0);
            return on_end_(result_.is_written() ? unpacked<RunResult>(MemoryFile::read(result_.path()))
                                                : engine_failure("engine-died", "The engine's process died."));
        }
    }
    loop_->after(0, [this] { read_news(); });
}

void EngineProcess::send(const EngineOrder& order) {
    pipes_->post(packed(order));
    if (!awaits_room_) flush();
}

void EngineProcess::flush() {
    awaits_room_ = !pipes_->flush();
    if (awaits_room_) loop_->when_writable(pipes_->outgoing(), [this] { flush(); });
}

}  // namespace rankcast
