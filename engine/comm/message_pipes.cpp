#include "engine/comm/message_pipes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

namespace rankcast {

MessagePipes::MessagePipes(int incoming, int outgoing) : incoming_(incoming), outgoing_(outgoing) {
    for (const int descriptor : {incoming, outgoing}) fcntl(descriptor, F_SETFL, O_NONBLOCK);
}

MessagePipes::~MessagePipes() {
    close(incoming_);
    close(outgoing_);
}

void MessagePipes::post(const std::string& message) {
    const std::size_t size = message.size();
    unsent_.append(reinterpret_cast<const char*>(&size), sizeof size).append(message);
}

bool MessagePipes::flush() {
    if (unsent_.empty()) return true;
    const ssize_t written = write(outgoing_, unsent_.data(), unsent_.size());
    if (written > 0) unsent_.erase(0, written);
    if (written < 0 && errno == EPIPE) unsent_.clear();
    return unsent_.empty();
}

std::optional<std::string> MessagePipes::take_whole() {
    std::size_t size = 0;
    const std::size_t unread = received_.size() - taken_bytes_;
    if (unread < sizeof size) return std::nullopt;
    std::memcpy(&size, received_.data() + taken_bytes_, sizeof size);
    if (unread - sizeof size < size) return std::nullopt;
    taken_bytes_ += sizeof size + size;
    return received_.substr(taken_bytes_ - size, size);
}

std::optional<std::string> MessagePipes::take() {
    while (true) {
        if (std::optional<std::string> message = take_whole()) return message;
        std::array<char, 1 << 16> bytes;
        const ssize_t count = read(incoming_, bytes.data(), bytes.size());
        has_ended_ |= count == 0;
        if (count <= 0) return std::nullopt;
        received_.erase(0, taken_bytes_).append(bytes.data(), count);
        taken_bytes_ = 0;
    }
}

}  // namespace rankcast
