#pragma once

#include <optional>
#include <string>

namespace rankcast {

/// One process's ends of two pipes, which carry whole messages each way. Nothing here blocks.
class MessagePipes {
public:
    /// It takes over the descriptors.
    MessagePipes(int incoming, int outgoing);
    MessagePipes(const MessagePipes&) = delete;
    MessagePipes& operator=(const MessagePipes&) = delete;
    ~MessagePipes();

    void post(const std::string& message);
    /// Writes what the pipe has room for. True if nothing is left.
    bool flush();
    std::optional<std::string> take();
    /// `take` has found that the other process has gone.
    bool has_ended() const { return has_ended_; }

    int incoming() const { return incoming_; }
    int outgoing() const { return outgoing_; }

private:
    std::optional<std::string> take_whole();

    int incoming_;
    int outgoing_;
    std::string received_;
    std::size_t taken_bytes_ = 0;
    std::string unsent_;
    bool has_ended_ = false;
};

}  // namespace rankcast
