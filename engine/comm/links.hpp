#pragma once

#include <string>

#include "engine/core/operation.hpp"
#include "engine/device/device.hpp"

namespace rankcast {

/// A rank's communicators: what its worker's collectives, sends and receives run on. Counts are in values.
class Links {
public:
    virtual ~Links() = default;

    virtual void barrier(Communicator communicator) = 0;
    /// Over the control communicator, from its first rank.
    virtual void broadcast(std::string& bytes) = 0;

    /// Over the tensor communicator. Every rank gets the same bits, whatever the size of the message.
    virtual void all_reduce(Buffer& values, std::int64_t count) = 0;
    /// Over the tensor communicator. `whole` may be `part`.
    virtual void all_gather(const Buffer& part, std::int64_t count, Buffer& whole) = 0;

    /// To the next stage. It returns only once the receive has begun.
    virtual void send(const Buffer& values, std::int64_t offset, std::int64_t count) = 0;
    virtual void receive(Buffer& values, std::int64_t count) = 0;
};

}  // namespace rankcast
