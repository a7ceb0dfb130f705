#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>

#include "engine/comm/launcher_files.hpp"
#include "engine/comm/message_pipes.hpp"
#include "engine/serve/run_result.hpp"
#include "engine/serve/server_messages.hpp"
#include "server/http/event_loop.hpp"

namespace rankcast {

/// The engine runs in a child of the HTTP server, which can so answer for it when it hangs or dies. The child ends
/// with this object, or with this process.
class EngineProcess {
public:
    using Body = std::function<RunResult(MessagePipes& server)>;

    /// It forks, so no other thread may have been started.
    explicit EngineProcess(const Body& body);
    EngineProcess(const EngineProcess&) = delete;
    EngineProcess& operator=(const EngineProcess&) = delete;
    ~EngineProcess();

    void listen(EventLoop& loop, std::function<void(const EngineNews&)> on_news,
                std::function<void(const RunResult&)> on_end);
    void send(const EngineOrder& order);
    /// Without waiting for its step to end. `on_end` follows.
    void kill() const;

private:
    void read_news();
    void flush();

    MemoryFile result_;
    pid_t child_ = 0;  ///< until it has been waited for
    std::optional<MessagePipes> pipes_;
    EventLoop* loop_ = nullptr;
    std::function<void(const EngineNews&)> on_news_;
    std::function<void(const RunResult&)> on_end_;
    bool awaits_room_ = false;
};

}  // namespace rankcast
